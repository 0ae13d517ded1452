"""Where a channel has speech that its recognizer wrote no words for."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("channels", sa.Column("wordless", sa.JSON(none_as_null=True)))
