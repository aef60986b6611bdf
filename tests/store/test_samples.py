import json
import tarfile

import pytest

from tests.calls import CONSENSUS, result
from tests.servers import Service
from tests.store.sample import KEY, SAMPLES

RELEASES = sorted({"0.1.0", *(path.name.removesuffix(".tar.xz") for path in SAMPLES.glob("*.xz"))})


def holds(found, expected):
    """A later release may add fields to an answer, but must not change any."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("release", RELEASES)
def test_the_store_of_an_earlier_release_still_serves_its_jobs_and_study(tmp_path, release):
    with tarfile.open(SAMPLES / f"{release}.tar.xz") as archive:
        archive.extractall(tmp_path / "data", filter="data")
    contents = json.loads((tmp_path / "data/contents.json").read_text())
    with Service(tmp_path, api_key=KEY, reserve_worker=False) as service:
        for token, route, expected in contents["answers"]:
            with service.client(token) as http:
                assert holds(http.get(route).raise_for_status().json(), expected), route
        assert result(service.http, contents["unfinished"])["labels"] == CONSENSUS
        row = {"labels": [["type3", "type1", "type3", None]]}
        assert service.http.post(f"{contents['finished']}/assign", json=row).json()["labels"] == [2]
        assert service.http.get(f"{contents['finished']}/report").is_success
