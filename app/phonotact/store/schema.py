"""The tables. `migrations/` upgrades older ones, and a test checks that the two agree."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

REVISION = "0018"

metadata = MetaData()

# PostgreSQL's usual collations are slow, and order names differently from SQLite.
_Name = Text().with_variant(Text(collation="C"), "postgresql")

version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))

counters = Table(
    "counters",
    metadata,
    Column("name", _Name, primary_key=True),
    Column("value", BigInteger, nullable=False),
)
"""`references` is their revision, and `seeded:ID` a model. `channels`, `jobs` and `events` are the
last numbers given, and `pushed` is the last event that was queued for the webhook."""

references = Table(
    "reference_utterances",
    metadata,
    Column("id", _Name, primary_key=True),
    # "" for a user's. Else the model that it came with, which alone uses it.
    Column("model", String(16), primary_key=True),
    Column("revision", BigInteger, nullable=False, index=True),
    # A deleted reference leaves its id, so that replicas drop it and no model brings it back.
    Column("language", _Name),
    Column("speaker", _Name),
    Column("packed", LargeBinary),
    Column("confirmed", Boolean),
)

# In these two, `model` also has the version of the code that derived the row.
reference_vectors = Table(
    "reference_vectors",
    metadata,
    Column("id", _Name, primary_key=True),
    Column("model", String(16), primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("speech", Double, nullable=False),
    Column("chunks", Integer, nullable=False),
    Column("flag", String(32)),
    Column("signature", LargeBinary, nullable=False),
    Column("outputs", LargeBinary, nullable=False),
    Column("seems", _Name),
)

reference_sums = Table(
    "reference_sums",
    metadata,
    Column("language", _Name, primary_key=True),
    Column("model", String(16), primary_key=True),
    # A digest of the users' references that were summed.
    Column("members", BigInteger, nullable=False),
    Column("arrays", LargeBinary, nullable=False),
)

clusters = Table(
    "clusters",
    metadata,
    Column("model", String(16), primary_key=True),
    Column("pipeline", String(16), primary_key=True),
    Column("language", _Name, primary_key=True),
    # A digest of the references that were clustered.
    Column("members", BigInteger, nullable=False),
    Column("centroids", LargeBinary, nullable=False),
    Column("sizes", JSON, nullable=False),
)

collections = Table(
    "collections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", _Name, nullable=False, unique=True),
    # See `archive.settings.CollectionSettings`.
    Column("settings", JSON),
)

recordings = Table(
    "recordings",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("name", _Name, primary_key=True),
    Column("metadata", JSON, nullable=False),
    # The parts of the model that it was scored by, and a digest of the files that it came from.
    Column("model", String(32), nullable=False),
    Column("source", String(32)),
    # Where `index` read it. Only that file may replace it unasked.
    Column("path", Text),
    # Random, and new whenever its speech is written.
    Column("version", String(16), nullable=False, server_default=""),
    # In Unix time. `keep_days` counts from this.
    Column("stored_s", Double, nullable=False, server_default="0"),
    # A note on what cut it short, if it was a live call.
    Column("interruption", Text),
    Index("ix_recordings_model", "collection", "model"),
    Index("ix_recordings_stored", "collection", "stored_s"),
)

channels = Table(
    "channels",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("recording", _Name, nullable=False),
    Column("channel", _Name),
    Column("duration_s", Double, nullable=False),
    Column("languages", JSON, nullable=False),
    Column("language_scores", JSON, nullable=False),
    Column("head", LargeBinary, nullable=False),
    Column("posting_keys", LargeBinary, nullable=False),
    Column("phones", LargeBinary),
    # The languages over time, from the audio or as they were stated.
    Column("timeline", LargeBinary),
    # The terms backend and the model part that scored it; and what wrote its words, if known.
    Column("backend", _Name, nullable=False, server_default=""),
    Column("part", _Name, nullable=False, server_default=""),
    Column("recognizer", Text),
    # The start and end of any speech that it wrote no words for.
    Column("wordless", JSON(none_as_null=True)),
    # The ids of the model's taught parts when it was recognized, with spaces between.
    Column("taught_parts", Text),
    Index("ix_channels_recording", "collection", "recording"),
    Index("ix_channels_backend", "collection", "backend", "part"),
)

blocks = Table(
    "blocks",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("channel", BigInteger, primary_key=True, autoincrement=False),
    Column("block", Integer, primary_key=True, autoincrement=False),
    # Its channel's `input_code`.
    Column("kind", Integer, nullable=False),
    Column("transcript", LargeBinary, nullable=False),
    Column("gate", LargeBinary, nullable=False),
    Column("sounds", LargeBinary),
    Column("lattice", LargeBinary, nullable=False),
    Column("taught", LargeBinary),
)
"""Half a minute of a channel each, so that a hit in a long recording costs no more to check."""

postings = Table(
    "postings",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("shard", Integer, primary_key=True, autoincrement=False),
    Column("key", LargeBinary, primary_key=True),
    Column("rank", Integer, primary_key=True, autoincrement=False),
    Column("channel", BigInteger, primary_key=True, autoincrement=False),
    Column("hits", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)
"""A key's occurrences in one channel, those with the best hit first. See `posting_layout`.

