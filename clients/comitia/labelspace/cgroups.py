"""The cores and memory that Linux's control groups allow this process, as in a container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")

_UNLIMITED = 2**62


def cores() -> int:
    found = [
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ]
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min(found + [math.ceil(quota / period) for quota, period in quotas])


def memory_bytes() -> int | None:
    quotas = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min((quota for (quota,) in quotas), default=None)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for each control group from this process's up to the root.

    Version 1 of control groups has a tree for each controller. Version 2 has one, named "".
    """
    try:
        lines = MEMBERSHIP.read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        # A container may be told its path on the host, and be shown its own group as the root.
        group = PurePosixPath(path.lstrip("/"))
        for folder in (GROUPS / controller / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # No limit reads "max", -1, or nearly 2**63.
                words = " ".join((folder / file).read_text() for file in files).split()
                if 0 < int(words[0]) < _UNLIMITED:
                    yield [int(word) for word in words]
