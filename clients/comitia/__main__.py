"""`python -m comitia` is the `comitia` command."""

from comitia.cli.main import main

main()
