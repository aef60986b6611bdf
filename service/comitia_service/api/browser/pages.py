"""The pages. They load only the service's own files, and no other site may frame them."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from comitia.version import VERSION
from comitia_service.api.auth import addresses_loopback, trusts_loopback
from comitia_service.api.downloads import REPORT_POLICY
from comitia_service.api.services import Service

if TYPE_CHECKING:
    from jinja2 import Environment

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parent
STATIC = StaticFiles(directory=_FOLDER / "static")

_OWN_FILES = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_POLICIES = {
    "front": f"{_OWN_FILES}; img-src 'self'; frame-src 'self'; require-trusted-types-for 'script'",
    "docs": f"{_OWN_FILES}; img-src 'self' data:",
    "frame": f"{REPORT_POLICY}; frame-ancestors 'self'",
}


@router.get("/")
async def front_page(request: Request, services: Service) -> Response:
    """The form is for a browser that names this machine. The service may still want a key."""
    return _page(
        "front",
        host=request.headers["host"] if addresses_loopback(request) else None,
        needs_key=not trusts_loopback(services.settings),
        limits=services.settings.limits,
        version=VERSION,
    )


@router.get("/page/frame")
async def report_frame() -> Response:
    """An empty page for the report, whose inline styles the front page's policy would block."""
    return _page("frame")


@router.get("/docs")
async def docs_page(services: Service) -> Response:
    return _page("docs", root=services.settings.root_path)


@router.get("/docs/")
async def docs_with_slash() -> Response:
    return RedirectResponse("../docs")


def _page(name: str, **values: object) -> Response:
    headers = {
        "Content-Security-Policy": _POLICIES[name],
        "Cross-Origin-Opener-Policy": "same-origin",
    }
    return HTMLResponse(_templates().get_template(f"{name}.html").render(values), headers=headers)


@cache
def _templates() -> "Environment":
    # Not worth delaying every start of a private service, which shows no page.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(_FOLDER / "templates")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
