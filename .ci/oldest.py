"""Print what the client's tests need, each held to the oldest series that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
# The client does not depend on these, and they would bring newer versions of the rest.
left_out = ("moto", "playwright", "schemathesis")
tools = [each for each in extras["test"] if not each.startswith(("comitia", *left_out))]
for requirement in project["dependencies"] + extras["anndata"] + extras["cluster"] + tools:
    print(re.sub(r">=([\d.]+)", r"==\1.*", requirement, count=1))
