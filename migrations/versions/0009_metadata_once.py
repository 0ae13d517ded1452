"""Tags once for a recording, with their kinds; and channels as long as their audio.

The tags are left empty. `env.py` derives them from the metadata once the schema is current.
"""

import json

import sqlalchemy as sa
from alembic import op

from phonotact.compression import decompress

revision = "0009"
down_revision = "0008"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
CHANNELS = sa.table("channels", *map(sa.column, ["collection", "id", "duration_s", "timeline"]))


def upgrade() -> None:
    # The table is kept, and with it the rights that were granted on it.
    op.drop_index("ix_tags_number", "tags")
    op.execute("DELETE FROM tags")
    op.add_column("tags", sa.Column("digits", NAME))
    op.add_column("tags", sa.Column("kind", sa.Integer()))
    op.create_index(
        "ix_tags_number", "tags", ["collection", "key", "kind", "number", "utc_offset_s", "channel"]
    )
    op.create_table(
        "later_channels",
        sa.Column("collection", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("channel", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("first", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_later_channels_first", "later_channels", ["collection", "first", "channel"])
    _lengthen_channels()


def _lengthen_channels() -> None:
    """A channel whose words came with its audio ended at its last word."""
    connection, c = op.get_bind(), CHANNELS.c
    timed = sa.select(CHANNELS).where(c.timeline.is_not(None)).execution_options(yield_per=1000)
    longer = [
        {"c": row.collection, "i": row.id, "duration_s": audio_s}
        for row in connection.execute(timed)
        if (audio_s := json.loads(decompress(row.timeline))[2]) > row.duration_s
    ]
    if longer:
        same = {"collection": sa.bindparam("c"), "id": sa.bindparam("i")}
        connection.execute(CHANNELS.update().filter_by(**same), longer)
