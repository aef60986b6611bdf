"""Colours for the categories of an annotation, and the key that names any colours."""

from collections.abc import Iterable

from comitia.report.figures.drawing import Drawing, shortened, text_width

_CATEGORIES = (
    *("#88ccee", "#aa4499", "#ddcc77", "#117733"),
    *("#cc6677", "#6655bb", "#44aa99", "#999933"),
)
"""After Paul Tol's muted scheme, which suits colour-blind readers. Clusters have other colours."""
OTHER = "#aaaaaa"
LINE = 17


def category_colour(position: int) -> str:
    return _CATEGORIES[position] if position < len(_CATEGORIES) else OTHER


def category_key(categories: list[str]) -> list[tuple[str, str]]:
    """Each colour with its words. Categories beyond the last colour share one grey."""
    key = list(zip(_CATEGORIES, categories, strict=False))
    if rest := categories[len(_CATEGORIES) :]:
        key.append((OTHER, rest[0] if len(rest) == 1 else f"{len(rest)} others"))
    return key


def draw_key(
    drawing: Drawing, entries: Iterable[tuple[str, str]], left: float, right: float, y: float
) -> float:
    """Draw swatches and their words from `y` down, in as many lines as they need.

    Returns the middle of the next free line.
    """
    x = left
    for paint, words in entries:
        shown = shortened(words, 44)
        if x > left and x + 14 + text_width(shown) > right:
            x, y = left, y + LINE
        drawing.add("rect", words, x=x, y=y - 5, width=10, height=10, fill=paint)
        drawing.text(x + 14, y, shown, "start")
        x += 26 + text_width(shown)
    return y + LINE
