"""Studies. A key creates one; from then on its own tokens say who may do what."""

import re
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from pydantic import BaseModel

from comitia.protocol.errors import Unauthorized
from comitia.protocol.jobs import MAX_WAIT_SECONDS
from comitia.protocol.keys import token_digest
from comitia.protocol.requests import JSON
from comitia.protocol.studies import (
    Contribution,
    Created,
    Invited,
    Keyring,
    NewToken,
    Overlaps,
    OwnResult,
    Run,
    RunParameters,
    SealedCopies,
    Study,
    StudyList,
    Terms,
    Trail,
    Upload,
)
from comitia.protocol.validation import refusing_invalid
from comitia_service.api.auth import Bearer, KeyId
from comitia_service.api.computing import admitted
from comitia_service.api.downloads import send_file
from comitia_service.api.services import Scratch, Service
from comitia_service.api.uploads import spool
from comitia_service.runtime import logs
from comitia_service.store import keys
from comitia_service.store.ledger import FOLDER_PATTERN
from comitia_service.studies import access, keyring, records, restore, run_records, trail
from comitia_service.studies.access import Access, Role
from comitia_service.studies.runs import RunService

Model = TypeVar("Model", bound=BaseModel)

router = APIRouter(prefix="/v1/studies", tags=["studies"])

_DOCUMENT_BYTES = 2**17


async def _token(study_id: str, bearer: Bearer) -> str:
    if bearer is None or not re.fullmatch(FOLDER_PATTERN, study_id):
        raise access.refused()
    logs.note(study=study_id)
    return bearer.credentials


Token = Annotated[str, Depends(_token)]


def _admitting(role: Role, even_if_stopped: bool = False) -> Any:
    async def admit(services: Service, study_id: str, token: Token) -> Access:
        database = services.store.database
        return await database.run(access.admit, study_id, token, role, even_if_stopped)

    return Depends(admit)


Party = Annotated[Access, _admitting("any")]
Owner = Annotated[Access, _admitting("owner")]
Coordinator = Annotated[Access, _admitting("coordinator")]
Once = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat with it gets the same answer."),
]
Wait = Annotated[
    float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the run to end.")
]


async def _document(request: Request, model: type[Model], services: Service, at: Scratch) -> Model:
    """FastAPI would read a body of any size into memory, and before it had seen the token."""
    limits = services.settings.limits.model_copy(update={"max_json_bytes": _DOCUMENT_BYTES})
    await spool(request, at / "document", limits, as_json=True)
    with refusing_invalid(model):
        return model.model_validate_json((at / "document").read_bytes() or b"{}")


def _takes(model: type[BaseModel]) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {JSON: {"schema": schema}}}}


@router.post("", status_code=201, openapi_extra=_takes(Terms))
async def create_study(
    request: Request,
    response: Response,
    services: Service,
    key: KeyId,
    bearer: Bearer,
    scratch: Scratch,
    idempotency_key: Once = None,
) -> Created:
    """Fix the terms. The answer holds the only copy of the coordinator's token and the codes."""
    terms = await _document(request, Terms, services, scratch)
    services.settings.limits.check("max_k", terms.k_max, "clusters")
    assert bearer is not None
    # Neither part is stored, so what is stored cannot give the tokens again.
    seed = f"{bearer.credentials}:{idempotency_key or keys.new_token()}"
    once = idempotency_key and token_digest(seed)
    created = await services.store.database.run(records.create, key, terms.fixed(), seed, once)
    response.headers["Location"] = (
        f"{services.settings.root_path}{router.prefix}/{created.study.id}"
    )
    return created


@router.get("")
async def list_studies(services: Service, key: KeyId) -> StudyList:
    """The studies that this key created."""
    return StudyList(studies=await services.store.database.run(records.created_by, key))


@router.get("/{study_id}")
async def get_study(services: Service, party: Party) -> Study:
    """Any party: the terms, and who has contributed."""
    return await services.store.database.run(records.describe, party.study_id)


@router.delete("/{study_id}", status_code=204)
async def delete_study(services: Service, study_id: str, token: Token) -> None:
    """The coordinator, or the key that created the study: erase all of it."""
    database = services.store.database
    key = await database.run(keys.identify, token)
    key = key or (await database.run(access.admit, study_id, token, "coordinator", True)).key_id
    await services.studies.erase(database.run(records.remove, study_id, key))


@router.put("/{study_id}/token", status_code=204, openapi_extra=_takes(NewToken))
async def trade_token(
    request: Request, services: Service, study_id: str, token: Token, scratch: Scratch
) -> None:
    """Trade an invitation's code, or a token, for a token that the caller has made up."""
    new = await _document(request, NewToken, services, scratch)
    if not await services.store.database.run(access.trade, study_id, token, new):
        raise Unauthorized(
            "invitation_used",
            "This invitation has already been used, from another copy of the file. The attempt is "
            "in the audit trail. If that was not you, ask the coordinator to revoke it.",
        )


