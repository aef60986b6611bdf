"""The audit of a contribution of groups without epsilon: what would leave, and what it gives
away."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from comitia.labelspace.arrays import Labels
from comitia.labelspace.lloyd import group_means
from comitia.protocol.studies import CODE_BYTES, COUNT_BYTES
from comitia.studies.agreed.schema import Schema
from comitia.studies.by_schema.column_weights import column_weights, weight_lines
from comitia.studies.by_schema.common_committee import OwnPoints
from comitia.studies.contributions.audit import Reading, recovered_lines

COMPARED_GROUPS = 300
_PUBLIC = (
    "Note: the codes of {:,} reference rows leave too, in an order that only the owners know. An "
    "operator who has those rows and works out their order needs no owner's help."
)


class CellDisclosure(BaseModel):
    """The audit of a contribution that has one row for each group of objects. Print it."""

    reading: Reading
    objects: int
    groups: int = Field(description="Each leaves as its size and one code a member, at most.")
    reference_rows: int
    members: int
    bytes: int
    min_cell: int
    smallest: int
    nearness: float = Field(
        description="Spearman's correlation of the groups' distances in features and in labels."
    )
    features: dict[str, float] = Field(description="The share of variance in the groups' means.")
    weights: dict[str, float] = Field(description="Each column's share of the squared distances.")
    notes: list[str] = []

    @classmethod
    def of(
        cls,
        own: OwnPoints,
        schema: Schema,
        groups: Labels,
        labels: NDArray[np.int16],
        min_cell: int,
        reference_rows: int,
    ) -> Self:
        points, names = own.points, [name for column in schema.columns for name in column.names]
        sizes, centres = np.bincount(groups), group_means(points, groups)
        total = points.var(axis=0, dtype=np.float64)
        between = sizes @ np.square(centres - points.mean(axis=0, dtype=np.float64)) / len(points)
        shares = np.divide(between, total, out=np.ones_like(total), where=total > 0).clip(0, 1)
        some = slice(None, None, len(sizes) // COMPARED_GROUPS + 1)
        ranks = rankdata(pdist(centres[some])), rankdata(pdist(labels[some], "hamming"))
        varied = len(sizes) > 2 and all(np.ptp(each) for each in ranks)
        return cls(
            reading=own.reading,
            objects=len(points),
            groups=len(sizes),
            reference_rows=reference_rows,
            members=labels.shape[1],
            bytes=len(sizes) * COUNT_BYTES
            + (len(labels) + reference_rows) * labels.shape[1] * CODE_BYTES,
            min_cell=min_cell,
            smallest=int(sizes.min()),
            nearness=float(np.corrcoef(*ranks)[0, 1]) if varied else 0,
            features=dict(zip(names, shares.tolist(), strict=True)),
            weights=column_weights(schema),
            notes=[_PUBLIC.format(reference_rows)] if reference_rows else [],
        )

    def __str__(self) -> str:
        lines = [
            f"What leaves (at most {self.bytes:,} bytes)",
            f"  {self.groups:,} groups of your {self.objects:,} objects, each as its size and "
            f"{self.members} label codes of its mean.",
            f"  The smallest holds {self.smallest:,} (min_cell {self.min_cell}).",
            "  No id, feature, column name or part of the schema, and no row for any one object.",
            "What the service could learn alone",
            "  The groups' sizes, and which groups of any owner are near each other (rank "
            f"correlation {self.nearness:.2f}), but no value or unit.",
            "What it could learn with an owner's help, which gives it the schema and the centres",
            "  At most each group's mean, but not who is in it. The means hold, of your variance,",
            *recovered_lines(self.features),
            "  There is no guarantee: two uploads that differ by one object would give it away.",
            *weight_lines(self.weights),
        ]
        return "\n".join([*self.reading.lines(), *lines, *self.notes])
