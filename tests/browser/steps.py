"""What the browser tests do to a page, and what they ask of every view."""

import os
import re
from contextlib import contextmanager, suppress

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error

MARKUP = "<img src=x onerror=boom()>"

_CUT_OFF = """() => [...document.querySelectorAll("body *:not(.track *, option)")]
  .filter((node) => node.checkVisibility({ opacityProperty: true }))
  .filter((node) => {
    const { left, right } = node.getBoundingClientRect();
    const scrolls = getComputedStyle(node).overflowX === "auto";
    return left < 0 || right > innerWidth || (scrolls && node.scrollWidth > node.clientWidth);
  })
  .map((node) => node.outerHTML.slice(0, 100))"""
_SERIOUS_FAULTS = """async (rules) => {
  const only = rules && { runOnly: rules };
  const { violations } = await axe.run({ resultTypes: ["violations"], ...only });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""
_RULES_OF_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
"""Those of axe's rules that a change of width or colours can break."""
_JARGON = re.compile(r"`|\b(?:charset|expansion|undefined|null|false|NaN)\b")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def choose(page, picker, *files, besides=False):
    """Each file is a name and its content. They replace the earlier ones, or come `besides`."""
    chosen = [
        {
            "name": name,
            "mimeType": "application/octet-stream",
            "buffer": data.encode() if isinstance(data, str) else data,
        }
        for name, data in files
    ]
    page.locator(f"#{picker}-picker {'.add' if besides else '.drop'} input").set_input_files(chosen)


def analyse(page, terms, *files):
    page.get_by_label("Terms to find").fill(terms)
    choose(page, "recording", *files)


def downloaded(page, button):
    """The name and the text of the file that the button gives."""
    with page.expect_download() as download:
        press(page, button)
    return download.value.suggested_filename, download.value.path().read_text("utf-8-sig")


def rows(page, label):
    return page.get_by_role("list", name=label, exact=True).locator("> li")


def played_from(page, action):
    """The second from which `action` makes the audio play."""
    page.evaluate("""() => {
      window.playedFrom = null;
      const { play } = HTMLMediaElement.prototype;
      HTMLMediaElement.prototype.play = function () {
        HTMLMediaElement.prototype.play = play;
        const from = this.currentTime;
        return play.call(this).then(() => (window.playedFrom = { from }));
      };
    }""")
    action()
    return page.wait_for_function("() => window.playedFrom").json_value()["from"]


@contextmanager
def held(page, pattern):
    """The next request that matches is answered only after the block.

    It gives a function that waits until that request has been made.
    """
    routes = []
    page.route(pattern, lambda route: routes.append(route), times=1)

    def wait():
        for _ in range(3000):
            if routes:
                return
            page.wait_for_timeout(20)
        raise AssertionError(f"nothing asked for {pattern}")

    yield wait
    wait()
    with suppress(Error):  # the page may have given it up
        routes[0].fulfill(response=routes[0].fetch())
    page.wait_for_timeout(200)  # for the page to do harm with it, if it would


def watch_microphones(page):
    """A function that says, for each time that the microphone was opened, whether it is on."""
    page.evaluate("""() => {
      window.streams = [];
      const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
      navigator.mediaDevices.getUserMedia = async (wanted) => {
        streams.push(await open(wanted));
        return streams.at(-1);
      };
    }""")
    return lambda: page.evaluate("streams.map((stream) => stream.active)")


def fail_once(page, pattern):
    """As a gateway does when no replica answers."""
    page.route(pattern, lambda route: route.fulfill(status=502, body="<h1>Bad</h1>"), times=1)


def check_view(page, name):
    """It is in plain words, fits a phone, and has no serious fault for axe, light or dark."""
    assert not _JARGON.findall(page.locator("body").inner_text())
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    size = page.viewport_size
    for width, scheme, rules in ((size["width"], "light", None), (390, "dark", _RULES_OF_LOOKS)):
        page.set_viewport_size({**size, "width": width})
        if folder := os.environ.get("PHONOTACT_TEST_SCREENSHOTS"):
            _save_both_schemes(page, f"{folder}/{name}-{width}")
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(_CUT_OFF) == []
        assert page.evaluate(_SERIOUS_FAULTS, rules) == []
    page.set_viewport_size(size)
    page.emulate_media(color_scheme="light")


def _save_both_schemes(page, stem):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=f"{stem}-{scheme}.png", full_page=True)
