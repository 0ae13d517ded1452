"""What taught languages' heads heard, and which of them a channel was recognized with."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("channels", sa.Column("taught_parts", sa.Text()))
    op.add_column("blocks", sa.Column("taught", sa.LargeBinary()))
