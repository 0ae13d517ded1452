import gc
import os
import shutil
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from unittest import mock

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # as the command line does
gc.set_threshold(200_000, 20, 100)  # likewise

import pytest  # noqa: E402
from fastapi.testclient import TestClient  # noqa: E402
from hypothesis import settings  # noqa: E402

from phonotact.api.app import create_app  # noqa: E402
from phonotact.bundled import STARTER  # noqa: E402
from phonotact.models import folder  # noqa: E402
from phonotact.services.container import Services  # noqa: E402
from phonotact.settings import Settings  # noqa: E402
from phonotact.workers import cores  # noqa: E402
from tests.builders import language_folder, mixed_folder  # noqa: E402
from tests.commands import phonotact  # noqa: E402
from tests.databases import postgres_database  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=80, database=None)
settings.load_profile("quick")


def need(found, what):
    """Skip a test that lacks a program or the benchmark, but not in CI, which must have them."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def program(name):
    return need(shutil.which(name), name)


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No test sees the user's settings or database."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [n for n in os.environ if n.startswith("PHONOTACT_")]:
            if not name.startswith(("PHONOTACT_TEST_", "PHONOTACT_WHISPER")):
                patch.delenv(name)
        patch.setenv("PHONOTACT_DATABASE_URL", f"sqlite:///{tmp_path_factory.mktemp('db')}/a.db")
        patch.setenv("PHONOTACT_WARM_UP", "false")
        yield


@pytest.fixture(scope="session", autouse=True)
def starter_read_once():
    """Its parts never change, and a hundred services and commands would each inflate them."""
    read, kept = folder._read, cache(folder._read)
    with mock.patch.object(
        folder, "_read", lambda at, *part: (kept if at == STARTER else read)(at, *part)
    ):
        yield


@pytest.fixture(scope="session")
def shared():
    """The benchmark and the real format samples, which are not in the repository."""
    return Path(need(os.environ.get("PHONOTACT_TEST_DATA"), "PHONOTACT_TEST_DATA"))


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/100% new/test.db".replace("%", "%25")


@pytest.fixture
def postgres_url():
    given = need(os.environ.get("PHONOTACT_TEST_POSTGRES"), "PHONOTACT_TEST_POSTGRES")
    with postgres_database(given) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, monkeypatch):
    url = request.getfixturevalue(f"{request.param}_url")
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", url)
    return url


class QuickServices(Services):
    """They share the starter, and analyse its references when first asked about a language.

    That spares each new database half a second, and most tests never ask.
    """

    @property
    def models(self):
        return folder.load_once(None)

    def load(self):
        _ = self.collections, self.search, self.terms_ingest()
        self.registry.check_settings()


@contextmanager
def serving(*, starts_fully=False, **values):
    """Keywords are settings. With `starts_fully` or a model, it starts as a server does."""
    settings = Settings(**values)
    is_quick = not (starts_fully or "model" in values or settings.model)
    services = QuickServices(settings, cores()) if is_quick else None
    with TestClient(create_app(settings, services)) as client:
        yield client


@pytest.fixture(scope="session")
def starter(own_environment):
    """The starter's service. Tests that share it must leave the references as they are."""
    with serving(starts_fully=True) as client:
        yield client


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def _module_service(request, tmp_path_factory, own_environment):
    database = nullcontext(f"sqlite:///{tmp_path_factory.mktemp('shared')}/a.db")
    if request.param == "postgres":
        name = "PHONOTACT_TEST_POSTGRES"
        database = postgres_database(need(os.environ.get(name), name))
    with database as url, serving(database_url=url, run_jobs=False) as client:
        yield url, client


@pytest.fixture
def emptied(_module_service, monkeypatch):
    """On each database, one service for a whole module, which runs no jobs. `calls` is absent."""
    url, client = _module_service
    monkeypatch.setenv("PHONOTACT_DATABASE_URL", url)
    client.delete("/v1/collections/calls")
    assert client.app.state.jobs.take(1) is None
    return client


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory, own_environment):
    """Three made-up languages, two phone recognizers and an acoustic model."""
    root, languages = tmp_path_factory.mktemp("toy"), ["xa", "xb", "xc"]
    train = language_folder(root / "train", languages, 30, seed=1, vectors=True)
    dev = language_folder(root / "dev", languages, 14, seed=2, vectors=True)
    phonotact(
        "train",
        "language",
        train,
        "--dev",
        dev,
        "--out",
        root / "model",
        "--pipeline",
        "discriminant",
    )
    return root / "model"


@pytest.fixture(scope="session")
def whisper():
    from phonotact.errors import ModelError
    from phonotact.recognizers.registry import has_audio_extra
    from phonotact.recognizers.whisper.recognizer import WhisperRecognizer

    need(has_audio_extra(), "the audio extra")
    try:
        return WhisperRecognizer(Settings().whisper).embedder
    except ModelError:
        return need(None, "openai/whisper-base")


@pytest.fixture
def mixed(tmp_path):
    return mixed_folder(tmp_path / "mixed")
