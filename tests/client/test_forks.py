"""A program may fork after it has used Comitia, as `multiprocessing` and job runners do."""

import subprocess
import sys

from tests.servers import PATIENCE

PROGRAM = """
import multiprocessing, sys, threading
import comitia
from comitia.labelspace import blocks

blocks.set_threads(2)
client = comitia.Client(sys.argv[1])

def work(k):
    both = threading.Barrier(2)
    assert sorted(blocks.run(lambda _: both.wait(), range(2))) == [0, 1]
    return {client.consensus([[row % k] * 2 for row in range(12)], k=k).k for _ in range(5)}

work(2)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*pool.map(work, [3, 4], 1), work(2))
"""


def test_children_have_threads_and_connections_of_their_own(service):
    command = [sys.executable, "-W", "ignore", "-c", PROGRAM, service.url]
    assert subprocess.check_output(command, text=True, timeout=PATIENCE) == "{3} {4} {2}\n"
