"""A job: a stored consensus request that outlives its connection."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from comitia.protocol.errors import Problem

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Progress = Callable[[str, float], None]
"""Called with a stage, and the share of the work that is done."""

MAX_WAIT_SECONDS = 50
"""The longest long-poll: less than the minute after which proxies tend to hang up."""


class JobStatus(BaseModel):
    id: str
    state: State
    stage: str | None = Field(description="What a running job is doing.")
    progress: float = Field(description="From 0 to 1.")
    attempts: int = Field(description="More than 1 if a worker or server was lost on the way.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None = Field(description="When the finished job will be erased.")
    error: Problem | None = Field(description="Why it failed.")

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class JobPage(BaseModel):
    jobs: list[JobStatus] = Field(description="The newest first.")
    next: str | None = Field(description="Pass it as `cursor` for the next page.")
