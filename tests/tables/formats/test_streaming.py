import subprocess
import sys

import pytest

# On one core and at the lowest priority, Arrow's threads run only while the program waits.
PROGRAM = """
import os, sys
from comitia.protocol.tables import TableOptions
from comitia.tables.labels.read import read_labels
from comitia.tables.source import ANY_SIZE

def read(text):
    return read_labels(text, TableOptions(), ANY_SIZE)

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
for _ in range(4):
    if not os.fork():
        read(b"id,a,b\\nx,1,2\\ny,2,1\\n")
        for thread in set(map(int, os.listdir("/proc/self/task"))) - {os.getpid()}:
            try:
                os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
            except ProcessLookupError:
                pass
        try:
            read(sys.argv[1].encode())
        except ValueError:
            sys.exit(2)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it sets the priority of single threads")
@pytest.mark.parametrize("table", ["id,a,b\n", "id,a,b\nx,1,2\ny,1\nz,2,1\n"])
def test_a_program_may_exit_straight_after_a_refusal(table):
    command = [sys.executable, "-W", "ignore", "-c", PROGRAM, table]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["2"] * 4, "")
