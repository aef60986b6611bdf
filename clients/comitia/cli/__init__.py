"""The `comitia` command.

`--help` must be quick, so a command imports NumPy, pydantic and httpx in its body, not at the top.
"""
