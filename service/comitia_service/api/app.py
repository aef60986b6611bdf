"""The application, put together from its collaborators."""

from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from prometheus_client import CollectorRegistry, ProcessCollector

from comitia.version import VERSION
from comitia_service.api import consensus, health, jobs, studies
from comitia_service.api.browser import files, pages
from comitia_service.api.errors import handle_errors
from comitia_service.api.observation import Observer
from comitia_service.api.schema import INTRODUCTION, PROBLEMS, add_schemas
from comitia_service.api.services import Services


def create_app(services: Services) -> FastAPI:
    app = FastAPIOffline(
        title="Comitia",
        summary="Many clusterings of the same objects into one, from labels alone.",
        version=VERSION,
        description=INTRODUCTION,
        # Only its copy of Swagger UI is used. The page around it is in `browser`.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        # Its hooks would be handed request bodies and exception messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.state.registry = CollectorRegistry()
    ProcessCollector(registry=app.state.registry)
    app.add_middleware(Observer, registry=app.state.registry)
    handle_errors(app)
    for module in (consensus, jobs, studies, health, pages, files):
        app.include_router(module.router)
    app.mount("/static", pages.STATIC)

    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        add_schemas(document)
        return document

    app.openapi = openapi  # type: ignore[method-assign]
    return app
