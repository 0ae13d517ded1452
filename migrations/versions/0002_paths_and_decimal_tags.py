"""The path that a recording was indexed from, and decimal tags without trailing zeros."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TAGS = sa.table("tags", *map(sa.column, ["collection", "channel", "key", "value"]))
PADDED = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]*0")


def upgrade() -> None:
    op.add_column("recordings", sa.Column("path", sa.Text()))
    connection = op.get_bind()
    for row in connection.execute(sa.select(TAGS).where(TAGS.c.value.like("%.%0"))).all():
        if PADDED.fullmatch(row.value):
            plain = row._asdict() | {"value": row.value.rstrip("0").rstrip(".")}
            for twin in (row._asdict(), plain):
                connection.execute(TAGS.delete().filter_by(**twin))
            connection.execute(TAGS.insert().values(plain))
