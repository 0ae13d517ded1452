"""Whether a user has confirmed a reference's label, and the language that a flagged one seems."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("reference_utterances", sa.Column("confirmed", sa.Boolean()))
    name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.add_column("reference_vectors", sa.Column("seems", name))
    op.execute("DELETE FROM reference_vectors WHERE flag = 'likely_wrong_label'")  # derived again
