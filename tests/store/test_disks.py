"""Disks that fill up, and shared folders that stall or go away."""

import os
import shutil

import pytest

from tests.calls import CONSENSUS, document, ended, noisy, npy, post, refusal, result, submit
from tests.servers import Confined, Service, can_confine, eventually

needs_mounts = pytest.mark.skipif(not can_confine(), reason="it cannot mount a file system")


def fill(folder):
    with pytest.raises(OSError, match="No space"), (folder / "filler").open("ab") as file:
        file.write(bytes(2**25))


@needs_mounts
def test_on_a_full_disk_deleting_frees_room_and_readiness_follows(tmp_path):
    with Confined(tmp_path) as service:
        data, http = service.seen(service.data_dir), service.http
        small = submit(http)
        large = post(http, "/v1/jobs", npy(noisy(100_000)), k=4).headers["Location"]
        assert ended(http, large)["state"] == "succeeded"
        eventually(lambda: "comitia_owed_erasures 0" in http.get("/metrics").text)
        for job in (small, large):
            eventually(lambda: not any(data.glob("comitia-scratch/*")))
            fill(data)
            assert refusal(http.get("/readyz")) == (503, "storage_full")
            assert refusal(http.post("/v1/jobs", json=document())) == (507, "storage_full")
            assert http.delete(job).status_code == 204
        assert [path.name for path in data.glob("blobs/*")] == ["identity"]
        eventually(lambda: http.get("/readyz").is_success)
        assert result(http, submit(http))["labels"] == CONSENSUS


@needs_mounts
def test_a_service_starts_on_a_full_disk_with_its_blobs_on_another(tmp_path):
    shared, kept = tmp_path / "shared", tmp_path / "kept"
    with Confined(tmp_path / "first", blob_url=shared) as service:
        job = submit(service.http)
        assert result(service.http, job)["labels"] == CONSENSUS
        with service.frozen():
            shutil.copytree(service.seen(service.data_dir), kept)
    (kept / "address").unlink()
    data = tmp_path / "second/data"
    setup = f"cp -r {kept}/. {data} && ! cat /dev/zero >{data}/filler"
    again = Confined(tmp_path / "second", setup, blob_url=shared, api_key=service.key)
    try:
        assert again.start(wait=False).http.delete(job).status_code == 204
    finally:
        again.stop()
    assert [path.name for path in shared.iterdir()] == ["identity"]


def test_a_folder_that_stalls_or_is_unmounted_gives_503_and_forgets_no_erasure(tmp_path):
    shared, away = tmp_path / "shared", tmp_path / "away"
    with Service(tmp_path, blob_url=shared, store_seconds=1.5, reserve_worker=False) as service:
        http = service.http
        job = submit(http)
        ended(http, job)
        shared.rename(away)
        assert refusal(http.get(f"{job}/result")) == (503, "store_unavailable")
        assert http.delete(job).status_code == 202
        away.rename(shared)
        eventually(lambda: [path.name for path in shared.iterdir()] == ["identity"])

        # Opening a pipe that nobody writes blocks as a hung network mount does.
        os.mkfifo(tmp_path / "pipe")
        (tmp_path / "pipe").replace(shared / "identity/id.v1")
        assert refusal(http.post("/v1/jobs", json=document())) == (503, "store_unavailable")
        assert refusal(http.get("/readyz")) == (503, "store_unavailable")
        assert service.stop() == 0
