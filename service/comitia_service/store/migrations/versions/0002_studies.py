"""Studies, their parties, their runs and their audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _study() -> sa.ForeignKey:
    return sa.ForeignKey("studies.id", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("key_id", sa.String, sa.ForeignKey("keys.id"), nullable=False, index=True),
        sa.Column("terms", sa.JSON, nullable=False),
        sa.Column("runs_made", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "study_parties",
        sa.Column("study_id", sa.String, _study(), primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("digest", sa.String),
        sa.Column("spent", sa.JSON, nullable=False),
        sa.Column("folder", sa.String),
        sa.Column("contribution", sa.JSON),
    )
    op.create_table(
        "study_runs",
        sa.Column("study_id", sa.String, _study(), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("job_id", sa.String, nullable=False),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("plan", sa.JSON, nullable=False),
    )
    op.create_table(
        "study_events",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("study_id", sa.String, _study(), nullable=False, index=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("who", sa.String, nullable=False),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
        sa.Column("digest", sa.String),
    )
