"""What an API key can do with studies: create, list, resume and delete them."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack
from urllib.parse import quote

from comitia.client.connection import Connection
from comitia.protocol.errors import Forbidden, InvalidInput
from comitia.protocol.keys import token_digest
from comitia.protocol.keywords import TableChoices, TermsKeywords
from comitia.protocol.studies import COORDINATOR, Created, NewToken, Study, StudyList, Terms
from comitia.protocol.validation import checked
from comitia.studies.agreed.reference_set import ReferenceSet
from comitia.studies.agreed.schema_file import SchemaSource, read_schema
from comitia.studies.parties.coordinator import Coordinator
from comitia.studies.parties.credentials import Credentials, refuse_to_overwrite
from comitia.tables.features.read import read_features
from comitia.tables.source import Source


def create_study(
    connection: Connection,
    name: str,
    owners: Sequence[str],
    out: str | Path,
    *,
    schema: SchemaSource | None = None,
    reference: Source | None = None,
    table: TableChoices = None,
    **chosen_terms: Unpack[TermsKeywords],
) -> Coordinator:
    """Create the study at the service, and write every party's file into the folder `out`."""
    public = None if reference is None else ReferenceSet.of(read_features(reference, table))
    agreed = None if schema is None else read_schema(schema)
    linking = {"reference": public and public.term(), "has_schema": agreed is not None}
    terms = checked(Terms, {"name": name, "owners": owners, **chosen_terms, **linking})

    if terms.link == "schema" and public is not None and public.summary is None:
        cause = "The reference set has too few rows, or too little variation, to give a schema."
        raise InvalidInput("bad_schema", cause, option="reference")

    folder = Path(out).expanduser()
    files = {party: folder / f"{party}.json" for party in [COORDINATOR, *terms.owners]}
    for path in files.values():
        refuse_to_overwrite(path)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    once = {"Idempotency-Key": secrets.token_urlsafe(32)}
    answer = connection.request("POST", "/v1/studies", terms, headers=once)
    created = Created.model_validate_json(answer.content)
    own = Credentials(
        format=3,
        url=connection.url,
        study=created.study.id,
        party=COORDINATOR,
        token=created.token,
        terms=terms.fixed(),
        reference=public,
        features=agreed,
    )
    own.save(files[COORDINATOR])
    for owner, code in created.codes.items():
        own.invitation(owner, code).save(files[owner])
    return _coordinator(files[COORDINATOR], connection)


def resume_study(connection: Connection, path: Path) -> Coordinator:
    """Give the coordinator's file a new token, if the service agrees."""
    held = Credentials.load(path)
    if held.party != COORDINATOR:
        raise Forbidden("wrong_role", "This needs the coordinator's file.")
    # The token is saved first, since a lost answer would leave the study with one that nobody has.
    token = held.next_token or secrets.token_urlsafe(32)
    held.model_copy(update={"next_token": token}).save(path)
    new = NewToken(digest=token_digest(token))
    connection.request("PUT", f"/v1/studies/{held.study}/coordinator", new)
    afresh: dict[str, object] = {"code": None, "next_token": None, "seen": None, "erasures": {}}
    held.model_copy(update={"token": token, "url": connection.url, **afresh}).save(path)
    return _coordinator(path, connection)


def created_studies(connection: Connection) -> list[Study]:
    return StudyList.model_validate_json(connection.request("GET", "/v1/studies").content).studies


def delete_study(connection: Connection, id: str) -> None:
    connection.request("DELETE", f"/v1/studies/{quote(id, safe='')}")


def _coordinator(path: Path, like: Connection) -> Coordinator:
    return Coordinator(path, ca_file=like.ca_file, allow_http=like.allow_http)
