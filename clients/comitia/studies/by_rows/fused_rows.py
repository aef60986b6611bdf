"""From an owner's features or labels to the codes that may leave, and their audit."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from comitia.committees.names import kind_of
from comitia.labelspace.arrays import Floats, Integers, Positions
from comitia.labelspace.committee import Committee, code_labels
from comitia.labelspace.process_settings import single_threaded
from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import CODE, CODE_BYTES, PSEUDONYM_BYTES
from comitia.studies.agreed.reference_columns import checked_columns
from comitia.studies.by_rows.disclosure import Disclosure, LostClass, census, recovery
from comitia.studies.by_rows.fusion import fuse
from comitia.studies.by_rows.public_rows import PublicRows
from comitia.studies.contributions.audit import Reading
from comitia.studies.contributions.draft import Offer
from comitia.studies.contributions.origin import Origin
from comitia.tables.feature_table import FeatureTable
from comitia.tables.label_table import LabelTable
from comitia.tables.labels.read import read_labels
from comitia.tables.pandas_index import check_same_index
from comitia.tables.source import ANY_SIZE

_GRID = "Note: `grid` members are binned features. Their labels are the features, rounded."
_CONSTANT = (
    "Note: after fusion no member tells any of your objects apart, so these labels would add "
    "nothing to a run. Make other members before you spend an upload."
)


@dataclass(frozen=True)
class Holdings:
    """What an owner has: a committee, and perhaps the features that it was made from."""

    committee: LabelTable
    features: FeatureTable | None
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def read(cls, offer: Offer, reference: FeatureTable | None = None) -> "Holdings":
        """Read what the owner offers. If there are no labels, a committee is made from the
        features."""
        values, labels = offer.feature_table, offer.labels
        table, options = offer.table, offer.committee
        if labels is None:
            if values is None:
                raise InvalidInput("bad_options", "Give `features`, `labels` or both.")
            committee = _make_committee(values, reference, offer)
        elif options:
            raise InvalidInput(
                "bad_options", f"`{next(iter(options))}` is for making labels, and you gave them."
            )
        elif values is not None and isinstance(labels, LabelTable):
            # These labels were read already, so the table options are only for the features.
            committee = labels
        else:
            committee = read_labels(labels, table, ANY_SIZE)
        if values is not None and not _same_rows(committee, values):
            raise InvalidInput(
                "rows_differ", "The labels and the features must list the same objects in order."
            )
        origin = Origin.of(offer.features, values, table, options)
        coverage = np.count_nonzero(committee.codes >= 0, axis=0) / len(committee)
        origin.members = dict(zip(committee.members, coverage.tolist(), strict=True))
        return cls(committee, values, origin)


@dataclass(frozen=True)
class FusedRows:
    rows: Positions
    """The owner's row for each row of `codes`. Any reference rows follow these."""
    codes: Integers
    """The labels after fusion, with 0 for "no label"."""
    changed: Positions
    """Those of the owner's rows in which fusion changed a label."""
    disclosure: Disclosure


