"""PostgreSQL for tests: a fresh database on a running server, or a whole server of one's own."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import create_engine, make_url


@contextmanager
def postgres_database(server_url, encoding=None):
    url, name = make_url(server_url), f"test_{uuid.uuid4().hex}"
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        options = f"ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0" if encoding else ""
        connection.exec_driver_sql(f"CREATE DATABASE {name} {options}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


class OwnPostgres:
    """Debian's server, on a socket in a temporary folder. It may be a read replica of another."""

    def __init__(self, primary=None):
        self._primary = primary

    def __enter__(self):
        self.folder = tempfile.mkdtemp()
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        if self._primary:
            self._run("pg_basebackup", "-U", "postgres", "-RNcfast", "-h", self._primary.folder)
        else:
            self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.url = f"postgresql://postgres@/postgres?host={self.folder}"
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-k {self.folder} -c listen_addresses="
        self._run("pg_ctl", "-l", f"{self.folder}/log", "-o", options, "-w", "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def _run(self, name, *arguments):
        program = max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        command = [program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)
