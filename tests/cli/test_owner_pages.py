"""The examples in the data owner's pages run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from comitia.protocol.tables import TableOptions

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def examples(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMITIA_URL", service.url)
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def joined(page, language):
        blocks = re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
        assert blocks
        return "\n".join(blocks)

    return joined


@pytest.mark.parametrize("page", ["tables.md", "committees.md"])
def test_python_examples(examples, page):
    exec(compile(examples(page, "python"), page, "exec"), {})


def test_shell_examples(examples):
    subprocess.run(["bash", "-eo", "pipefail", "-c", examples("command-line.md", "sh")], check=True)
    assert len(Path("result.csv").read_text().splitlines()) == 179
    assert '"method":"greedy"' in Path("answer.json").read_text()


def test_every_table_option_is_documented():
    page = (DOCS / "tables.md").read_text("utf-8")
    assert [name for name in TableOptions.model_fields if f"`{name}`" not in page] == []
