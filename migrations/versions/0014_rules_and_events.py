"""Rules with their results, events, and jobs of other kinds than storing."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "rules",
        sa.Column("collection", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("name", NAME, primary_key=True),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("min_probability", sa.Double(), nullable=False),
        sa.Column("forms", sa.Boolean(), nullable=False),
        sa.Column("quotes", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "rule_results",
        sa.Column("collection", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("recording", NAME, primary_key=True),
        sa.Column("rule", NAME, primary_key=True),
        sa.Column("probability", sa.Double()),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_rule_results_rule", "rule_results", ["collection", "rule", "probability"])
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("type", sa.String(16), nullable=False),
        sa.Column("time_s", sa.Double(), nullable=False),
        sa.Column("collection", NAME, nullable=False),
        sa.Column("recording", NAME),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("quotes", sa.JSON(none_as_null=True)),
    )
    op.create_index("ix_events_type", "events", ["type", "id"])
    op.create_index("ix_events_collection", "events", ["collection", "id"])
    op.create_index("ix_events_recording", "events", ["collection", "recording"])
    op.add_column("jobs", sa.Column("kind", sa.String(16), nullable=False, server_default="store"))
    op.execute("INSERT INTO counters VALUES ('events', 0), ('pushed', 0)")
