"""What models derive from the references: vectors, sums and clusters.

All of it can be made again. Each row says what it was made from, so a stale one is never used.
"""

import io
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from sqlalchemy import Connection, select

from phonotact.arrays import FloatArray
from phonotact.language.clusters import Clusters
from phonotact.language.derived import Derived
from phonotact.store.database import upsert
from phonotact.store.schema import clusters, reference_sums, reference_vectors, references


def load_vectors(connection: Connection, model: str, after: int) -> dict[tuple[str, int], Derived]:
    """By the reference's id and revision, for the references that changed since a revision."""
    table = reference_vectors
    query = select(table).where(table.c.model == model)
    if after >= 0:
        changed = select(references.c.id).where(references.c.revision > after)
        query = query.where(table.c.id.in_(changed))
    return {
        (row.id, row.revision): Derived(
            speech_s=row.speech,
            outputs=_matrix(row.outputs, row.chunks),
            flag=row.flag,
            signature=row.signature,
            seems=row.seems,
        )
        for row in connection.execute(query)
    }


def save_vectors(
    connection: Connection, model: str, found: Iterable[tuple[str, int, Derived]]
) -> None:
    """Each comes with its reference's id and revision."""
    rows = [
        {
            "id": id_,
            "model": model,
            "revision": revision,
            "speech": derived.speech_s,
            "chunks": len(derived.outputs),
            "flag": derived.flag,
            "signature": derived.signature,
            "outputs": derived.outputs.astype("<f4").tobytes(),
            "seems": derived.seems,
        }
        for id_, revision, derived in found
    ]
    upsert(connection, reference_vectors, rows)


def load_sums(
    connection: Connection, model: str, language: str, members: int
) -> dict[str, FloatArray] | None:
    """The language's sums, if they are those of the references with this digest."""
    key = {"model": model, "language": language, "members": members}
    if (data := connection.scalar(select(reference_sums.c.arrays).filter_by(**key))) is None:
        return None
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)


def save_sums(
    connection: Connection, model: str, language: str, members: int, sums: Mapping[str, FloatArray]
) -> None:
    np.savez(data := io.BytesIO(), allow_pickle=False, **sums)
    row = {"model": model, "language": language, "members": members, "arrays": data.getvalue()}
    upsert(connection, reference_sums, [row])


def forget(connection: Connection, ids: Collection[str]) -> None:
    """Before references are replaced or deleted: drop what any model derived from them."""
    connection.execute(reference_vectors.delete().where(reference_vectors.c.id.in_(ids)))
    languages = select(references.c.language).where(references.c.id.in_(ids))
    languages = languages.where(references.c.model == "")
    connection.execute(reference_sums.delete().where(reference_sums.c.language.in_(languages)))


def _matrix(data: bytes, n_rows: int) -> FloatArray:
    return np.frombuffer(data, "<f4").reshape(n_rows, -1 if n_rows else 0)


def load_clusters(connection: Connection, model: str) -> dict[tuple[str, str, int], Clusters]:
    """By pipeline, language and the digest of their members."""
    return {
        (row.pipeline, row.language, row.members): Clusters(
            np.frombuffer(row.centroids, "<f4").reshape(len(row.sizes), -1), np.array(row.sizes)
        )
        for row in connection.execute(select(clusters).where(clusters.c.model == model))
    }


def save_clusters(
    connection: Connection,
    model: str,
    pipeline: str,
    language: str,
    members: int,
    found: Clusters | None,
) -> None:
    """None removes the language's clusters."""
    key = {"model": model, "pipeline": pipeline, "language": language}
    if found is None:
        connection.execute(clusters.delete().filter_by(**key))
        return
    content = {"centroids": found.centroids.astype("<f4").tobytes(), "sizes": found.sizes.tolist()}
    upsert(connection, clusters, [key | {"members": members} | content])
