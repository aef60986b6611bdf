"""An owner in a study: sees what would leave, sends it, and gets labels for their own objects."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from comitia.protocol.errors import Conflict, Forbidden, InvalidInput
from comitia.protocol.jobs import MAX_WAIT_SECONDS
from comitia.protocol.keywords import CommitteeKeywords, TableChoices, committee_keywords
from comitia.protocol.studies import COORDINATOR, Contribution, OwnResult, contribution_digest
from comitia.protocol.tables import table_options
from comitia.studies.contributions.receipts import StudyReceipt
from comitia.studies.keys.pseudonyms import checked_secret
from comitia.studies.parties.credentials import Credentials
from comitia.studies.parties.key_agreement import KeyAgreement, Roster
from comitia.studies.parties.party import Party
from comitia.studies.parties.result import StudyResult
from comitia.tables.source import Source

if TYPE_CHECKING:  # They load numba.
    from comitia.studies.contributions.draft import Draft, Parcel


class Owner(Party):
    """A data owner in a study, who contributes labels and gets the consensus of their own objects.

    Args:
        path: The owner's invitation. Receipts are kept in a folder beside it.
        url: The service, only if it has moved since the invitation was written.
        ca_file, allow_http: As for `Client`.

    Examples:
        >>> with comitia.Owner("wine/a.json") as owner:
        ...     owner.name, owner.terms.owners
        ('a', ['a', 'b'])
    """

    def join(self, accept: Collection[str] = ()) -> Roster:
        """Take up the invitation, and see who else has. This can be called at any time.

        Args:
            accept: Owners whose changed key is to be accepted. Any other change is refused.

        Returns:
            The `Roster`. Print it, and compare its codes with the other owners.

        Examples:
            >>> sorted(owner.join().codes)
            ['a', 'b']
        """
        self._check_terms()
        return KeyAgreement(self._session).roster([accept] if isinstance(accept, str) else accept)

    def admit(self, *owners: str, roster: Roster | None = None) -> None:
        """Let in owners who joined late, by sealing the linking secret to them.

        Args:
            owners: Their names. Compare their codes with them first.
            roster: The roster that showed those codes. Only the keys on it are trusted.
        """
        KeyAgreement(self._session).admit(owners, roster or self.join())

    def prepare(
        self,
        *,
        features: Source | None = None,
        labels: Source | None = None,
        ids: Sequence[object] | None = None,
        table: TableChoices = None,
        committee: CommitteeKeywords | None = None,
        min_cell: int | None = None,
        epsilon: float | None = None,
        secret: bytes | str | None = None,
        reference_labels: Source | None = None,
        **options: Unpack[CommitteeKeywords],
    ) -> "Draft":
        """Make a contribution and audit it, all on this machine. Nothing is sent yet.

        A study that has a schema or an epsilon takes only `features`.

        Args:
            features: The owner's table of features, from which a committee is made.
            labels: A committee that the owner has made already. Give `features` as well, so that
                the audit can measure what the labels reveal.
            ids: The objects' ids, if the table has none.
            table: How to read the tables. See `TableOptions`.
            committee: Options for `make_committee`, such as `{"members": 20}`.
            min_cell: The fewest objects that may share a row of labels. An owner may raise the
                study's value.
            epsilon: An owner may lower the study's value, for a stronger guarantee and more noise.
            secret: A linking secret that the owners agreed on by other means.
            reference_labels: With `labels`: the same members' labels for the reference rows.
            options: The committee's options as keywords, such as `members=20`.

        Returns:
            A `Draft`. Print its `disclosure`, and then give the draft to `contribute`.

        Examples:
            >>> draft = owner.prepare(features="a.csv", committee={"members": 20})
            >>> draft.disclosure.members
            20
            >>> owner.contribute(draft).objects
            178
        """
        from comitia.studies.contributions.draft import Offer, checked_epsilon
        from comitia.studies.parties.links import Agreed, link_of

        if min_cell is not None and min_cell < self.terms.min_cell:
            cause = f"The study's min_cell is {self.terms.min_cell}. An owner may only raise it."
            raise InvalidInput("cell_too_small", cause)
        if epsilon is not None and checked_epsilon(epsilon) > (self.terms.epsilon or 0):
            cause = f"The study's epsilon is {self.terms.epsilon or 'none'}. "
            cause += "An owner may only lower it." if self.terms.epsilon else "It adds no noise."
            raise InvalidInput("bad_options", cause, option="epsilon")
        self._check_terms()
        if isinstance(secret, str):
            secret = secret.encode()
        offer = Offer(
            features=features,
            labels=labels,
            reference_labels=reference_labels,
            table=table_options(table),
            committee=committee_keywords(committee, **options),
            min_cell=min_cell or self.terms.min_cell,
            ids=ids,
            secret=None if secret is None else checked_secret(secret.strip()),
        )
        held = self._session.credentials
        agreed = Agreed(
            held.feature_schema,
            held.reference,
            epsilon or self.terms.epsilon,
            study=held.study,
            owner=self.name,
            terms=self.terms,
            receipts=self._receipts,
        )
        return link_of(offer, agreed).draft(offer)

    def contribute(self, draft: "Draft", roster: Roster | None = None) -> Contribution:
        """Send a draft. It replaces any earlier contribution, except in finished runs.

        The first owner to contribute makes the linking secret, and seals it to all who have joined.

        Args:
            draft: What `prepare` returned.
            roster: What `join` returned. Only the keys on it are then trusted.

        Returns:
            The `Contribution`, with its size and its digest in the audit trail.
        """
        return self.send(self.pack(draft, roster))

    def pack(self, draft: "Draft", roster: Roster | None = None) -> "Parcel":
        """Do the first half of `contribute`, which takes the same arguments.

        Returns:
            A `Parcel`, whose `body` is exactly the bytes that would leave.
        """
        return draft.pack(draft.secret or KeyAgreement(self._session).secret(roster))

    def send(self, parcel: "Parcel") -> Contribution:
        """Do the second half of `contribute`.

        New cells use up one of `max_uploads` even if the request fails, since the service may have
        seen them. The same cells can always be sent again.

        Args:
            parcel: What `pack` returned.

        Returns:
            The `Contribution`.

        Examples:
            >>> owner.send(owner.pack(owner.prepare(features="a.csv"))).objects
            178
        """
        if parcel.study != self._session.credentials.study:
            cause = "This was prepared under the terms of another study. Prepare it anew."
            raise InvalidInput("other_study", cause)
        digest = contribution_digest(self._session.token(), parcel.body)
        if parcel.release is not None:
            self._count_release(parcel.release.hex())
        parcel.receipt.save(self._receipts / f"{digest}.arrow")
        query = parcel.upload.model_dump(exclude_none=True)
        answer = self._session.request("PUT", "/contribution", parcel.body, query)
        return Contribution.model_validate_json(answer.content)

    def result(
        self, run: int | None = None, *, features: Source | None = None, table: TableChoices = None
    ) -> StudyResult:
        """Get the consensus of this owner's objects. A run that is under way is waited for.

        Args:
            run: The run's number. The default is the latest run.
            features: The features for the result's report and model. The default is the file that
            was contributed from.
            table: How to read `features`. The default is as it was read then.

        Returns:
            A `StudyResult`, with the owner's ids put back.

        Examples:
            >>> result = owner.result()
            >>> result.k, result.ids[:2]
            (3, ['w0', 'w1'])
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
                options = None if table is None else table_options(table)
                return StudyResult.of(answer, receipt, features, options, self.terms.epsilon)

    def withdraw(self) -> None:
        """Erase this owner's contribution, every result made from it, and the receipts."""
        self._session.erase("/contribution", lambda: shutil.rmtree(self._receipts, True))

    def _count_release(self, release: str) -> None:
        """Keep to `max_uploads` before sending, since the service sees even what it refuses."""
        released = Credentials.load(self.path).released
        if release in released:
            return
        on_record = next(each for each in self.status().owners if each.name == self.name).uploads
        if (most := self.terms.max_uploads) and max(len(released), on_record) >= most:
            raise Conflict(
                "uploads_used",
                f"You have used every upload that the study's terms allow (max_uploads is {most}), "
                "so nothing was sent. More would need a new study.",
            )
        self._session.save(released=[*released, release])

    @property
    def _receipts(self) -> Path:
        return self.path.with_suffix(".receipts")

    def _check_terms(self) -> None:
        if self.name == COORDINATOR:
            raise Forbidden("wrong_role", "The coordinator is not an owner. Use an owner's file.")
        self.terms.require_open()
        reference = self._session.credentials.reference
        if self.status().terms != self.terms or self.terms.reference != (
            reference and reference.term()
        ):
            raise Conflict(
                "terms_differ",
                "The invitation and the service state different terms, so one of them was "
                "altered. Ask the coordinator for a new invitation.",
            )
