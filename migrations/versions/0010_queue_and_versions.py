"""Huey's table, open jobs' metadata and recordings' versions. What deletions left behind goes."""

import json
import sys

import sqlalchemy as sa
from alembic import op

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    connection = op.get_bind()
    _make_queue(connection)
    op.add_column(
        "recordings", sa.Column("version", sa.String(16), nullable=False, server_default="")
    )
    op.add_column("jobs", sa.Column("metadata", sa.JSON()))
    _copy_metadata_from_requests(connection)
    _erase_metadata_from_results(connection)
    if connection.dialect.name == "postgresql":  # deletions that overlapped there left words
        op.execute(
            "DELETE FROM vocabulary v WHERE v.key <> '' AND NOT EXISTS "
            "(SELECT FROM postings p WHERE p.collection = v.collection AND p.key = v.word)"
        )


def _make_queue(connection: sa.Connection) -> None:
    """Where there has been a job, Huey has made it already."""
    name = "task" if connection.dialect.name == "sqlite" else "huey_task"
    if not sa.inspect(connection).has_table(name):
        op.create_table(
            name,
            sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
            sa.Column("queue", sa.Text(), nullable=False),
            sa.Column("data", sa.LargeBinary(), nullable=False),
            sa.Column("priority", sa.Double(), nullable=False),
        )
        op.create_index(f"{name}_queue_priority_id", name, ["queue", sa.desc("priority"), "id"])


def _copy_metadata_from_requests(connection: sa.Connection) -> None:
    jobs = sa.table("jobs", sa.column("id"), sa.column("metadata", sa.JSON))
    parts = sa.text("SELECT data FROM job_requests WHERE job = :id ORDER BY start")
    for id_ in connection.scalars(sa.text("SELECT DISTINCT job FROM job_requests")).all():
        request = zstd.decompress(b"".join(connection.scalars(parts, {"id": id_})))
        head = json.loads(request[: request.index(b"\n")])
        fields = head["fields"]
        has_audio = fields.get("audio") or any(f["path"] == ["audio"] for f in head["files"])
        language = None if has_audio else fields.get("language")
        metadata = ({"language": language} if language else {}) | fields.get("metadata", {})
        connection.execute(jobs.update().where(jobs.c.id == id_).values(metadata=metadata))


def _erase_metadata_from_results(connection: sa.Connection) -> None:
    """A job with no digest stored what has been written since, so its notes go too."""
    results = "SELECT id, digest, outcome FROM jobs WHERE state = 'succeeded' AND outcome <> ''"
    update = sa.text("UPDATE jobs SET outcome = :outcome WHERE id = :id")
    for id_, digest, outcome in connection.execute(sa.text(results)).all():
        erased = {"metadata": {}} if digest else {"metadata": {}, "notes": []}
        connection.execute(update, {"id": id_, "outcome": json.dumps(json.loads(outcome) | erased)})
