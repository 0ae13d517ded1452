import pytest

from tests.conftest import serving


@pytest.fixture(scope="package")
def _service(tmp_path_factory, own_environment, whisper):
    url = f"sqlite:///{tmp_path_factory.mktemp('live')}/a.db"
    with serving(database_url=url, run_jobs=False, live_channels=3) as client:
        yield client


@pytest.fixture
def client(_service):
    """One service for all these tests. It takes three channels, and `calls` is absent."""
    _service.delete("/v1/collections/calls")
    return _service
