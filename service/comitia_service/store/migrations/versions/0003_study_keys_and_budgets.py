"""The owners' public keys and sealed secrets, budgets, and requests that can be repeated."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("studies", sa.Column("runs_used", sa.Integer, nullable=False, server_default="0"))
    op.execute("UPDATE studies SET runs_used = runs_made")
    op.add_column("studies", sa.Column("request", sa.String))
    op.add_column("study_runs", sa.Column("request", sa.String))
    uploads = sa.Column("uploads", sa.Integer, nullable=False, server_default="0")
    for column in (uploads, sa.Column("public_key", sa.String), sa.Column("sealed", sa.JSON)):
        op.add_column("study_parties", column)
    op.execute(
        "UPDATE study_parties SET uploads = (SELECT count(*) FROM study_events AS e "
        "WHERE e.study_id = study_parties.study_id AND e.who = study_parties.name "
        "AND e.action IN ('contributed', 'replaced'))"
    )
