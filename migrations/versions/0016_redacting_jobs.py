"""Whether a job's request asks for redaction, so that a backup can leave it out."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("redacts", sa.Boolean()))
