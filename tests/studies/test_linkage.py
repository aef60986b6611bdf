from itertools import combinations

import numpy as np
import pytest

from comitia.protocol.studies import PSEUDONYM
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.linked_owners import LinkedOwners
from comitia_service.studies.shared_rows import ByIds


def linkage(holdings):
    def sent(objects):
        # Trailing zero bytes are where NumPy's byte strings could go wrong.
        raw = b"".join(int(n).to_bytes(2).ljust(16, b"\0") for n in sorted(objects))
        return Contributed(np.frombuffer(raw, PSEUDONYM), np.zeros((len(objects), 1), np.int16))

    owners = {name: sent(objects) for name, objects in holdings.items()}
    return LinkedOwners.of(owners, ByIds(None).places(list(owners.values())))


@pytest.mark.parametrize("seed", range(30))
def test_the_weakest_link_is_the_least_over_all_sets_of_owners(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(25, size=rng.integers(2, 7))
    holdings = {f"o{n}": set(start + rng.integers(20, size=25)) for n, start in enumerate(starts)}

    def shared(side):
        rest = [objects for name, objects in holdings.items() if name not in side]
        return len(set.union(*map(holdings.get, side)) & set.union(*rest))

    sides = [side for size in range(1, len(holdings)) for side in combinations(holdings, size)]
    link = linkage(holdings).weakest_link()
    assert link.shared == shared(link.owners) == min(map(shared, sides))


def test_two_pairs_that_hang_by_one_object_are_found():
    left, right = set(range(256)), set(range(255, 600))
    link = linkage({"a": left, "b": right, "c": left, "d": right}).weakest_link()
    assert link.shared == 1
    assert link.owners in (["a", "c"], ["b", "d"])
