"""Keys, jobs and the ledger of blobs."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    identity = op.create_table(
        "identity",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("marked", sa.Boolean, nullable=False),
    )
    op.bulk_insert(identity, [{"id": secrets.token_hex(16), "marked": False}])
    op.create_table(
        "keys",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("hint", sa.String, nullable=False, index=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("max_queued_jobs", sa.Integer),
        sa.Column("max_stored_bytes", sa.BigInteger),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
        sa.Column("served_at", sa.Double, nullable=False),
    )
    op.create_table(
        "holdings",
        sa.Column("folder", sa.String, primary_key=True),
        sa.Column("key_id", sa.String, sa.ForeignKey("keys.id"), nullable=False, index=True),
        sa.Column("bytes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("principal", sa.String, nullable=False),
        sa.Column("key_id", sa.String, sa.ForeignKey("keys.id"), nullable=False),
        sa.Column("idempotency_key", sa.String),
        sa.Column("request_digest", sa.String),
        sa.Column("request", sa.JSON),
        sa.Column("small", sa.Boolean, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("stage", sa.String),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("losses", sa.Integer, nullable=False),
        sa.Column("lease_until", sa.Double),
        sa.Column("error", sa.JSON),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("expires_at", sa.Double, index=True),
        sa.Index("ix_jobs_principal", "principal", "id"),
        sa.Index("ix_jobs_idempotency", "principal", "idempotency_key", unique=True),
        sa.Index("ix_jobs_state", "state", "key_id"),
    )
