"""A collection's settings, and when each recording was stored. For those there now, that is now."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("collections", sa.Column("settings", sa.JSON()))
    op.add_column(
        "recordings", sa.Column("stored_s", sa.Double(), nullable=False, server_default="0")
    )
    op.execute(sa.text("UPDATE recordings SET stored_s = :now").bindparams(now=time.time()))
    op.create_index("ix_recordings_stored", "recordings", ["collection", "stored_s"])
