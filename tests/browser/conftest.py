"""One Chromium and one service for all of these tests: behind the gateway's prefix, with keys."""

import os

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.test_audio import encode, samples
from tests.commands import running
from tests.conftest import program
from tests.system.conftest import KEY, gateway

READ_KEY = "a-key-that-reads"
TIMEOUT_MS = 60_000
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="package")
def site(tmp_path_factory, own_environment, whisper):
    """The address of the page. `PHONOTACT_TEST_PAGE_DATABASE` may name an empty database for it."""
    folder = tmp_path_factory.mktemp("site")
    settings = {"api_keys": KEY, "read_api_keys": READ_KEY, "root_path": "/phonotact"}
    database_url = os.environ.get("PHONOTACT_TEST_PAGE_DATABASE", f"sqlite:///{folder}/a.db")
    with (
        running(database_url=database_url, **settings) as server,
        gateway(folder, [server.port] * 2) as url,
    ):
        yield url


@pytest.fixture(scope="package")
def api(site):
    headers = {"Authorization": f"Bearer {KEY}"}
    with httpx2.Client(base_url=f"{site}v1/", headers=headers, timeout=90) as client:
        yield client


@pytest.fixture(scope="package")
def window(tmp_path_factory, site):
    """A browser's window, whose microphone hears the Spanish example. A new one costs a second."""
    voice = tmp_path_factory.mktemp("microphone") / "voice.wav"
    voice.write_bytes(encode([samples("spanish.mp3")]))
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={voice}",
    ]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program("chromium"), args=QUIET + microphone
        )
        context = chromium.new_context(base_url=site, viewport={"width": 1280, "height": 900})
        context.set_default_timeout(TIMEOUT_MS)
        context.new_page()  # or the window would close with each test's tab
        yield context
        chromium.close()


@pytest.fixture
def keyless_page(window, site):
    """A new tab. The test fails if a script throws, or anything is asked of another site."""
    page = window.new_page()
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("websocket", lambda socket: requested.append(socket.url.replace("ws", "http", 1)))
    page.on("pageerror", lambda error: errors.append(error.stack))
    yield page
    page.close()
    assert errors == []
    assert [url for url in requested if not url.startswith((site, "blob:", "data:"))] == []


@pytest.fixture
def page(keyless_page):
    keyless_page.add_init_script(f"sessionStorage.setItem('phonotact-key', '{KEY}')")
    return keyless_page


@pytest.fixture
def _no_collections_left(api):
    yield
    for collection in api.get("collections").json()["items"]:
        api.delete(f"collections/{collection['name']}")


@pytest.fixture
def added_references(api):
    """A function that lists the language of each, by its id. They go when the test ends."""

    def listed():
        items = api.get("references", params={"only": "added"}).json()["items"]
        return {item["id"]: item["language"] for item in items}

    yield listed
    for id_ in listed():
        api.delete(f"references/{id_}")
