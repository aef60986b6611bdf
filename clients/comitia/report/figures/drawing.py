"""An SVG in the making, and the marks that several figures share.

Colours are plain attributes, for paper, which any editor reads. In the page, a style sheet
overrides them by class for the dark theme.
"""

import colorsys
import math
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

WIDTH = 440
INK, ACCENT, PAPER, FLAG = "#1c2430", "#17477f", "#ffffff", "#c2571a"
_FIRST = (
    *("#3b7dc4", "#ee8a1d", "#2f9e6e", "#d8504d", "#9068c8", "#29b0c7"),
    *("#c9a800", "#e377b4", "#99684d", "#7f8c9b", "#8bb83a", "#b0359a"),
)


def colour(cluster: int) -> str:
    """Past the first few, hues are a golden angle apart, so that neighbours still differ."""
    if cluster < len(_FIRST):
        return "#999999" if cluster < 0 else _FIRST[cluster]
    rgb = colorsys.hls_to_rgb(cluster * 0.382 % 1, (0.42, 0.52, 0.62)[cluster % 3], 0.55)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def shortened(words: str, most: int) -> str:
    """The words, without their middle if they are too long. Names often differ only at one end."""
    if len(words) <= most:
        return words
    return f"{words[: most // 2]}\N{HORIZONTAL ELLIPSIS}{words[-((most - 1) // 2) :]}"


def text_width(words: str, size: float = 12) -> float:
    """A generous estimate of the width, since a renderer may substitute a wider font."""
    widths = (1 if ord(each) > 0x2E7F else 0.72 if each.isupper() else 0.6 for each in words)
    return size * sum(widths)


def round_ticks(low: float, high: float, most: int = 6) -> list[float]:
    """At most `most` round numbers from `low` to `high`, at equal steps."""
    least = ((high - low) or abs(high) or 1) / (most - 1)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= least)
    return [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def tick_words(value: float) -> str:
    """A number below 10,000 has no comma, since it may be a year."""
    if abs(value) >= 1e8:
        return f"{value:.4g}"
    return f"{value:,.10g}" if abs(value) >= 1e4 else f"{value:.10g}"


def _printable(words: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(filter(str.isprintable, words))


@dataclass(frozen=True)
class Figure:
    name: str
    width: float
    svg: Markup

    @property
    def href(self) -> str:
        """The figure as a file, which a link can save without any script."""
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"


class Drawing:
    def __init__(self, name: str, title: str, height: float, width: float = WIDTH) -> None:
        self._name, self._width = name, width
        self._root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img", color=INK)
        self._root.attrib |= _attributes(
            width=round(width),
            font_family="Helvetica, Arial, sans-serif",
            font_size=12,
            aria_label=_printable(title),
        )
        self.set_height(height)
        self.add("rect", width="100%", height="100%", fill=PAPER, class_="paper")

    def set_height(self, height: float) -> None:
        """A figure that ends in a key knows its height only once the key is drawn."""
        box = f"0 0 {self._width:.0f} {height:.0f}"
        self._root.attrib |= _attributes(viewBox=box, height=round(height))

    def add(
        self, tag: str, tip: str = "", inside: Element | None = None, **given: object
    ) -> Element:
        element = SubElement(self._root if inside is None else inside, tag, _attributes(**given))
        if tip:
            SubElement(element, "title").text = _printable(tip)
        return element

    def text(
        self, x: float, y: float, words: object, anchor: str = "middle", **given: object
    ) -> None:
        """Centred on `y`."""
        given = {"x": x, "y": y + 4, "text_anchor": anchor, "fill": "currentColor"} | given
        SubElement(self._root, "text", _attributes(**given)).text = _printable(str(words))

    def tag(self, x: float, y: float, words: object, size: int = 12) -> None:
        """Text with a rim, so that it can be read over other marks."""
        rim = {"stroke": PAPER, "stroke_width": 3, "stroke_linejoin": "round", "class_": "rim"}
        for style in (rim, {}):
            self.text(x, y, words, "middle", font_weight="bold", font_size=size, **style)

    def line(self, x1: float, y1: float, x2: float, y2: float, opacity: float = 0.15) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="currentColor", opacity=opacity)

    def done(self) -> Figure:
        return Figure(self._name, self._width, Markup(tostring(self._root, "unicode")))


class Chart(Drawing):
    """A drawing with two axes. Values run up from 0 to `top`, and across from 0 to 1."""

    LEFT, RIGHT, TOP, BOTTOM = 54, WIDTH - 12, 34, 224

    def __init__(self, name: str, title: str, across: str, up: str, top: float = 1) -> None:
        super().__init__(name, title, self.BOTTOM + 44)
        self._top = top
        for step in range(5):
            y = self.y(top * step / 4)
            self.line(self.LEFT, y, self.RIGHT, y, 0.12 if step else 0.6)
            self.text(self.LEFT - 6, y, f"{top * step / 4:g}", "end")
        self.text((self.LEFT + self.RIGHT) / 2, self.BOTTOM + 32, across)
        self.text(-(self.TOP + self.BOTTOM) / 2, 7, up, transform="rotate(-90)")

    def x(self, along: float) -> float:
        return self.LEFT + along * (self.RIGHT - self.LEFT)

    def y(self, value: float) -> float:
        return self.BOTTOM - value / self._top * (self.BOTTOM - self.TOP)

    def ticks(self, marks: Iterable[tuple[float, int]]) -> None:
        """In order of importance: one that would touch an earlier one is left out."""
        taken: list[float] = []
        for along, number in marks:
            x = self.x(along)
            if min((abs(x - other) for other in taken), default=math.inf) > 8 + 7 * len(
                str(number)
            ):
                self.line(x, self.BOTTOM, x, self.BOTTOM + 4, 0.6)
                self.text(x, self.BOTTOM + 13, number)
                taken.append(x)


def _attributes(**given: object) -> dict[str, str]:
    return {
        name.rstrip("_").replace("_", "-"): f"{round(value, 2):g}"
        if isinstance(value, float)
        else str(value)
        for name, value in given.items()
    }


def runs(values: list[int]) -> list[tuple[int, int, int]]:
    """Each run of equal values, with its start and its end."""
    found, start = [], 0
    for value, run in groupby(values):
        end = start + len(list(run))
        found.append((value, start, end))
        start = end
    return found