@router.put("/{study_id}/coordinator", status_code=204, openapi_extra=_takes(NewToken))
async def resume(
    request: Request, services: Service, study_id: str, key: KeyId, _: Token, scratch: Scratch
) -> None:
    """The key that created the study: give it a coordinator again, after a restore."""
    new = await _document(request, NewToken, services, scratch)
    await services.store.database.run(restore.resume, study_id, key, new.digest)


@router.get("/{study_id}/keys")
async def read_keyring(services: Service, owner: Owner) -> Keyring:
    """An owner: the owners' public keys, and the linking secret if it is sealed to them."""
    return await services.store.database.run(keyring.read, owner)


@router.put("/{study_id}/keys", status_code=204, openapi_extra=_takes(SealedCopies))
async def relay_sealed(request: Request, services: Service, owner: Owner, scratch: Scratch) -> None:
    """An owner: pass on sealed copies of the linking secret. The first secret stands."""
    sealed = await _document(request, SealedCopies, services, scratch)
    await services.store.database.run(keyring.add, owner, sealed.copies)


@router.put(
    "/{study_id}/contribution",
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": {}}}},
)
async def contribute(
    request: Request,
    services: Service,
    owner: Owner,
    upload: Annotated[Upload, Query()],
    scratch: Scratch,
) -> Contribution:
    """An owner: send or replace pseudonyms and codes. The same bytes again change nothing."""
    owner.terms.require_open()
    limits = services.settings.limits
    limits.check("max_members", upload.members, "members")
    with admitted(services, _caller(owner)):
        await spool(request, scratch / "body", limits)
        return await services.studies.contribute(owner, upload, scratch / "body")


@router.delete("/{study_id}/contribution", status_code=204)
async def withdraw(services: Service, owner: Annotated[Access, _admitting("owner", True)]) -> None:
    """An owner: erase their contribution, and every run made from it."""
    await services.studies.erase(services.store.database.run(records.withdraw, owner))


@router.get("/{study_id}/overlaps")
async def overlaps(services: Service, party: Party, scratch: Scratch) -> Overlaps:
    """Any party: roughly how many objects are shared. An owner sees their own, after a run."""
    with admitted(services, _caller(party)):
        return await services.studies.overlaps(party, scratch)


@router.delete("/{study_id}/owners/{owner}/token", status_code=204)
async def revoke(services: Service, coordinator: Coordinator, owner: str, scratch: Scratch) -> None:
    """The coordinator: end an owner's access, and erase their part. Others keep their results."""
    await services.studies.revoke(coordinator, owner, scratch)


@router.post("/{study_id}/owners/{owner}/invitation")
async def invite(services: Service, coordinator: Coordinator, owner: str) -> Invited:
    """The coordinator: a new code for an owner who has no access."""
    return Invited(code=await services.store.database.run(records.invite, coordinator, owner))


@router.post("/{study_id}/runs", status_code=202, openapi_extra=_takes(RunParameters))
async def start_run(
    request: Request,
    services: Service,
    coordinator: Coordinator,
    scratch: Scratch,
    idempotency_key: Once = None,
) -> Run:
    """The coordinator: freeze the contributions, and queue their consensus."""
    asked = await _document(request, RunParameters, services, scratch)
    with admitted(services, _caller(coordinator)):
        once = idempotency_key and token_digest(idempotency_key)
        return await RunService(services.studies, coordinator, scratch).start(asked, once)


@router.get("/{study_id}/runs/{number}")
async def get_run(
    services: Service, coordinator: Coordinator, number: int, scratch: Scratch, wait: Wait = 0
) -> Run:
    """The coordinator: a run's state, and its aggregates once it has succeeded."""
    with admitted(services, _caller(coordinator)):
        return await RunService(services.studies, coordinator, scratch).state(number, wait)


@router.delete("/{study_id}/runs/{number}", status_code=204)
async def erase_run(services: Service, coordinator: Coordinator, number: int) -> None:
    """The coordinator: stop a run, and erase its results."""
    released = services.store.database.run(run_records.erase, coordinator, number)
    await services.studies.erase(released)


@router.get("/{study_id}/result", response_model=OwnResult)
async def own_result(
    services: Service, owner: Owner, scratch: Scratch, run: int | None = None, wait: Wait = 0
) -> Response:
    """An owner: labels and confidence for their own objects, from that run or the latest."""
    with admitted(services, _caller(owner)):
        answer = await RunService(services.studies, owner, scratch).own_result(run, wait)
        return send_file(answer, JSON)


@router.get("/{study_id}/trail")
async def audit_trail(
    services: Service, party: Annotated[Access, _admitting("any", True)]
) -> Trail:
    """Any party: who did what, and when."""
    return await services.store.database.run(trail.read, party.study_id)


def _caller(party: Access) -> str:
    return f"{party.study_id}:{party.name}"