def finest(objects: int, min_cell: int) -> int:
    """The least k of the fine members, chosen for the number of cells that fusion will leave."""
    from comitia.committees.generator import fine_k

    return fine_k(objects // max(min_cell, 1))[0]


def _make_committee(own: FeatureTable, reference: FeatureTable | None, offer: Offer) -> LabelTable:
    """The owner's committee. It is fitted on any reference rows too.

    Otherwise the members would mislabel reference rows from groups that this owner lacks.
    """
    from comitia.committees.make import make_committee

    count, options = len(own), offer.committee
    labelled = offer.reference_labels is not None
    if "generator" not in options and not labelled:
        # Reference rows are not fused, so members that label them need be no coarser than usual.
        if reference is None:
            options = {"finest": finest(count, offer.min_cell), **options}
        else:
            options = {"finest": finest(max(count, len(reference)), 1), **options}
    if reference is None or labelled:
        return make_committee(own, **options)
    both = _with_rows(own, checked_columns(reference, own, offer.table.keep))
    fitted = make_committee(both, **options)
    return replace(fitted, codes=fitted.codes[:count], ids=own.ids, index=own.index)


def _with_rows(own: FeatureTable, public: Floats) -> FeatureTable:
    """The owner's table followed by the reference rows, which have no gaps and no batch."""
    rows, added = [own.values, public], (0, len(public))
    values = sparse.vstack(rows, "csr") if sparse.issparse(own.values) else np.vstack(rows)
    gaps = None if own.gaps is None else np.pad(own.gaps, [added, (0, 0)])
    batches = own.batches
    if batches is not None:
        batches = batches._replace(labels=np.append(batches.labels, [""] * len(public)))
    return replace(own, values=values, gaps=gaps, batches=batches, ids=None, index=None)


def fuse_and_audit(
    holdings: Holdings, min_cell: int, public: PublicRows | None = None
) -> FusedRows:
    """Fuse the cells of the labelled rows, and audit them. Fusion ignores the rows' order."""
    table, features = holdings.committee, holdings.features
    rows = np.flatnonzero(table.codes.max(axis=1) >= 0)
    labels = np.vstack([table.codes[rows], public.codes]) if public else table.codes[rows]
    everything, values = code_labels(labels, max_clusters=np.iinfo(CODE).max)
    own = everything.take(np.arange(len(rows)))
    sent = fuse(own, min_cell)
    changed = own.codes != sent.codes
    codes = np.vstack([sent.codes, everything.codes[len(rows) :]])
    clusters = sent.per_member(1.0 * (sent.cluster_sizes > 0))
    notes = []
    if any(kind_of(member) == "grid" for member in table.members):
        notes.append(_GRID)
    if clusters.max() < 2:
        notes.append(_CONSTANT)
    with single_threaded():  # The matrices are small, and threads that wait for a core slow them.
        leaving, known = replace(everything, codes=codes), public.features if public else None
        recovered = None if features is None else recovery(leaving, features, rows, known)
    disclosure = Disclosure(
        reading=Reading.of(features, table),
        objects=len(rows),
        unlabelled=len(table) - len(rows),
        reference_rows=len(codes) - len(rows),
        members=sent.n_members,
        clusters=(int(clusters.min()), int(clusters.max())),
        bytes=len(rows) * PSEUDONYM_BYTES + codes.size * CODE_BYTES,
        min_cell=min_cell,
        before=census(own),
        after=census(sent),
        changed_share=np.count_nonzero(changed) / changed.size,
        lost_classes=_lost_classes(own, sent, table, values),
        recovery=recovered,
        notes=notes + (public.notes if public else []),
    )
    return FusedRows(rows, codes, rows[changed.any(axis=1)], disclosure)


def _same_rows(committee: LabelTable, features: FeatureTable) -> bool:
    if committee.ids is None or features.ids is None:
        check_same_index(committee.index, features.index)
        return len(committee) == len(features)
    return bool(committee.ids.to_pylist() == features.ids.to_pylist())


def by_first_appearance(codes: Integers) -> NDArray[np.int16]:
    """Number each member's clusters in order of their first row.

    The rows are in the order of their pseudonyms, so this shuffles the codes. Unlike a random
    shuffle it is the same each time, so a repeated upload sends the same bytes.
    """
    shuffled = np.empty(codes.shape[::-1], CODE)
    for member, column in enumerate(np.ascontiguousarray(codes.T)):
        used, first = np.unique(column, return_index=True)
        in_order = used[np.argsort(first)]
        new = np.full(int(used[-1]) + 1, -1, CODE)
        new[in_order[in_order > 0]] = np.arange(np.count_nonzero(used))
        shuffled[member] = new[column]
    return shuffled.T


def _lost_classes(
    own: Committee, sent: Committee, table: LabelTable, values: list[Integers]
) -> list[LostClass]:
    lost = []
    for cluster in np.flatnonzero((own.cluster_sizes > 0) & (sent.cluster_sizes == 0)):
        member = own.member_of[cluster]
        value = values[member][cluster - own.bounds[member]]
        words = table.vocabulary and table.vocabulary[member]
        label, objects = words[value] if words else str(value), int(own.cluster_sizes[cluster])
        lost.append(LostClass(member=table.members[member], label=label, objects=objects))
    return sorted(lost, key=lambda each: -each.objects)
