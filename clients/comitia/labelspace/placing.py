"""A finished consensus in the form that places any row of labels, fitted or new."""

from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, issparse

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers, Labels, Mask
from comitia.labelspace.cells import Hashes, row_hashes
from comitia.labelspace.co_occurrence import CoOccurrence
from comitia.labelspace.coding import encode
from comitia.labelspace.committee import Committee, Table
from comitia.labelspace.extension import regression_table, to_shares
from comitia.labelspace.kernels import greatest
from comitia.labelspace.shares import with_label_first
from comitia.protocol.answers import Assignment
from comitia.protocol.errors import InvalidInput

DIGITS = 4
"""The decimal places of a share. Twenty redraws support no more."""


@dataclass(frozen=True)
class Placing:
    """The fitted cells' clusters and shares, and a table that gives both for other rows."""

    k: int
    labels: Labels
    shares: Floats | None
    """Cells x k memberships. If there is no `table`, only one column is kept: the confidence."""
    table: Table | None
    """Base clusters x (k scores for the label, then k for the shares if there are any)."""
    numbers: Labels | None = None
    """The number that each cluster has in the answer, if those are not 0, 1, 2 and so on."""

    @classmethod
    def fit(
        cls, cells: Committee | None, labels: Labels, k: int, shares: Floats | None
    ) -> "Placing":
        """Learn to predict the cells' labels and shares from their rows, by logistic regression.

        If `cells` is None, nothing is learnt, and only the fitted cells themselves can be placed.
        """
        if cells is None:
            own = None if shares is None else np.take_along_axis(shares, labels[:, None], axis=1)
            return cls(k, labels, own, None)
        targets = [np.eye(k, dtype=np.float32)[labels], *([] if shares is None else [shares])]
        tables = blocks.run(lambda target: regression_table(cells, target), targets)
        table = hstack(tables, "csr") if issparse(tables[0]) else np.hstack(tables)
        return cls(k, labels, shares, table)

    def shown(self, labels: Integers) -> Labels:
        if self.numbers is None:
            return np.asarray(labels, np.int32)
        return np.append(self.numbers, -1).astype(np.int32)[labels]

    def with_numbers(self, objects: Assignment) -> Assignment:
        """The objects' clusters under the numbers that callers are told."""
        return replace(
            objects,
            labels=self.shown(objects.labels),
            runner_up=None if objects.runner_up is None else self.shown(objects.runner_up),
            cluster_numbers=None if self.numbers is None else self.numbers.tolist(),
        )

    def place(
        self, committee: Committee, fitted: Labels, *, runner_up: bool, memberships: bool
    ) -> Assignment:
        """`fitted` gives each row's fitted cell, or -1."""
        n, k, shares = len(committee), self.k, self.shares
        out = Assignment(
            labels=np.where(fitted >= 0, self.labels[fitted], -1).astype(np.int32),
            confidence=None if shares is None else np.full(n, np.nan, np.float32),
            n_labels=committee.n_labels,
            runner_up=np.full(n, -1, np.int32) if runner_up else None,
            memberships=np.full((n, k), np.nan, np.float32) if memberships else None,
        )
        if self.table is None:
            if out.confidence is not None and shares is not None:
                out.confidence[fitted >= 0] = shares[fitted[fitted >= 0], 0].round(DIGITS)
            return out
        coverage = _coverage(committee)

        def visit(rows: slice, sums: Floats) -> None:
            seen, known, each = coverage[rows] > 0, fitted[rows] >= 0, np.arange(len(sums))
            labels = np.where(known, out.labels[rows], greatest(sums[:, :k]))
            out.labels[rows] = np.where(seen, labels, -1)
            if shares is None and not (runner_up or memberships):
                return
            votes = to_shares(sums[:, -k:], self.table)
            if shares is not None and out.confidence is not None:
                votes[known] = shares[fitted[rows][known]]
                out.confidence[rows] = np.where(seen, votes[each, labels].round(DIGITS), np.nan)
            if out.memberships is not None:
                rounded = np.where(seen[:, None], votes.round(DIGITS), np.nan)
                out.memberships[rows] = with_label_first(rounded, labels)
            if out.runner_up is not None and k > 1:
                # Where no redrawn committee chose another cluster, the label scores rank them.
                votes += 1e-3 * to_shares(sums[:, :k], self.table)
                votes[each, labels] = -np.inf
                out.runner_up[rows] = np.where(seen, votes.argmax(axis=1), -1)

        committee.scan(self.table, visit)
        return out

    def renumbered(self, order: Integers) -> "Placing":
        """With cluster `order[i]` as cluster i."""
        moved = replace(self, labels=np.argsort(order).astype(np.int32)[self.labels])
        if self.table is None:
            return moved
        if self.shares is None:
            return replace(moved, table=self.table[:, order])
        columns = np.concatenate([order, order + self.k])
        return replace(moved, shares=self.shares[:, order], table=self.table[:, columns])


