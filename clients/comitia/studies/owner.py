"""An owner in a study: sees what would leave, sends it, and gets labels for their own objects."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from comitia.protocol.errors import Conflict, Forbidden, InvalidInput
from comitia.protocol.jobs import MAX_WAIT_SECONDS
from comitia.protocol.keywords import CommitteeKeywords
from comitia.protocol.studies import COORDINATOR, Contribution, OwnResult, contribution_digest
from comitia.protocol.tables import TableOptions
from comitia.studies.keyring import KeyAgreement, Roster
from comitia.studies.party import Party
from comitia.studies.pseudonyms import checked_secret
from comitia.studies.receipts import StudyReceipt
from comitia.studies.result import StudyResult
from comitia.tables.sources import Source

if TYPE_CHECKING:  # They load numba.
    from comitia.studies.draft import Draft, Parcel

_COORDINATORS_SECRET = (
    "Note: this study's linking secret came from its coordinator, who could test your ids with it "
    "if they can also read the service's storage."
)


class Owner(Party):
    """Made from an invitation file. Receipts are kept in a folder beside it."""

    def join(self, accept: Collection[str] = ()) -> Roster | None:
        """Take up the invitation, and see who else has. It can be called at any time.

        An owner's changed key is refused, unless `accept` names them. There is no roster in a
        study whose invitations carry the linking secret.
        """
        self._check_terms()
        if self._session.credentials.secret:
            return None
        return KeyAgreement(self._session).roster([accept] if isinstance(accept, str) else accept)

    def admit(self, *owners: str, roster: Roster | None = None) -> None:
        """Let in owners who joined late, by sealing the linking secret to them.

        Compare their codes first, and pass the `roster` that showed them.
        """
        if not (roster := roster or self.join()):
            raise Conflict("not_waiting", "This study's invitations carry its linking secret.")
        KeyAgreement(self._session).admit(owners, roster)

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
    ) -> "Draft":
        """Check the ids, fuse the cells and audit the outcome, all on this machine.

        Give `features` (`committee` is then passed to `make_committee`), or `labels`, or both, so
        that the audit can measure what the labels reveal. `ids` is for a source that has none.
        `secret` is a linking secret that the owners agreed on by other means. A study with a
        schema takes only `features`, and one with a reference set does best with only those.
        """
        from comitia.studies.draft import Offer
        from comitia.studies.links import link_of

        if min_cell is not None and min_cell < self.terms.min_cell:
            cause = f"The study's min_cell is {self.terms.min_cell}. An owner may only raise it."
            raise InvalidInput("cell_too_small", cause)
        self._check_terms()
        min_cell, table = min_cell or self.terms.min_cell, table or TableOptions()
        secret = None if secret is None else checked_secret(secret.strip())
        offer = Offer(features, labels, ids, table, min_cell, secret, reference_labels, committee)
        draft = link_of(self._session.credentials, offer).draft(offer)
        if secret is None and self._session.credentials.secret:
            draft.disclosure.notes.append(_COORDINATORS_SECRET)
        return draft

    def contribute(self, draft: "Draft", roster: Roster | None = None) -> Contribution:
        """Send a draft. It replaces any earlier contribution; runs already made keep theirs.

        The first owner to do so makes the linking secret, and seals it to those who have joined.
        With a `roster` from `join`, only the keys on it are trusted.
        """
        return self.send(self.pack(draft, roster))

    def pack(self, draft: "Draft", roster: Roster | None = None) -> "Parcel":
        """The first half of `contribute`: the very bytes that would leave."""
        carried = (self._session.credentials.secret or "").encode()
        return draft.pack(draft.secret or carried or KeyAgreement(self._session).secret(roster))

    def send(self, parcel: "Parcel") -> Contribution:
        """The second half of `contribute`."""
        digest = contribution_digest(self._session.token(), parcel.body)
        parcel.receipt.save(self._receipts / f"{digest}.arrow")
        query = parcel.upload.model_dump()
        answer = self._session.request("PUT", "/contribution", parcel.body, query)
        return Contribution.model_validate_json(answer.content)

    def result(
        self, run: int | None = None, *, features: Source = None, table: TableOptions | None = None
    ) -> StudyResult:
        """This owner's part of the latest run, or the one named. It waits for a run under way.

        Its report and model are made from `features`. Absent: the file that was contributed from.
        """
        query = {"wait": MAX_WAIT_SECONDS} | ({"run": run} if run else {})
        while True:
            try:
                answer = self._session.read(OwnResult, "/result", query)
            except Conflict as error:
                if error.code != "run_unfinished":
                    raise
            else:
                path = self._receipts / f"{answer.digest}.arrow"
                receipt = StudyReceipt.load(path, len(answer.labels))
                return StudyResult.of(answer, receipt, features, table)

    def withdraw(self) -> None:
        """Erase this owner's contribution, every result made from it, and the receipts."""
        self._session.erase("/contribution", lambda: shutil.rmtree(self._receipts, True))

    @property
    def _receipts(self) -> Path:
        return self.path.with_suffix(".receipts")

    def _check_terms(self) -> None:
        if self.name == COORDINATOR:
            raise Forbidden("wrong_role", "The coordinator is not an owner. Use an owner's file.")
        reference = self._session.credentials.reference
        if self.status().terms != self.terms or self.terms.reference != (
            reference and reference.term()
        ):
            raise Conflict(
                "terms_differ",
                "The invitation and the service state different terms, so one of them was "
                "altered. Ask the coordinator for a new invitation.",
            )
