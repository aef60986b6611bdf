"""The rules for k and for confidence: the plain cases, and what each of their constants is worth.

python -m benchmarks.rules DATA [separated|k_constants|few_members] [--design-only]
"""

from collections import defaultdict
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import ari, calibration, classes, load, pool_draws, real, run, stays
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.answer import confidence, k_choice
from comitia_service.consensus.answer.warnings import about_k
from comitia_service.consensus.methods.fitting import fit_method
from comitia_service.consensus.prepare.prepared import Request, prepare
from tests.consensus.simulated import separated_groups

WITHOUT = {"MOST_INDEPENDENT": 10**6, "COST": 0, "VOTE": 0, "FLOOR": 1e-9}


def choices(labels):
    """The choice of k by the whole rule, and by the rule without each constant, from one fit."""
    names = [str(member) for member in range(labels.shape[1])]
    request = Request(labels, ConsensusParameters(), names, Limits(), None, False, None)
    fit = fit_method(prepare(request))
    found = {"the rule": k_choice.choose_k(fit)}
    for name, value in WITHOUT.items():
        with patch.object(k_choice, name, value):
            found[f"without {name}"] = k_choice.choose_k(fit)
    return found


def separated(_data):
    """How often k is right on 100 simulated committees, and how often it is wrong unwarned."""
    for unequal in (False, True):
        counts = defaultdict(lambda: {"right": 0, "wrong, unwarned": 0, "right, warned": 0})
        for seed in range(100):
            labels, truth = separated_groups(seed, unequal=unequal)
            for name, (k, choice) in choices(labels).items():
                is_right, is_warned = k == classes(truth), any(about_k(k, choice, swept=False))
                counts[name]["right"] += is_right
                counts[name]["wrong, unwarned"] += not (is_right or is_warned)
                counts[name]["right, warned"] += is_right and is_warned
        for name, row in counts.items():
            yield f"{'unequal' if unequal else 'similar'} sizes, {name}", row


def k_constants(data):
    """The mean ARI with k chosen. The real families count equally."""
    cases = [*real(data), *(("pools", *case) for case in pool_draws(data))]
    cases += [("shapes", *case) for case in load(data / "shapes", "*-fine.npz")]
    cases += [("shapes", *case) for case in load(data / "shapes", "*-mixed.npz")]
    scores = defaultdict(lambda: defaultdict(list))
    for family, part, labels, truth in cases:
        chosen = {name: k for name, (k, _) in choices(labels).items()}
        at = {k: ari(labels, truth, k=k) for k in set(chosen.values())}
        for name, k in chosen.items():
            scores[name][family].append(at[k])
        scores[f"the rule, {part}"][family].append(at[chosen["the rule"]])
    for name, families in scores.items():
        means = {family: np.mean(values) for family, values in families.items()}
        others = {family: means.pop(family) for family in ("pools", "shapes")}
        yield name, {"real families": np.mean([*means.values()])} | others


def few_members(data):
    """Confidence from three members of each pool, against four other sets of three, eight times."""
    for prior in (confidence.PRIOR_MEMBERS, 0):
        pools = []
        for _, members, truth in load(data / "pools"):
            runs = []
            for seed in range(8):
                first, *others = np.random.default_rng(seed).permutation(100)[:15].reshape(5, 3)
                with patch.object(confidence, "PRIOR_MEMBERS", prior):
                    runs += stays(members, first, others, classes(truth))
            pools.append(runs)
        each = sorted(calibration(runs)["AUROC"] for runs in pools)
        summary = {"least AUROC": each[0], "pools above 0.55": sum(x > 0.55 for x in each)}
        everything = calibration([run for runs in pools for run in runs])
        yield f"PRIOR_MEMBERS = {prior}", everything | summary


if __name__ == "__main__":
    run(__doc__, separated, k_constants, few_members)
