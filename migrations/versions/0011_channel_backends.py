"""A channel's backend, model part and recognizer, as columns.

They were the top bit of its blocks' `kind`, the last letter of their `terms_model`, and the first
line of its head. The size of a Whisper was not kept, so its recognizer is plain `whisper`.
"""

import json

import sqlalchemy as sa
from alembic import op

from phonotact.compression import decompress

revision = "0011"
down_revision = "0010"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
CHANNELS = sa.table("channels", *map(sa.column, ["collection", "id", "head", "recognizer"]))

CTC_PART = "85dc1ab01eee"
"""The only one that was released. Its last digit was replaced by `w` or `s`."""
TRANSCRIPTS_PART = "619899"
"""The start of the id of the weights that were in the source."""


def upgrade() -> None:
    for name in ("backend", "part"):
        op.add_column("channels", sa.Column(name, NAME, nullable=False, server_default=""))
    op.add_column("channels", sa.Column("recognizer", sa.Text()))
    fill = """
        UPDATE channels SET (backend, part) = (
            SELECT
                CASE WHEN substr(terms_model, 12) = 'w' THEN 'ctc'
                    WHEN substr(terms_model, 12) = 's' THEN 'ctc_alone'
                    WHEN kind >= 128 THEN 'lattice' ELSE 'transcript' END,
                CASE WHEN substr(terms_model, 12) IN ('w', 's') THEN :ctc ELSE terms_model END
            FROM blocks
            WHERE blocks.collection = channels.collection AND blocks.channel = channels.id
            LIMIT 1
        )
        WHERE EXISTS (
            SELECT 1 FROM blocks
            WHERE blocks.collection = channels.collection AND blocks.channel = channels.id
        )"""
    op.execute(sa.text(fill).bindparams(ctc=CTC_PART))
    op.create_index("ix_channels_backend", "channels", ["collection", "backend", "part"])
    op.drop_column("blocks", "terms_model")
    _name_recognizers()
    # A recording that needed no rescoring still needs none.
    keep_current = """
        UPDATE recordings SET model = CASE (
            SELECT backend FROM channels
            WHERE channels.collection = recordings.collection AND recording = recordings.name
            ORDER BY id LIMIT 1
        )
        WHEN 'lattice' THEN model
        WHEN 'transcript' THEN :transcripts || model
        ELSE :ctc || substr(model, 13) END"""
    op.execute(sa.text(keep_current).bindparams(ctc=CTC_PART, transcripts=TRANSCRIPTS_PART))


def _name_recognizers() -> None:
    connection, named = op.get_bind(), []
    heads = sa.select(CHANNELS.c.collection, CHANNELS.c.id, CHANNELS.c.head)
    for collection, id_, head in connection.execute(heads.execution_options(yield_per=1000)):
        about = json.loads(decompress(head).partition(b"\n")[0])
        name = about[0] if isinstance(about, list) else about
        if name and name.isprintable():
            named.append({"c": collection, "i": id_, "recognizer": name})
    if named:
        same = {"collection": sa.bindparam("c"), "id": sa.bindparam("i")}
        connection.execute(CHANNELS.update().filter_by(**same), named)
