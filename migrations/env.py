"""Alembic's entry point. The service passes its connection; `alembic` by hand uses the settings."""

from alembic import context
from sqlalchemy import Connection

from phonotact.settings import Settings
from phonotact.store.database import Database
from phonotact.store.schema import metadata


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=metadata, render_as_batch=True)
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with Database(Settings().database_url.get_secret_value()).write() as own:
        run(own)
