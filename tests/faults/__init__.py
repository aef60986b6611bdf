"""Faults on demand in real worker processes. A request asks for one by its seed."""

import ctypes
import itertools
import os
import resource
import sys
import time
from pathlib import Path

import psutil

CRASH, SPIN, HOG, BUG, SWELL, GARBLED = range(900_000, 900_006)
SECRET = "label-7f3a9"

_FIRST_GATE = 1_000_000
_FOLDER = "TEST_FAULTS_FOLDER"


class Faults:
    """The test's side. Start a service with `env` to make its workers obey."""

    def __init__(self, folder):
        self._folder = folder
        self._gates = itertools.count(_FIRST_GATE)
        here = Path(__file__).parent
        self.env = {
            _FOLDER: str(folder),
            "PYTHONPATH": os.pathsep.join(map(str, [here, here.parent.parent])),
        }

    def at_start(self, fault):
        """What befalls each new worker: "crash", "hang", "no numba", "no rlimit" or nothing."""
        (self._folder / "at-start").write_text(fault)

    def gate(self):
        """A seed whose computation waits for `open`, and then goes on as usual."""
        return next(self._gates)

    def open(self, seed):
        (self._folder / f"open-{seed}").touch()

    def entries(self, seed):
        """The process id of each computation that has begun with this seed, in order."""
        path = self._folder / f"entered-{seed}"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def worker(self, seed, number=1):
        """The process of that computation, once it has begun."""
        from tests.servers import eventually

        return psutil.Process(eventually(lambda: self.entries(seed)[number - 1 :])[0])

    def spinner(self, begin):
        """Call `begin`, and give its value and the worker that then starts to spin."""
        number = len(self.entries(SPIN)) + 1
        return begin(), self.worker(SPIN, number)


def install():
    """The worker's side."""
    chosen = Path(os.environ[_FOLDER], "at-start")
    match chosen.exists() and chosen.read_text():
        case "crash":
            ctypes.string_at(0)
        case "hang":
            time.sleep(3600)
        case "no numba":
            sys.modules["numba"] = None
            return
        case "no rlimit":
            resource.setrlimit = _as_on_macos
    from comitia_service.consensus import pipeline

    real = pipeline.find_consensus

    def find_consensus(labels, parameters, **keywords):
        if parameters.seed >= CRASH:
            _misbehave(parameters.seed, Path(os.environ[_FOLDER]))
        return real(labels, parameters, **keywords)

    pipeline.find_consensus = find_consensus


def _as_on_macos(limit, values, real=resource.setrlimit):
    if limit == resource.RLIMIT_DATA:
        raise ValueError("current limit exceeds maximum limit")
    real(limit, values)


def _misbehave(seed, folder):
    with (folder / f"entered-{seed}").open("a") as file:
        print(os.getpid(), file=file)
    if seed == CRASH:
        ctypes.string_at(0)
    if seed == HOG:
        bytearray(2**33)
    hoard = []
    while seed == SWELL and len(hoard) < 64:
        hoard.append(b"x" * 2**25)
        time.sleep(0.01)
    if seed == BUG:
        raise KeyError(SECRET)
    if seed == GARBLED:
        from comitia.protocol.errors import InvalidInput

        error = InvalidInput("garbled", "It can be pickled, but not unpickled.")
        error.__reduce_ex__ = lambda _: (int, (SECRET,))
        raise error
    while seed == SPIN:
        # PyDLL keeps the GIL, so no Python code or thread can run meanwhile.
        ctypes.PyDLL(None).sleep(3600)
    while seed >= _FIRST_GATE and not (folder / f"open-{seed}").exists():
        time.sleep(0.01)
