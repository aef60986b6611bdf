"""Contributions -> one label matrix, if the study's rules allow it. This runs in a worker."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.blocks import row_blocks
from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee
from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.studies import CODE, Overlap, Overlaps, RunParameters, Terms
from comitia.tables.formats.npy import npy_header
from comitia.tables.labels import code_type
from comitia_service.consensus.methods.registry import METHODS
from comitia_service.consensus.pipeline import check_request
from comitia_service.consensus.prepare.chance import informative_members
from comitia_service.runtime.folder import full_disk_as_error
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.disclosure import withheld
from comitia_service.studies.linkage import Linkage, Rows
from comitia_service.studies.run_inputs import RunInputs, Stored, changed

JUDGED_ROWS = 1_000
FEW_CELLS = 10


def overlaps(stored: dict[str, Stored], terms: Terms) -> Overlaps:
    linkage = Linkage.of(_open(stored, terms))
    return Overlaps(
        overlaps=[
            Overlap(
                owner=owner,
                shared=withheld(int(linkage.is_shared(owner).sum()), terms),
                pairs={other: withheld(n, terms) for other, n in linkage.pairs(owner).items()},
            )
            for owner in stored
        ]
    )


def join(
    stored: dict[str, Stored], terms: Terms, asked: RunParameters, limits: Limits, out: Path
) -> tuple[RunInputs, ConsensusParameters]:
    """Write the joined matrix to `out/matrix`, and where each owner's rows went to `out/rows`."""
    _check_parameters(asked, terms)
    _check_owners(list(stored), [], terms)
    limits.check("max_members", sum(s.contribution.members for s in stored.values()), "members")
    if not terms.reference:
        _check_secrets(stored)
    owners, least_k = _open(stored, terms), asked.k or asked.k_min or 2
    linkage = Linkage.of(owners)
    link = linkage.weakest_link()
    link.require(least_k)
    # Such an owner would learn the others' consensus, and give nothing for it.
    if left_out := [name for name in owners if not _is_informative(name, owners, linkage, terms)]:
        owners = {name: own for name, own in owners.items() if name not in left_out}
        _check_owners(list(owners), left_out, terms)
        linkage = Linkage.of(owners)
        link = linkage.weakest_link()
        link.require(least_k)

    n_rows = len(linkage.holders)
    inputs = RunInputs(
        parameters=asked,
        owners={name: stored[name].contribution for name in owners},
        left_out=left_out,
        objects=n_rows - (terms.reference.rows if terms.reference else 0),
        link=link,
    )
    shape = (n_rows, sum(sent.members for sent in inputs.owners.values()))
    dtype = code_type(max(int(own.labels.max()) for own in owners.values()) + 1)
    parameters = _consensus_parameters(inputs, terms)
    check_request(parameters, *shape, limits)
    limits.check("max_body_bytes", shape[0] * shape[1] * dtype.itemsize, "bytes of joined labels")
    with (
        full_disk_as_error(),
        (out / "matrix").open("wb") as matrix,
        (out / "rows").open("wb") as f,
    ):
        matrix.write(npy_header(shape, dtype))
        for block in row_blocks(*shape):
            labels = _joined(owners, linkage, np.arange(block.start, block.stop))
            matrix.write(labels.astype(dtype).data)
        own_rows = [linkage.rows[name][: sent.objects] for name, sent in inputs.owners.items()]
        np.savez(f, *(rows.astype(np.int32) for rows in own_rows))
    return inputs, parameters


def _open(stored: dict[str, Stored], terms: Terms) -> dict[str, Contributed]:
    try:
        return {
            name: Contributed.open(path, contribution.members, terms)
            for name, (contribution, path) in stored.items()
        }
    except FileNotFoundError:
        raise changed() from None


def _joined(owners: dict[str, Contributed], linkage: Linkage, rows: Rows) -> NDArray[np.int16]:
    """These rows of the joined matrix."""
    parts = []
    for name, own in owners.items():
        places = linkage.rows[name]
        at = places.searchsorted(rows).clip(max=len(places) - 1)
        held = places[at] == rows
        parts.append(np.full((len(rows), own.labels.shape[1]), -1, CODE))
        parts[-1][held] = own.labels[at[held]]
    return np.hstack(parts)


def _is_informative(
    owner: str, owners: dict[str, Contributed], linkage: Linkage, terms: Terms
) -> bool:
    """Judged on the owner's own rows, shared ones first, so that a small owner is seen at all."""
    labels = owners[owner].labels
    order = np.argsort(~linkage.is_shared(owner), kind="stable")
    cells = find_cells(Committee.from_labels(labels))
    if len(cells) >= FEW_CELLS:
        # Fusion repeats rows, which would make even random members seem to agree. So only one in
        # min_cell of each cell's rows counts.
        by_cell = np.argsort(cells.of_row[order], kind="stable")
        cell = cells.of_row[order[by_cell]]
        rank = np.arange(len(order)) - cell.searchsorted(cell)
        order = order[np.sort(by_cell[rank < np.maximum(cells.sizes[cell] // terms.min_cell, 1)])]
    rows = linkage.rows[owner][order[:JUDGED_ROWS]]
    informative = informative_members(_joined({owner: owners[owner]} | owners, linkage, rows))
    return bool(informative[: labels.shape[1]].any())


def _check_parameters(asked: RunParameters, terms: Terms) -> None:
    if max(asked.k or 0, asked.k_min or 0, asked.k_max or 0) > terms.k_max:
        raise InvalidInput(
            "k_above_terms", f"The study's terms allow at most {terms.k_max} clusters (k_max)."
        )
    allowed = [name for name, method in METHODS.items() if method.takes_k]
    if asked.method not in allowed:
        cause = f"A study runs only methods that keep to a k: {', '.join(allowed)}."
        raise InvalidInput("method_not_allowed", cause)
    if not set(asked.weights) <= set(terms.owners):
        raise InvalidInput("unknown_owner", "`weights` must name owners of this study.")


def _check_owners(owners: list[str], left_out: list[str], terms: Terms) -> None:
    if len(owners) < terms.min_owners:
        useless = f" The labels of {', '.join(left_out)} are constant or no better than chance."
        raise Conflict(
            "too_few_owners",
            f"A run needs contributions from {terms.min_owners} owners (min_owners), and has "
            f"{len(owners)}.{useless if left_out else ' Wait for the others.'}",
        )


def _check_secrets(stored: dict[str, Stored]) -> None:
    alike = defaultdict(list)
    for name, (contribution, _) in stored.items():
        alike[contribution.fingerprint].append(name)
    if len(alike) > 1:
        raise Conflict(
            "secrets_differ",
            "The owners used different linking secrets, so their ids cannot be matched: "
            f"{' against '.join(', '.join(names) for names in alike.values())}. They must "
            "contribute again with the same secret, or all without one.",
        )


def _consensus_parameters(inputs: RunInputs, terms: Terms) -> ConsensusParameters:
    """An owner's members share that owner's weight. The smallest committee's count once each."""
    asked, fewest = inputs.parameters, min(sent.members for sent in inputs.owners.values())
    return ConsensusParameters(
        k=asked.k,
        k_min=asked.k_min,
        k_max=None if asked.k else asked.k_max or terms.k_max,
        method=asked.method,
        seed=asked.seed,
        weights=[
            asked.weights.get(name, 1) * fewest / sent.members
            for name, sent in inputs.owners.items()
            for _ in range(sent.members)
        ],
    )