def _coverage(committee: Committee) -> Integers:
    """How many voting members label each row."""
    if committee.weights.all():
        return committee.n_labels
    return committee.add_up((committee.cluster_weights > 0).astype(np.uint64))


@dataclass(frozen=True)
class LabelModel:
    """A consensus together with its members' codes, so that it can place new rows of labels."""

    values: list[Integers]
    """For each member, the label that each code stands for."""
    voting: Mask
    hashes: Hashes
    """The fitted cells' rows, so that a row seen before gets the answer that it got then."""
    placing: Placing
    co_occurrence: CoOccurrence | None = None
    """Tells the labels of this committee from those of another with the same names."""

    def assign(self, labels: Integers, *, memberships: bool = False) -> Assignment:
        """Place new objects. A label that its member never gave before counts as missing."""
        if labels.shape[1] != len(self.values):
            raise InvalidInput(
                "wrong_members",
                f"The consensus was made from {len(self.values)} members, and these rows have "
                f"{labels.shape[1]}. Send the same members in the same order.",
            )
        widths = np.array([len(known) for known in self.values])
        committee = Committee.from_codes(encode(labels, self.values), widths)
        committee = committee.weighted(1.0 * self.voting)
        if self.co_occurrence:
            self.co_occurrence.check(committee)
        hashes, order = row_hashes(committee, self.voting), np.argsort(self.hashes)
        nearest = order[np.searchsorted(self.hashes[order], hashes).clip(max=len(order) - 1)]
        fitted = np.where(self.hashes[nearest] == hashes, nearest, -1).astype(np.int32)
        placed = self.placing.place(committee, fitted, runner_up=True, memberships=memberships)
        return self.placing.with_numbers(placed)

    def save(self, file: IO[bytes]) -> None:
        np.savez(file, **self.arrays())  # type: ignore[arg-type]

    def arrays(self) -> dict[str, NDArray[Any]]:
        placing, table = self.placing, self.placing.table
        arrays = {
            "values": np.concatenate([known.astype(np.uint64) for known in self.values]),
            "widths": [len(known) for known in self.values],
            "voting": self.voting,
            "hashes": self.hashes,
            "k": placing.k,
            "labels": placing.labels,
            "shares": placing.shares,
            "numbers": placing.numbers,
        }
        if table is not None and issparse(table):
            arrays |= {
                name: getattr(table, name) for name in ("data", "indices", "indptr", "shape")
            }
        else:
            arrays["table"] = table
        if self.co_occurrence:
            arrays |= {f"pairs_{name}": part for name, part in vars(self.co_occurrence).items()}
        return {name: np.asarray(array) for name, array in arrays.items() if array is not None}

    @classmethod
    def load(cls, file: IO[bytes]) -> "LabelModel":
        with np.load(file, allow_pickle=False) as archive:
            return cls.from_arrays(dict(archive))

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> "LabelModel":
        table = saved.get("table")
        if "indptr" in saved:
            table = csr_array((saved["data"], saved["indices"], saved["indptr"]), saved["shape"])
        k, labels = int(saved["k"]), saved["labels"]
        placing = Placing(k, labels, saved.get("shares"), table, saved.get("numbers"))
        values = np.split(saved["values"], np.cumsum(saved["widths"])[:-1])
        pairs = {name[6:]: part for name, part in saved.items() if name.startswith("pairs_")}
        co_occurrence = CoOccurrence(**pairs) if pairs else None
        return cls(values, saved["voting"], saved["hashes"], placing, co_occurrence)
