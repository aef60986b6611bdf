"""Python imports this at start when the folder is on PYTHONPATH."""

import sys

if "comitia_service.workers.process" in sys.orig_argv:
    from tests.faults import install

    install()
