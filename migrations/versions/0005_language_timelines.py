"""Each channel's languages over time. Those stored earlier have none."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("channels", sa.Column("timeline", sa.LargeBinary()))
