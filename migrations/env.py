"""Alembic's entry point. The service passes its connection; `alembic` by hand uses the settings."""

from alembic import context
from sqlalchemy import Connection

from phonotact.archive.catalogue import restore_tags
from phonotact.settings import Settings
from phonotact.store.database import Database
from phonotact.store.schema import REVISION, metadata, queue


def run(connection: Connection) -> None:
    tables = [metadata, queue(connection.dialect.name).metadata]
    context.configure(connection, target_metadata=tables, render_as_batch=True)
    context.run_migrations()
    # Tags follow from how today's code reads dates and numbers, so no one revision can derive them.
    if context.get_context().get_current_revision() == REVISION:
        restore_tags(connection)


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with Database(Settings().database_url.get_secret_value()).write() as own:
        run(own)
