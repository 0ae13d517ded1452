"""Mark the channels so far as having no postings of word pairs."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    marks = sa.text(
        "INSERT INTO postings (collection, shard, key, rank, channel, hits) "
        "SELECT collection, id / 1024, :unpaired, 0, id, :nothing FROM channels"
    )
    op.execute(marks.bindparams(unpaired=b"\xf7\0\0\0", nothing=b""))
