"""The note on a live call that was cut short."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("recordings", sa.Column("interruption", sa.Text()))
