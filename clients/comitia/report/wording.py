"""Numbers and lists as a sentence has them."""

import math
from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def share(value: float) -> str:
    """Never rounded to all or to none, which would claim more than is known."""
    if 0.995 <= value < 1:
        return "over 99%"
    return "under 1%" if 0 < value <= 0.005 else f"{value:.0%}"


def beside(value: float, other: float) -> str:
    """A number with three digits, or with enough to show two digits of its difference from another.

    Both numbers get the same decimals.
    """
    size = min(max(abs(value), abs(other)) / 10, abs(value - other)) or 1
    decimals = 1 - math.floor(math.log10(size))
    if decimals > 6 or abs(value) >= 1e12:
        return f"{value:.4g}"
    decimals = max(decimals, 0)
    return f"{round(value, decimals) + 0:,.{decimals}f}"


def p_value(value: float) -> str:
    """Two digits, which an exponent follows below 0.001."""
    return f"{value:#.2g}" if value >= 0.001 else "< 1e-300" if value < 1e-300 else f"{value:.1e}"


def series(items: Sequence[object], most: int = 12) -> str:
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
