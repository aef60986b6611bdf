"""What the audits of all kinds of contribution have in common."""

from collections.abc import Iterator
from typing import Protocol, Self

import numpy as np
from pydantic import BaseModel

from comitia.protocol.messages import Notice
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed, quoted
from comitia.tables.label_table import LabelTable

LISTED = 5
"""The most features or lost classes that an audit names in words. Its JSON has them all."""


class Reading(BaseModel):
    """How the owner's tables were read and prepared, so that the owner can see a wrong guess."""

    facts: list[str]
    warnings: list[Notice]

    @classmethod
    def of(cls, features: FeatureTable | None, committee: LabelTable | None) -> Self:
        def read(table: FeatureTable | LabelTable, rows: int, kind: str, names: list[str]) -> str:
            ids = f" (ids in {quoted(table.id_column)})" if table.id_column else ""
            return f"Read {rows:,} rows{ids}, with the {kind} {listed(names)}."

        facts, notices = [], []
        if features is not None:
            facts.append(read(features, len(features), "features", features.names))
            notices += features.notices
        if committee is not None:
            given = [read(committee, len(committee), "label columns", committee.members)]
            facts += getattr(committee, "decisions", given)
            # A committee repeats its features' warnings, in the words of its own preparation.
            repeated = {notice.code for notice in committee.notices}
            notices = [each for each in notices if each.code not in repeated] + committee.notices
        return cls(facts=facts, warnings=notices)

    def lines(self) -> list[str]:
        return self.facts + [f"Warning ({each.code}): {each.message}" for each in self.warnings]


class Audit(Protocol):
    """The audit of a contribution to any kind of study. Print it."""

    reading: Reading
    notes: list[str]

    def model_dump_json(self) -> str: ...


def recovered_lines(shares: dict[str, float]) -> Iterator[str]:
    """The mean share of variance that can be recovered, and the features that are most exposed."""
    yield f"  {np.mean([*shares.values()]):4.0%}  on average over {len(shares):,} features"
    for name, share in sorted(shares.items(), key=lambda item: -item[1])[:LISTED]:
        yield f"  {share:4.0%}  of {quoted(name)}"
