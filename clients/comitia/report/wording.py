"""Numbers and lists as a sentence has them."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def share(value: float) -> str:
    """Never rounded to all or to none, which would claim more than is known."""
    if 0.995 <= value < 1:
        return "over 99%"
    return "under 1%" if 0 < value <= 0.005 else f"{value:.0%}"


def series(items: Sequence[object], most: int = 12) -> str:
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
