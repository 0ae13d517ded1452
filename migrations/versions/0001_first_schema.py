"""References, clusters and collections."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "blocks",
        sa.Column("collection", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("channel", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("block", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Integer(), nullable=False),
        sa.Column("terms_model", sa.String(length=16), nullable=False),
        sa.Column("transcript", sa.LargeBinary(), nullable=False),
        sa.Column("gate", sa.LargeBinary(), nullable=False),
        sa.Column("sounds", sa.LargeBinary(), nullable=True),
        sa.Column("lattice", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("collection", "channel", "block"),
    )
    op.create_table(
        "channels",
        sa.Column("collection", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("recording", NAME, nullable=False),
        sa.Column("channel", NAME, nullable=True),
        sa.Column("duration_s", sa.Double(), nullable=False),
        sa.Column("languages", sa.JSON(), nullable=False),
        sa.Column("language_scores", sa.JSON(), nullable=False),
        sa.Column("head", sa.LargeBinary(), nullable=False),
        sa.Column("posting_keys", sa.LargeBinary(), nullable=False),
        sa.Column("phones", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("collection", "id"),
    )
    op.create_index("ix_channels_recording", "channels", ["collection", "recording"])

    op.create_table(
        "clusters",
        sa.Column("model", sa.String(length=16), nullable=False),
        sa.Column("pipeline", sa.String(length=16), nullable=False),
        sa.Column("language", NAME, nullable=False),
        sa.Column("members", sa.BigInteger(), nullable=False),
        sa.Column("centroids", sa.LargeBinary(), nullable=False),
        sa.Column("sizes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("model", "pipeline", "language"),
    )
    op.create_table(
        "collections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "counters",
        sa.Column("name", NAME, nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "postings",
        sa.Column("collection", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("shard", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("rank", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("channel", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("hits", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("collection", "shard", "key", "rank", "channel"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "recordings",
        sa.Column("collection", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("model", sa.String(length=32), nullable=False),
        sa.Column("source", sa.String(length=32), nullable=True),
        sa.PrimaryKeyConstraint("collection", "name"),
    )
    op.create_index("ix_recordings_model", "recordings", ["collection", "model"])

    op.create_table(
        "reference_utterances",
        sa.Column("id", NAME, nullable=False),
        sa.Column("model", sa.String(length=16), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("language", NAME, nullable=True),
        sa.Column("speaker", NAME, nullable=True),
        sa.Column("packed", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", "model"),
    )
    op.create_index("ix_reference_utterances_revision", "reference_utterances", ["revision"])

    op.create_table(
        "tags",
        sa.Column("collection", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("channel", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("value", NAME, nullable=False),
        sa.PrimaryKeyConstraint("collection", "channel", "key", "value"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_tags_value", "tags", ["collection", "key", "value", "channel"])

    op.execute("INSERT INTO counters VALUES ('references', 0), ('channels', 0)")
