"""What a container does to a service: a read-only root, a strange user id, and cgroups."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from numba.core.caching import UserProvidedCacheLocator

from comitia.labelspace import cgroups
from comitia_service.settings import Settings
from tests.calls import CONSENSUS, result, submit
from tests.servers import Confined, can_confine, environment

ROOT = Path(__file__).parents[2]
GIB = 2**30


def cache_as_in_the_image(folder):
    """The kernels that the tests have compiled already, laid out for NUMBA_CACHE_DIR."""
    for file in [*ROOT.glob("clients/**/*.nb[ic]"), *ROOT.glob("service/**/*.nb[ic]")]:
        source = str(file.parent.with_name("any.py"))
        target = folder / UserProvidedCacheLocator.get_suitable_cache_subpath(source)
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    return str(folder)


@pytest.mark.skipif(os.getuid() or not can_confine(), reason="only root can become any user")
def test_a_read_only_root_and_an_unknown_user_serve_without_compiling(service, tmp_path):
    cache = os.environ.get("NUMBA_CACHE_DIR") or cache_as_in_the_image(tmp_path / "cache")
    read_only = " && ".join(
        f"mount -o remount,bind,ro $(findmnt -no TARGET -T {path} | tail -1)"
        for path in ("/", ROOT, tmp_path)
    )
    # It may read everything, since Python and the test's folder may be private to root.
    reading = "+dac_read_search"
    user = "--reuid 54321 --regid 54321 --clear-groups"
    launcher = f"env -u HOME setpriv {user} --inh-caps {reading} --ambient-caps {reading}"
    with Confined(tmp_path, read_only, launcher, env={"NUMBA_CACHE_DIR": cache}) as confined:
        assert confined.process.uids().real == 54321
        assert result(confined.http, submit(confined.http))["labels"] == CONSENSUS
        assert "compiling" not in confined.log.read_text()
        assert any(confined.seen(confined.data_dir).glob("kernels/*/*.nbi"))


def test_a_kernel_works_where_its_cache_is_damaged_or_cannot_be_made(tmp_path):
    (tmp_path / "program.py").write_text(
        "from comitia.labelspace.compiled import kernel\n"
        "@kernel('i64')\n"
        "def double(x): return 2 * x\n"
        "print(double(21))"
    )
    variables = environment({"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "program.py")})

    def run():
        return subprocess.check_output([sys.executable, tmp_path / "program.py"], env=variables)

    cache = tmp_path / "__pycache__"
    run()
    (index,) = cache.glob("*.nbi")
    index.write_bytes(index.read_bytes()[:-9])
    assert run() == b"42\n"
    shutil.rmtree(cache)
    cache.touch()
    assert run() == b"42\n"


@pytest.fixture
def limit(tmp_path, monkeypatch):
    """A machine of 64 cores, whose control groups have the given files."""

    def limit(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "GROUPS", tmp_path)
    return limit


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"cpu.max": "150000 100000", "memory.max": 2 * GIB}),
        (
            "0::/pod/box",
            {
                "pod/cpu.max": "200000 100000",
                "pod/box/cpu.max": "max 100000",
                "pod/memory.max": 4 * GIB,
                "pod/box/memory.max": 2 * GIB,
            },
        ),
        (
            "4:memory:/docker/box\n3:cpu,cpuacct:/docker/box\n0::/",
            {
                "cpu/cpu.cfs_quota_us": 200_000,
                "cpu/cpu.cfs_period_us": 100_000,
                "memory/memory.limit_in_bytes": 2 * GIB,
            },
        ),
    ],
)
def test_defaults_follow_the_quotas(limit, membership, files):
    limit(membership, files)
    assert (cgroups.cores(), cgroups.memory_bytes()) == (2, 2 * GIB)
    assert Settings().workers == 1
    for workers in (1, 2):
        assert GIB < workers * Settings(workers=workers).worker_memory_bytes < 2 * GIB


def test_without_quotas_the_defaults_follow_the_machine(limit):
    unlimited = {"cpu/cpu.cfs_quota_us": -1, "memory/memory.limit_in_bytes": 2**63 - 4096}
    limit("4:memory:/\n3:cpu:/", unlimited | {"cpu/cpu.cfs_period_us": 100_000})
    assert (cgroups.cores(), cgroups.memory_bytes()) == (64, None)
    assert (Settings().workers, Settings().worker_memory_bytes) == (2, 8 * GIB)


def test_compose_lets_the_operators_file_have_the_last_word():
    """Compose prefers `environment` to every file, and a later file to an earlier one."""
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    ours = [each for each in services.values() if "build" in each]
    assert ours
    for each in ours:
        assert "environment" not in each
        assert each["env_file"][-1]["path"] == "comitia.env"
    named = re.findall(r"^COMITIA_(\w+)=", (ROOT / "docker/cluster.env").read_text(), re.M)
    assert {"BLOB_URL"} < set(named) <= {name.upper() for name in Settings.model_fields}
