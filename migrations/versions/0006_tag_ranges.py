"""Tags that are numbers or dates, in a form that a range can be read from."""

import sqlalchemy as sa
from alembic import op

from phonotact.archive.tags import magnitude

revision = "0006"
down_revision = "0005"

TAGS = sa.table("tags", *map(sa.column, ["collection", "key", "value", "number", "utc_offset_s"]))


def upgrade() -> None:
    op.add_column("tags", sa.Column("number", sa.Double()))
    op.add_column("tags", sa.Column("utc_offset_s", sa.Integer()))
    connection, c = op.get_bind(), TAGS.c
    rows = [
        {"c": collection, "k": key, "v": value, **magnitude(value)._asdict()}
        for collection, key, value in connection.execute(
            sa.select(c.collection, c.key, c.value).distinct()
        )
    ]
    if rows := [row for row in rows if row["number"] is not None]:
        same = {
            "collection": sa.bindparam("c"),
            "key": sa.bindparam("k"),
            "value": sa.bindparam("v"),
        }
        connection.execute(TAGS.update().filter_by(**same), rows)
    op.create_index(
        "ix_tags_number", "tags", ["collection", "key", "number", "utc_offset_s", "channel"]
    )
