"""Kept audio, and jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "audio",
        sa.Column("collection", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("recording", NAME, primary_key=True),
        sa.Column("start", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("digest", sa.String(32), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("collection", NAME, nullable=False),
        sa.Column("recording", NAME, nullable=False),
        sa.Column("digest", sa.String(32)),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("lease", sa.String(32)),
        sa.Column("outcome", sa.Text()),
        sa.Column("created_s", sa.Double(), nullable=False),
        sa.Column("ended_s", sa.Double()),
        sa.Column("due_s", sa.Double(), index=True),
    )
    op.create_index("ix_jobs_state", "jobs", ["state", "number"])
    op.create_index("ix_jobs_recording", "jobs", ["collection", "recording"])
    op.create_table(
        "job_requests",
        sa.Column("job", NAME, primary_key=True),
        sa.Column("start", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.execute("INSERT INTO counters (name, value) VALUES ('jobs', 0)")
