"""Joining the contributions into one label matrix, if the terms allow. This runs in a worker."""

from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from comitia.labelspace.arrays import code_type
from comitia.labelspace.blocks import row_blocks
from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.studies import FixedTerms, RunParameters
from comitia.tables.formats.npy import npy_header
from comitia_service.consensus.methods.registry import METHODS
from comitia_service.consensus.pipeline import check_request
from comitia_service.runtime.folder import full_disk_as_error
from comitia_service.studies.contribution import Joined
from comitia_service.studies.links import link_of
from comitia_service.studies.run_inputs import RunInputs, Stored


def join(
    stored: dict[str, Stored], terms: FixedTerms, asked: RunParameters, limits: Limits, out: Path
) -> tuple[RunInputs, ConsensusParameters]:
    """Write the joined `matrix` into `out`, with the `rows` and the names of each owner."""
    _check_parameters(asked, terms)
    _check_owners(list(stored), terms)
    joined = link_of(terms).join(stored, asked)
    k = asked.k or joined.k
    parameters = ConsensusParameters(
        k=k,
        k_min=None if k else asked.k_min,
        k_max=None if k else asked.k_max or terms.k_max,
        sweep=asked.sweep,
        method=asked.method,
        seed=asked.seed,
        weights=joined.weights,
    )
    (rows, members), dtype = joined.shape, code_type(joined.highest + 1)
    check_request(parameters, rows, members, limits)
    limits.check("max_body_bytes", rows * members * dtype.itemsize, "bytes of joined labels")
    with full_disk_as_error():
        _write(joined, dtype, out)
    return joined.inputs, parameters


def _write(joined: Joined, dtype: DTypeLike, out: Path) -> None:
    with (out / "matrix").open("wb") as matrix:
        matrix.write(npy_header(joined.shape, np.dtype(dtype)))
        for block in row_blocks(*joined.shape):
            matrix.write(joined.labels(block).astype(dtype).data)
    arrays = {f"arr_{at}": rows.astype(np.int32) for at, rows in enumerate(joined.rows.values())}
    if joined.counts is not None:
        arrays["counts"] = joined.counts
    with (out / "rows").open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]
    for name in joined.rows:
        joined.kept(name).tofile(out / joined.inputs.names_blob(name))


def _check_parameters(asked: RunParameters, terms: FixedTerms) -> None:
    if max(asked.k or 0, asked.k_min or 0, asked.k_max or 0, *asked.sweep) > terms.k_max:
        raise InvalidInput(
            "k_above_terms", f"The study's terms allow at most {terms.k_max} clusters (k_max)."
        )
    allowed = [name for name, method in METHODS.items() if method.takes_k]
    if asked.method not in allowed:
        cause = f"A study runs only methods that keep to a k: {', '.join(allowed)}."
        raise InvalidInput("method_not_allowed", cause)
    if not set(asked.weights) <= set(terms.owners):
        raise InvalidInput("unknown_owner", "`weights` must name owners of this study.")


def _check_owners(owners: list[str], terms: FixedTerms) -> None:
    if len(owners) < terms.min_owners:
        raise Conflict(
            "too_few_owners",
            f"A run needs contributions from {terms.min_owners} owners (min_owners), and has "
            f"{len(owners)}. Wait for the others.",
        )
