"""The tables of studies. Each change here needs a revision in `migrations/versions`."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Integer, String, Table

from comitia_service.store.tables import metadata

studies = Table(
    "studies",
    metadata,
    Column("id", String, primary_key=True),
    Column("key_id", ForeignKey("keys.id"), nullable=False, index=True),
    Column("terms", JSON, nullable=False),
    Column("runs_made", Integer, nullable=False, default=0),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
    Column("runs_used", Integer, nullable=False, server_default="0"),
    Column("request", String),
)
"""`runs_made` numbers the runs, and `runs_used` counts against the budget.

Here and in `runs`, `request` is the digest of the idempotency key that made the row.
"""

parties = Table(
    "study_parties",
    metadata,
    Column("study_id", ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("state", String, nullable=False),
    Column("digest", String),
    Column("spent", JSON, nullable=False, default=[]),
    Column("folder", String),
    Column("contribution", JSON(none_as_null=True)),
    Column("uploads", Integer, nullable=False, server_default="0"),
    Column("public_key", String),
    Column("sealed", JSON(none_as_null=True)),
)
"""`digest` is of the code while a party is `invited`, and of the token once it has `joined`."""

runs = Table(
    "study_runs",
    metadata,
    Column("study_id", ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("job_id", String, nullable=False),
    Column("folder", String, nullable=False),
    Column("plan", JSON, nullable=False),
    Column("request", String),
)

events = Table(
    "study_events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study_id", ForeignKey("studies.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("who", String, nullable=False),
    Column("action", String, nullable=False),
    Column("detail", String, nullable=False),
    Column("digest", String),
)