A shard is a run of channel ids. New rows all fall in the last one, whose pages are in memory, so
indexing does not slow down as the collection grows.
"""

vocabulary = Table(
    "vocabulary",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("key", LargeBinary, primary_key=True),
    Column("word", LargeBinary, primary_key=True),
    sqlite_with_rowid=False,
)
"""Each word that has postings, under each of its `lookup_keys`. Both are in UTF-8."""

tags = Table(
    "tags",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("channel", BigInteger, primary_key=True, autoincrement=False),
    Column("key", _Name, primary_key=True),
    Column("value", _Name, primary_key=True),
    # For ranges. See `archive.tags.Magnitude`.
    Column("number", Double),
    Column("utc_offset_s", Integer),
    Column("digits", _Name),
    Column("kind", Integer),
    Index("ix_tags_number", "collection", "key", "kind", "number", "utc_offset_s", "channel"),
    Index("ix_tags_value", "collection", "key", "value", "channel"),
    sqlite_with_rowid=False,
)
"""What a search can filter on: a channel's languages, and on a first channel the metadata."""

later_channels = Table(
    "later_channels",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("channel", BigInteger, primary_key=True, autoincrement=False),
    Column("first", BigInteger, nullable=False),
    Index("ix_later_channels_first", "collection", "first", "channel"),
    sqlite_with_rowid=False,
)
"""Each channel that is not its recording's first, with the id of the one that is."""

audio = Table(
    "audio",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("recording", _Name, primary_key=True),
    Column("start", Integer, primary_key=True, autoincrement=False),
    # These two are of the whole copy.
    Column("size", Integer, nullable=False),
    Column("digest", String(32), nullable=False),
    Column("data", LargeBinary, nullable=False),
)
"""The copy that `keep_audio` stores, a part in each row from the byte `start` on."""

rules = Table(
    "rules",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("name", _Name, primary_key=True),
    Column("query", Text, nullable=False),
    Column("min_probability", Double, nullable=False),
    Column("forms", Boolean, nullable=False),
    Column("quotes", Boolean, nullable=False),
)

rule_results = Table(
    "rule_results",
    metadata,
    Column("collection", Integer, primary_key=True, autoincrement=False),
    Column("recording", _Name, primary_key=True),
    Column("rule", _Name, primary_key=True),
    # Null if the rule's query was refused there, as one past a limit is.
    Column("probability", Double),
    Index("ix_rule_results_rule", "collection", "rule", "probability"),
    sqlite_with_rowid=False,
)
"""A recording lacks a rule's row only until a job has applied that rule to it."""

events = Table(
    "events",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("type", String(16), nullable=False),
    Column("time_s", Double, nullable=False),
    Column("collection", _Name, nullable=False),
    Column("recording", _Name),
    Column("details", JSON, nullable=False),
    # All of an event's speech, apart, so that it can be erased.
    Column("quotes", JSON(none_as_null=True)),
    Index("ix_events_type", "type", "id"),
    Index("ix_events_collection", "collection", "id"),
    Index("ix_events_recording", "collection", "recording"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", _Name, primary_key=True),
    # Its place in the queue. For a push, that is its event's id.
    Column("number", BigInteger, nullable=False),
    Column("collection", _Name, nullable=False),
    # Empty, unless its kind is `store`.
    Column("recording", _Name, nullable=False),
    # Of the request, for as long as sending it again would change nothing.
    Column("digest", String(32)),
    Column("size", BigInteger, nullable=False),
    Column("state", String(16), nullable=False),
    Column("progress", Double, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("lease", String(32)),
    # In JSON: the result without its metadata, the failure, or why it was postponed.
    Column("outcome", Text),
    Column("created_s", Double, nullable=False),
    Column("ended_s", Double),
    # When a postponed job may start, a running one's lease runs out, or an ended one is forgotten.
    Column("due_s", Double, index=True),
    # While it is open: what a filter can tell of its recording.
    Column("metadata", JSON(none_as_null=True)),
    Column("kind", String(16), nullable=False, server_default="store"),
    # Whether its request asks for redaction. Its collection may ask too.
    Column("redacts", Boolean),
    Index("ix_jobs_state", "state", "number"),
    Index("ix_jobs_recording", "collection", "recording"),
)

job_requests = Table(
    "job_requests",
    metadata,
    Column("job", _Name, primary_key=True),
    Column("start", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)
"""An open job's request, in parts."""


def queue(dialect: str) -> Table:
    """Huey's messages, as it lays them out. It needs no other table, and backups leave this out."""
    name = "task" if dialect == "sqlite" else "huey_task"
    return Table(
        name,
        MetaData(),
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("queue", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
        priority := Column("priority", Double, nullable=False),
        Index(f"{name}_queue_priority_id", "queue", priority.desc(), "id"),
    )


def create(connection: Connection) -> None:
    """Make an empty database's tables, at the latest revision."""
    metadata.create_all(connection, checkfirst=False)
    queue(connection.dialect.name).create(connection)
    version.create(connection, checkfirst=True)
    connection.execute(version.insert().values(version_num=REVISION))
    names = "references", "channels", "jobs", "events", "pushed"
    connection.execute(counters.insert().values([(name, 0) for name in names]))
