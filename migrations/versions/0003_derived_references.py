"""What each model derives from the references, so that a worker need not do that as it starts."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "reference_vectors",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("model", sa.String(16), primary_key=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("speech", sa.Double(), nullable=False),
        sa.Column("chunks", sa.Integer(), nullable=False),
        sa.Column("flag", sa.String(32)),
        sa.Column("signature", sa.LargeBinary(), nullable=False),
        sa.Column("outputs", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "reference_sums",
        sa.Column("language", NAME, primary_key=True),
        sa.Column("model", sa.String(16), primary_key=True),
        sa.Column("members", sa.BigInteger(), nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
    )
