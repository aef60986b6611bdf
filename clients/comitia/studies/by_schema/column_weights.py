"""How much each column of a schema counts, as an audit shows it."""

from collections.abc import Iterator

from comitia.studies.agreed.schema import Schema
from comitia.tables.grid import quoted

LISTED = 30


def column_weights(schema: Schema) -> dict[str, float]:
    """Each column's share of the squared distance between two objects, if the schema is right."""
    variances = schema.variances
    total = sum(variances.values())
    return {name: variance / total for name, variance in variances.items()}


def weight_lines(weights: dict[str, float]) -> Iterator[str]:
    """A long list keeps its heaviest and its lightest columns."""
    yield "Each column's weight in the distances"
    lines = [
        f"  {share:6.1%}  {quoted(name)}"
        for name, share in sorted(weights.items(), key=lambda item: -item[1])
    ]
    if len(lines) > LISTED:
        between = f"  and {len(lines) - 10:,} more in between, which the JSON lists"
        lines = [*lines[:5], between, *lines[-5:]]
    yield from lines
