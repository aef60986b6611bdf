"""Every setting of the service. Each is also a `COMITIA_*` environment variable."""

import re
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    DirectoryPath,
    Field,
    FilePath,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from comitia.labelspace import cgroups
from comitia.protocol.errors import ComitiaError
from comitia.protocol.keys import default_data_dir, is_loopback
from comitia.protocol.limits import Limits


class CannotStart(ComitiaError):
    """The operator has to change something before the command can run."""

    def __init__(self, detail: str) -> None:
        super().__init__("cannot_start", detail)


_PROCESS_BYTES = 2**28
"""About what the API process, or a worker on a small task, keeps in memory."""


def _default_workers() -> int:
    """One task already uses every core, so more workers buy fairness rather than speed."""
    return 2 if cgroups.cores() >= 4 and (cgroups.memory_bytes() or 2**33) >= 2**33 else 1


def _default_worker_memory(given: dict[str, Any]) -> int:
    """A share of the container's quota, past which the kernel may kill the API along with it."""
    most = 8 * 2**30
    if (quota := cgroups.memory_bytes()) is None:
        return most
    spare = quota - _PROCESS_BYTES * (1 + given.get("reserve_worker", True))
    return int(max(2 * _PROCESS_BYTES, min(most, spare // given.get("workers", 1))))


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="COMITIA_", env_ignore_empty=True, hide_input_in_errors=True, frozen=True
    )

    host: str = "localhost"
    port: int = Field(8000, ge=0, le=65_535)
    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*$")
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    api_key: SecretStr | None = None
    require_key: bool = False
    data_dir: Path = Field(default_factory=default_data_dir)

    workers: PositiveInt = Field(default_factory=_default_workers)
    reserve_worker: bool = True
    threads: PositiveInt | None = None
    worker_memory_bytes: PositiveInt = Field(default_factory=_default_worker_memory)
    start_seconds: PositiveFloat = 600
    request_seconds: PositiveFloat = 600
    job_seconds: PositiveFloat = 6 * 3600
    max_waiting_requests: NonNegativeInt = 64
    wait_seconds: PositiveFloat = 60
    brief_seconds: PositiveFloat = 2

    max_queued_jobs: PositiveInt = 100
    max_stored_bytes: PositiveInt = 20 * 2**30
    max_attempts: PositiveInt = 5
    lease_seconds: float = Field(15, ge=2)
    job_ttl_seconds: PositiveFloat = 7 * 86_400
    stop_seconds: NonNegativeInt = 20
    store_seconds: float = Field(10, ge=0.1, le=3600)
    stall_seconds: PositiveFloat = 60

    database_url: SecretStr | None = None
    blob_url: str | None = None
    s3_endpoint: str | None = None
    s3_region: str | None = None
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None
    dask_scheduler: str | None = None
    dask_tls_dir: DirectoryPath | None = None

    log_format: Literal["json", "text"] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @cached_property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @property
    def uses_s3(self) -> bool:
        return (self.blob_url or "").startswith("s3://")

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.tls_key and not self.tls_cert:
            raise ValueError("COMITIA_TLS_KEY needs COMITIA_TLS_CERT")
        key = self.api_key.get_secret_value() if self.api_key else ""
        if not all("!" <= character <= "~" for character in key):
            raise ValueError("COMITIA_API_KEY must be printable ASCII without spaces")
        return self

    @model_validator(mode="after")
    def _check_storage(self) -> Self:
        if self.database_url:
            if not re.match(r"postgres(ql)?(\+\w+)?://", self.database_url.get_secret_value()):
                raise ValueError("COMITIA_DATABASE_URL must begin with postgresql://")
            _require("psycopg", "COMITIA_DATABASE_URL")
        if self.uses_s3:
            _require("obstore", "an S3 COMITIA_BLOB_URL")
        elif self.s3_endpoint or self.s3_access_key_id:
            raise ValueError("the COMITIA_S3_* settings need a COMITIA_BLOB_URL of s3://BUCKET")
        elif self.blob_url and not Path(self.blob_url).is_absolute():
            raise ValueError("COMITIA_BLOB_URL must be s3://BUCKET[/PREFIX] or an absolute path")
        if bool(self.s3_access_key_id) != bool(self.s3_secret_access_key):
            raise ValueError("give both COMITIA_S3_ACCESS_KEY_ID and COMITIA_S3_SECRET_ACCESS_KEY")
        return self

    @model_validator(mode="after")
    def _check_dask(self) -> Self:
        if not self.dask_scheduler:
            return self
        _require("distributed", "COMITIA_DASK_SCHEDULER")
        address = urlsplit(self.dask_scheduler)
        if address.scheme not in ("tcp", "tls") or not address.hostname or not address.port:
            raise ValueError("COMITIA_DASK_SCHEDULER must be tls://HOST:PORT or tcp://HOST:PORT")
        if address.scheme == "tcp" and not is_loopback(address.hostname):
            raise ValueError(
                "Dask runs whatever code reaches its ports, so off loopback it needs tls:// and "
                "COMITIA_DASK_TLS_DIR; `comitia-service certificates DIR` makes the files"
            )
        if (address.scheme == "tls") != bool(self.dask_tls_dir):
            raise ValueError("a tls:// scheduler and COMITIA_DASK_TLS_DIR need each other")
        return self

    def check_shared_storage(self) -> None:
        """Dask workers are given only job ids, and must reach the same rows and blobs."""
        if self.dask_scheduler and not (self.database_url and self.blob_url):
            raise CannotStart(
                "Dask workers cannot reach a data folder. Set COMITIA_DATABASE_URL to PostgreSQL, "
                "and COMITIA_BLOB_URL to S3 or a shared folder."
            )


def _require(module: str, setting: str) -> None:
    if find_spec(module) is None:
        raise ValueError(f"{setting} needs the extra `cluster`: pip install '.[cluster]'")
