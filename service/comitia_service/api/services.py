"""The collaborators that routes are given."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from comitia.protocol.errors import ComitiaError
from comitia_service.jobs.service import JobService
from comitia_service.runtime.scratch import temporary_folder
from comitia_service.settings import Settings
from comitia_service.store.store import Store
from comitia_service.studies.service import StudyService
from comitia_service.workers.pool import Pool


@dataclass
class Services:
    settings: Settings
    pool: Pool
    store: Store
    jobs: JobService
    scratch: Path
    in_flight: Counter[str] = field(default_factory=Counter)
    """Each caller's requests that are uploading, waiting for a worker or running."""
    methods: bytes | None = None
    probe: asyncio.Task[ComitiaError | None] | None = None
    """The latest check of the storage, which those who ask meanwhile share."""

    @property
    def studies(self) -> StudyService:
        return StudyService(self.jobs, self.pool)


async def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _scratch(request: Request) -> AsyncIterator[Path]:
    async with temporary_folder(request.app.state.services.scratch) as folder:
        yield folder


Service = Annotated[Services, Depends(services_of)]
Scratch = Annotated[Path, Depends(_scratch)]
"""A folder for this request alone, erased once the response has been sent."""
