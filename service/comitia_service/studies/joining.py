"""Contributions -> one label matrix, if the study's rules allow it. This runs in a worker."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from comitia.labelspace.blocks import row_blocks
from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.studies import FixedTerms, Overlap, Overlaps, RunParameters
from comitia.tables.formats.npy import npy_header
from comitia.tables.labels import code_type
from comitia_service.consensus.methods.registry import METHODS
from comitia_service.consensus.pipeline import check_request
from comitia_service.runtime.folder import full_disk_as_error
from comitia_service.studies.agreement import agreeing_groups
from comitia_service.studies.contribution import Contributed
from comitia_service.studies.disclosure import rounded
from comitia_service.studies.linkage import Linkage
from comitia_service.studies.links import Link, link_of
from comitia_service.studies.numbering import named_rows
from comitia_service.studies.run_inputs import RunInputs, Stored


def overlaps(stored: dict[str, Stored], terms: FixedTerms) -> Overlaps:
    linkage = _link(stored, terms)
    return Overlaps(
        overlaps=[
            Overlap(
                owner=owner,
                shared=rounded(linkage.shared(owner), terms),
                pairs={
                    other: rounded(linkage.shared(owner, [other]), terms)
                    for other in stored
                    if other != owner
                },
            )
            for owner in stored
        ]
    )


def join(
    stored: dict[str, Stored], terms: FixedTerms, asked: RunParameters, limits: Limits, out: Path
) -> tuple[RunInputs, ConsensusParameters]:
    """Write the joined `matrix` into `out`, with the `rows` and the names of each owner."""
    _check_parameters(asked, terms)
    _check_owners(list(stored), terms)
    limits.check("max_members", sum(s.contribution.members for s in stored.values()), "members")
    link, least_k = link_of(terms), max([asked.k or asked.k_min or 2, *asked.sweep])
    if link.needs_one_key:
        _check_secrets(stored)
    linkage = _link(stored, terms)
    weakest = linkage.weakest_link()
    weakest.require(least_k)
    kept = _agreeing(linkage, terms)
    if left_out := [name for name in stored if name not in kept]:
        linkage = _link({name: stored[name] for name in kept}, terms)
        weakest = linkage.weakest_link()
        weakest.require(least_k)

    inputs = RunInputs(
        format=2,
        parameters=asked,
        owners={name: stored[name].contribution for name in linkage.owners},
        left_out=left_out,
        objects=len(linkage.holders) - link.public_rows,
        link=weakest,
        shared={name: rounded(linkage.shared(name), terms) for name in linkage.owners},
        warnings=link.warnings(linkage),
    )
    shape = (len(linkage.holders), sum(sent.members for sent in inputs.owners.values()))
    dtype = code_type(max(int(own.labels.max()) for own in linkage.owners.values()) + 1)
    parameters = _consensus_parameters(inputs, terms)
    check_request(parameters, *shape, limits)
    limits.check("max_body_bytes", shape[0] * shape[1] * dtype.itemsize, "bytes of joined labels")
    with full_disk_as_error():
        _write(inputs, linkage, link, dtype, out)
    return inputs, parameters


def _link(stored: dict[str, Stored], terms: FixedTerms) -> Linkage:
    owners = {name: Contributed.of(each, terms) for name, each in stored.items()}
    return Linkage.of(owners, link_of(terms).places(list(owners.values())))


def _agreeing(linkage: Linkage, terms: FixedTerms) -> list[str]:
    """Anyone else would learn the others' consensus and give nothing for it, or spoil it."""
    largest, *others = agreeing_groups(linkage)
    if len(largest) >= terms.min_owners and not (others and len(others[0]) == len(largest)):
        return list(largest)
    sides = " against ".join(", ".join(group) for group in [largest, *others])
    raise Conflict(
        "owners_disagree",
        f"On the rows that link them, these owners' labels agree no more than chance: {sides}. "
        f"A run needs one largest group that agrees, of at least {terms.min_owners} owners "
        f"(min_owners). {link_of(terms).doubt} Or an owner's features may show nothing of what "
        "the others' do, or the rows may be too few to tell.",
    )


def _write(inputs: RunInputs, linkage: Linkage, link: Link, dtype: DTypeLike, out: Path) -> None:
    shape = len(linkage.holders), sum(sent.members for sent in inputs.owners.values())
    with (out / "matrix").open("wb") as matrix:
        matrix.write(npy_header(shape, np.dtype(dtype)))
        for block in row_blocks(*shape):
            rows = np.arange(block.start, block.stop)
            labels = np.hstack([linkage.labels(name, rows) for name in inputs.owners])
            matrix.write(labels.astype(dtype).data)
    with (out / "rows").open("wb") as file:
        own_rows = [linkage.rows[name][: sent.objects] for name, sent in inputs.owners.items()]
        np.savez(file, *(rows.astype(np.int32) for rows in own_rows))
    for name, sent in inputs.owners.items():
        named = named_rows(link.names(linkage.owners[name], sent), linkage.rows[name])
        named.tofile(out / inputs.names_blob(name))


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


def _check_secrets(stored: dict[str, Stored]) -> None:
    alike = defaultdict(list)
    for name, (contribution, _) in stored.items():
        alike[contribution.fingerprint].append(name)
    if len(alike) > 1:
        raise Conflict(
            "secrets_differ",
            "The owners used different linking secrets, so their rows cannot be matched: "
            f"{' against '.join(', '.join(names) for names in alike.values())}. They must "
            "contribute again with the same secret, or all without one.",
        )


def _consensus_parameters(inputs: RunInputs, terms: FixedTerms) -> ConsensusParameters:
    """An owner's members share that owner's weight. The smallest committee's count once each."""
    asked, fewest = inputs.parameters, min(sent.members for sent in inputs.owners.values())
    return ConsensusParameters(
        k=asked.k,
        k_min=asked.k_min,
        k_max=None if asked.k else asked.k_max or terms.k_max,
        sweep=asked.sweep,
        method=asked.method,
        seed=asked.seed,
        weights=[
            asked.weights.get(name, 1) * fewest / sent.members
            for name, sent in inputs.owners.items()
            for _ in range(sent.members)
        ],
    )
