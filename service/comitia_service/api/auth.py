"""Who is calling. Whatever is stored needs a key, since a proxy makes every caller look local."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from comitia.protocol.errors import Forbidden, Unauthorized
from comitia.protocol.keys import is_loopback
from comitia_service.api.services import Service
from comitia_service.runtime import logs
from comitia_service.settings import Settings
from comitia_service.store import keys

LOCAL = "local"

_FORWARDING = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")

Bearer = Annotated[
    HTTPAuthorizationCredentials | None,
    Depends(HTTPBearer(auto_error=False, description="An API key, or a study's token.")),
]


async def _key_id(services: Service, bearer: Bearer) -> str:
    if bearer is None:
        raise Unauthorized(
            "key_required",
            "This needs an API key, sent as `Authorization: Bearer KEY` (COMITIA_API_KEY). The "
            "service's log says where its first key is.",
        )
    key_id = await services.store.database.run(keys.identify, bearer.credentials)
    if key_id is None:
        raise Unauthorized("invalid_key", "The API key is unknown or revoked. Ask the operator.")
    logs.note(key=key_id)
    return key_id


async def _caller(request: Request, services: Service, bearer: Bearer) -> str:
    return LOCAL if _is_local(request, services.settings) else await _key_id(services, bearer)


def _is_local(request: Request, settings: Settings) -> bool:
    return trusts_loopback(settings) and addresses_loopback(request)


def trusts_loopback(settings: Settings) -> bool:
    """On any other interface, as in a container, a remote caller could forge local headers."""
    return is_loopback(settings.host) and not settings.require_key


def addresses_loopback(request: Request) -> bool:
    """`Host` gives away DNS rebinding, and `Origin` a page on another site."""
    headers = request.headers
    if any(name.startswith(_FORWARDING) for name in headers):
        return False
    urls = [f"//{host}" for host in headers.getlist("host") or [""]] + headers.getlist("origin")
    try:
        return all(is_loopback(urlsplit(url).hostname) for url in urls)
    except ValueError:
        return False


async def from_own_page(request: Request) -> None:
    """Stricter than being local, which a page on another port of this machine is too.

    A browser puts `Origin` on every POST, and no page can change it.
    """
    own = f"{request.scope['scheme']}://{request.headers.get('host')}"
    if not addresses_loopback(request) or request.headers.get("origin") != own:
        raise Forbidden(
            "not_own_page",
            "This is only for the service's own page, opened at localhost. Programs use "
            "/v1/consensus.",
        )


KeyId = Annotated[str, Depends(_key_id)]
Caller = Annotated[str, Depends(_caller)]
"""For the routes that keep nothing: a key's id, or LOCAL where none is needed."""
