"""The examples in the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def examples(page):
    """Each fenced block's language and text, in order."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)


def blocks(page, language):
    found = [text for kind, text in examples(page) if kind == language]
    assert found, f"{page} has no {language} example"
    return found
