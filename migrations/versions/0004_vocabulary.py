"""Each collection's vocabulary; and transcripts' postings, scored as new transcripts' are."""

import struct
from dataclasses import replace
from itertools import accumulate

import numpy as np
import sqlalchemy as sa
from alembic import op

from phonotact.archive import layout, posting_layout
from phonotact.formats.packed import pack_blocks
from phonotact.terms.model import is_transcript
from phonotact.terms.posterior_hits import transcript_hits
from phonotact.text.loops import INVENTED, in_loops
from phonotact.text.vocabulary import lookup_keys

revision = "0004"
down_revision = "0003"

TRAINED_FOR = 128
SHARD_CHANNELS = 1024
ROWS_AT_ONCE = 500


def table(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, sa.column("collection"), *map(sa.column, columns))


RECORDINGS = table("recordings", "name", "source")
CHANNELS = table("channels", "id", "recording", "head", "posting_keys")
BLOCKS = table("blocks", "channel", "block", "kind", "gate", "lattice")
POSTINGS = table("postings", "shard", "key", "rank", "channel", "hits")


def upgrade() -> None:
    vocabulary = op.create_table(
        "vocabulary",
        sa.Column("collection", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("word", sa.LargeBinary(), primary_key=True),
        sqlite_with_rowid=False,
    )
    connection, c = op.get_bind(), CHANNELS.c
    for collection in connection.scalars(sa.select(c.collection).distinct()).all():
        words, last = set[str](), -1
        page = sa.select(CHANNELS).filter_by(collection=collection).order_by(c.id)
        while channels := connection.execute(page.where(c.id > last).limit(ROWS_AT_ONCE)).all():
            for channel in channels:
                packed = rescore(connection, channel) or channel.posting_keys
                keys = posting_layout.posting_keys(channel.head, packed)
                words |= posting_layout.words_among(key for key, _ in keys)
            last = channels[-1].id
        # The empty key lists languages, and the empty language is an unknown one.
        pairs = sorted([("", ""), *((key, word) for word in words for key in lookup_keys(word))])
        rows = [
            {"collection": collection, "key": key.encode(), "word": word.encode()}
            for key, word in pairs
        ]
        connection.execute(vocabulary.insert(), rows)


def rescore(connection: sa.Connection, channel: sa.Row) -> bytes | None:
    """Post an uncalibrated transcript's words again. Gives its new `posting_keys`."""
    place = {"collection": channel.collection, "channel": channel.id}
    of_channel = sa.select(BLOCKS).filter_by(**place).order_by(BLOCKS.c.block)
    code = connection.scalar(of_channel.with_only_columns(BLOCKS.c.kind).limit(1))
    recognizer = layout.unpack_head(channel.head)[1].recognizer
    if recognizer in ("whisper", "vosk"):
        read_again(connection, channel)
    if code is None or code >= TRAINED_FOR or not is_transcript(code):
        return None
    blocks = connection.execute(of_channel).all()
    words = layout.read_lattice(channel.head, [block.lattice for block in blocks])
    spellings = [words.symbols[label] for label in words.label.tolist()]
    looping = in_loops(spellings, (words.end_s - words.start_s).tolist())
    if recognizer == "whisper" and looping.any():
        words = replace(words, posterior=np.where(looping, INVENTED, words.posterior))
        sizes = [struct.unpack_from("<I", block.lattice)[0] for block in blocks]
        packed = pack_blocks(words, list(accumulate(sizes[:-1], initial=0)))
        for block, lattice in zip(blocks, packed, strict=True):
            update = BLOCKS.update().filter_by(**place, block=block.block)
            connection.execute(update.values(lattice=lattice))

    hits, gates = transcript_hits(words), [(block.block, block.gate) for block in blocks]
    middle = (hits.start_s + hits.end_s) // (2 * layout.BLOCK_S)
    which = np.searchsorted([number for number, _ in gates], middle).clip(max=len(gates) - 1)
    hits = hits._replace(
        in_language=layout.in_language(gates, which, hits.start_s, hits.end_s),
        input_code=np.full(hits.n, code, np.uint8),
    )
    postings, labels = posting_layout.word_postings(hits, words.symbols)
    place["shard"] = channel.id // SHARD_CHANNELS
    old = posting_layout.posting_keys(channel.head, channel.posting_keys)
    if gone := [{"k": key, "r": rank} for key, rank in old if key[0]]:
        delete = POSTINGS.delete().filter_by(**place, key=sa.bindparam("k"), rank=sa.bindparam("r"))
        connection.execute(delete, gone)
    edges, ranks = postings.edges.tolist(), postings.rank.tolist()
    if rows := [
        place | {"key": key, "rank": ranks[k], "hits": postings.hits[edges[k] : edges[k + 1]]}
        for k, key in enumerate(postings.keys)
    ]:
        connection.execute(POSTINGS.insert(), rows)
    kept = np.array([(int.from_bytes(key), rank) for key, rank in old if not key[0]], np.int64)
    trigrams, trigram_ranks = kept.reshape(-1, 2).T
    keys = posting_layout.pack_posting_keys(
        labels, trigrams, np.append(postings.rank, trigram_ranks)
    )
    update = CHANNELS.update().filter_by(collection=channel.collection, id=channel.id)
    connection.execute(update.values(posting_keys=keys))
    return keys


def read_again(connection: sa.Connection, channel: sa.Row) -> None:
    """Have `phonotact index` take this JSON file as changed, since more of it is now read.

    The first half of the digest stays, which is what says that the recording is that file's.
    """
    update = RECORDINGS.update().filter_by(collection=channel.collection, name=channel.recording)
    connection.execute(update.values(source=sa.func.substr(RECORDINGS.c.source, 1, 14)))
