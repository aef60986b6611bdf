"""Erasures that are owed."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "erasures",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("folder", sa.String, nullable=False),
        sa.Column("owed_at", sa.Double, nullable=False),
    )
    # Release 0.1.0 tried only once to erase the input of a job that had ended.
    op.execute(
        "INSERT INTO erasures (id, folder, owed_at) "
        "SELECT id, CASE state WHEN 'succeeded' THEN id || '/input' ELSE id END, 0 "
        "FROM jobs WHERE state IN ('succeeded', 'failed', 'cancelled')"
    )
