"""An owner in a study: sees what would leave, sends it, and gets labels for their own objects."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pyarrow as pa

from comitia.client.body import ArrayBody
from comitia.client.receipts import keep_table, load_table
from comitia.client.result import Labelled
from comitia.protocol.answers import Assignment
from comitia.protocol.errors import Conflict, Forbidden, InvalidInput, NotFound
from comitia.protocol.jobs import MAX_WAIT_SECONDS
from comitia.protocol.keywords import CommitteeKeywords
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.studies import (
    COORDINATOR,
    Contribution,
    OwnResult,
    Upload,
    contribution_digest,
)
from comitia.protocol.tables import TableOptions
from comitia.studies.party import Party
from comitia.studies.pseudonyms import fingerprint, linking_key, pseudonymise, sorting_order
from comitia.tables.labels import Codes, LabelTable
from comitia.tables.read import read_ids, read_new_labels
from comitia.tables.sources import Source

if TYPE_CHECKING:
    from comitia.studies.audit import Disclosure


@dataclass(frozen=True, repr=False)
class Draft:
    """A contribution that has not left yet. Read its `disclosure` first."""

    disclosure: "Disclosure"
    committee: LabelTable
    body: ArrayBody
    upload: Upload
    receipt: pa.Table


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Labelled):
    """The joint consensus on this owner's objects. Confidence comes in steps of 0.05."""

    run: int
    k: int
    owners: list[str]
    agreement: float
    """The mean NMI between the consensus and this owner's own members."""
    warnings: list[Notice]


class Owner(Party):
    """Made from an invitation file. Receipts are kept in a folder beside it."""

    def prepare(
        self,
        *,
        features: Source = None,
        labels: Source = None,
        ids: Any = None,
        table: TableOptions | None = None,
        min_cell: int | None = None,
        secret: bytes | None = None,
        reference_labels: Source = None,
        **committee: Unpack[CommitteeKeywords],
    ) -> Draft:
        """Make pseudonyms, fuse the cells and audit the outcome, all on this machine.

        Give `features` (`committee` is then passed to `make_committee`), or `labels`, or both, so
        that the audit can measure what the labels reveal. `ids` is for a source that has none.
        `secret` replaces the invitation's linking secret by one that the owners agreed on.
        """
        from comitia.studies.preparation import Holdings, prepare  # It loads numba.

        self._check_terms(min_cell)
        min_cell, key = min_cell or self.terms.min_cell, self._linking_key(secret)
        holdings = Holdings.read(
            features, labels, table, min_cell, committee, bool(self.terms.reference)
        )
        own = holdings.committee
        ids = self._ids(own, ids)
        pseudonyms = pseudonymise(ids.to_pylist(), key, self.terms.fold_case)
        reference = self._reference_codes(own, reference_labels, table)
        order = sorting_order(pseudonyms)
        sent = prepare(holdings, min_cell, order, reference)

        places = np.full(len(own), -1, np.int32)
        places[sent.rows] = np.arange(len(sent.rows))
        n_labels = (own.codes >= 0).sum(axis=1, dtype=np.int32)
        return Draft(
            sent.disclosure,
            own,
            ArrayBody(pseudonyms[sent.rows], sent.codes),
            Upload(members=len(own.members), fingerprint=fingerprint(key)),
            pa.table({"id": ids, "place": places, "n_labels": n_labels}),
        )

    def contribute(self, draft: Draft) -> Contribution:
        """Send a draft. It replaces any earlier contribution; runs already made keep theirs."""
        digest = contribution_digest(self._token(), draft.body)
        keep_table(draft.receipt, self._receipts / f"{digest}.arrow")
        answer = self._request("PUT", "/contribution", draft.body, draft.upload.model_dump())
        return Contribution.model_validate_json(answer.content)

    def result(self, run: int | None = None) -> StudyResult:
        """The latest run that this owner is in, or the one named. It waits for a run under way."""
        query = {"wait": MAX_WAIT_SECONDS} | ({"run": run} if run else {})
        while True:
            try:
                return self._with_ids(self._read(OwnResult, "/result", query))
            except Conflict as error:
                if error.code != "run_unfinished":
                    raise

    def withdraw(self) -> None:
        """Erase this owner's contribution, every result made from it, and the receipts."""
        self._request("DELETE", "/contribution")
        shutil.rmtree(self._receipts, ignore_errors=True)

    @property
    def _receipts(self) -> Path:
        return self.path.with_suffix(".receipts")

    def _check_terms(self, min_cell: int | None) -> None:
        if self.name == COORDINATOR:
            raise Forbidden("wrong_role", "The coordinator cannot contribute. Use an owner's file.")
        if min_cell is not None and min_cell < self.terms.min_cell:
            cause = f"The study's min_cell is {self.terms.min_cell}. An owner may only raise it."
            raise InvalidInput("cell_too_small", cause)
        reference = self._credentials.reference
        if self.status().terms != self.terms or self.terms.reference != (
            reference and reference.term()
        ):
            raise Conflict(
                "terms_differ",
                "The invitation and the service state different terms, so one of them was "
                "altered. Ask the coordinator for a new invitation.",
            )

    def _linking_key(self, secret: bytes | None) -> bytes:
        scope = self._credentials.study
        if self.terms.reference:
            # These owners hold different objects, and each may well number theirs from 1.
            scope += f":{self.name}"
        own = self._credentials.secret.encode() if secret is None else secret.strip()
        return linking_key(own, scope)

    def _ids(self, own: LabelTable, ids: Any) -> pa.Array:
        if ids is not None:
            return read_ids(ids, len(own))
        if own.ids is not None:
            return own.ids
        if self.terms.reference:
            return pa.array(np.arange(len(own))).cast(pa.string())
        cure = Cure("To name their column", "id_column")
        raise InvalidInput("no_ids", "A study links objects by their ids.", cure)

    def _reference_codes(
        self, own: LabelTable, given: Source, table: TableOptions | None
    ) -> Codes | None:
        reference = self._credentials.reference
        if reference is None:
            if given is not None:
                raise InvalidInput("bad_options", "This study has no reference set to label.")
            return None
        if given is not None:
            spelling = (table or TableOptions()).model_dump(include={"missing", "case", "keep"})
            labelled = read_new_labels(given, own.members, own.vocabulary, TableOptions(**spelling))
            if len(labelled) == len(reference.rows):
                return labelled.codes
        elif label := getattr(own, "label", None):
            return np.asarray(label(reference.table()))
        raise InvalidInput(
            "reference_unlabelled",
            f"This study links its owners by {len(reference.rows):,} reference rows, which your "
            "members must label too. Contribute from features.",
            Cure("To give the labels of exactly those rows, in order", "reference_labels"),
        )

    def _with_ids(self, answer: OwnResult) -> StudyResult:
        try:
            receipt = load_table(self._receipts / f"{answer.digest}.arrow")
        except FileNotFoundError:
            raise NotFound(
                "no_receipt",
                f"The ids can be put back only with the receipt that contributing left in "
                f"{self._receipts.name}. Keep that folder beside {self.path.name}.",
            ) from None
        # A place of -1, for an object that was not sent, picks the entry added at the end.
        places = receipt["place"].to_numpy()
        labels = np.nan_to_num(np.array([*answer.labels, None], np.float32), nan=-1)
        confidence = np.array([*answer.confidence, None], np.float32)
        objects = Assignment(
            labels.astype(np.int32)[places], confidence[places], receipt["n_labels"].to_numpy()
        )
        ids = receipt["id"].combine_chunks()
        return StudyResult(
            objects, ids, answer.run, answer.k, answer.owners, answer.agreement, answer.warnings
        )
