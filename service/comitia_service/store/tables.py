"""The tables as this release uses them. Times are seconds since the epoch.

Each change here needs a revision in `migrations/versions`.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
)

metadata = MetaData()

identity = Table(
    "identity",
    metadata,
    Column("id", String, primary_key=True),
    Column("marked", Boolean, nullable=False),
)
"""One row. Its id is also written to the blob store, so that the two are known to be a pair."""

keys = Table(
    "keys",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("hint", String, nullable=False, index=True),
    Column("digest", String, nullable=False),
    Column("max_queued_jobs", Integer),
    Column("max_stored_bytes", BigInteger),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("served_at", Double, nullable=False, default=0),
)

holdings = Table(
    "holdings",
    metadata,
    Column("folder", String, primary_key=True),
    Column("key_id", ForeignKey("keys.id"), nullable=False, index=True),
    Column("bytes", BigInteger, nullable=False),
)

erasures = Table(
    "erasures",
    metadata,
    Column("id", String, primary_key=True),
    Column("folder", String, nullable=False),
    Column("owed_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("principal", String, nullable=False),
    Column("key_id", ForeignKey("keys.id"), nullable=False),
    Column("idempotency_key", String),
    Column("request_digest", String),
    Column("request", JSON(none_as_null=True)),
    Column("small", Boolean, nullable=False),
    Column("state", String, nullable=False, default="queued"),
    Column("stage", String),
    Column("progress", Double, nullable=False, default=0),
    Column("attempt", Integer, nullable=False, default=0),
    Column("losses", Integer, nullable=False, default=0),
    Column("lease_until", Double),
    Column("error", JSON(none_as_null=True)),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("expires_at", Double, index=True),
    Index("ix_jobs_principal", "principal", "id"),
    Index("ix_jobs_idempotency", "principal", "idempotency_key", unique=True),
    Index("ix_jobs_state", "state", "key_id"),
)
