"""Disks that fill up, and shared folders that stall or go away."""

import errno
import os

import pytest

from tests.calls import CONSENSUS, document, ended, noisy, npy, post, refusal, result, submit
from tests.servers import Confined, Service, can_confine, eventually

needs_mounts = pytest.mark.skipif(not can_confine(), reason="it cannot mount a file system")


def fill(folder):
    with (folder / "filler").open("ab", buffering=0) as file, pytest.raises(OSError) as full:  # noqa: PT011, PT012
        while True:
            file.write(bytes(2**12))
    assert full.value.errno == errno.ENOSPC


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
def test_blobs_on_another_file_system_are_whole(service, tmp_path):
    content = npy(noisy(20_000))
    with Confined(tmp_path, blob_url=tmp_path / "shared") as apart:
        job = post(apart.http, "/v1/jobs", content, k=4).headers["Location"]
        assert result(apart.http, job) == post(service.http, "/v1/consensus", content, k=4).json()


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
