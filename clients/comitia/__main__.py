"""`python -m comitia` is the `comitia` command."""

from comitia.cli.startup import start

start()
