"""Columns for the tags that are numbers or dates. They are filled after revision 0009."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("tags", sa.Column("number", sa.Double()))
    op.add_column("tags", sa.Column("utc_offset_s", sa.Integer()))
    op.create_index(
        "ix_tags_number", "tags", ["collection", "key", "number", "utc_offset_s", "channel"]
    )
