"""Headless Chromium. A conftest imports the fixtures `window`, `tab` and `screen` from here."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
MISSING = f"No browser was found. Put one of these on PATH: {', '.join(NAMES)}."
# The browser talks to the test's server and to nothing else.
FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    # Saves a third of a page load's CPU time. It replaces Playwright's list, hence the last five.
    "--disable-features=RenderDocument,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "SpareRendererForSitePerProcess,InitialWebUI,"
    "PaintHolding,HttpsUpgrades,Translate,MediaRouter,OptimizationHints",
]


def launch(playwright):
    path = next(filter(None, map(shutil.which, NAMES)), None)
    return path and playwright.chromium.launch(executable_path=path, args=FLAGS)


def report_skips(terminal):
    """pytest gives the reasons for skips only if asked."""
    if skipped := sum(MISSING in str(it.longrepr) for it in terminal.stats.get("skipped", ())):
        terminal.write_sep("=", f"{skipped} browser tests did not run", yellow=True, bold=True)
        terminal.write_line(MISSING)


# Playwright holds the thread's event loop while it runs, so it ends with the module.
@pytest.fixture(scope="module")
def window():
    """One for a module's tests, since a new one costs more than most of them do."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if not (chromium := launch(playwright)):
            if os.environ.get("SPANSCORE_NEEDS_BROWSER"):
                pytest.fail(MISSING)
            pytest.skip(MISSING)
        page = chromium.new_page()
        page.set_default_timeout(60_000)
        yield page
        chromium.close()


@pytest.fixture
def tab(window):
    """A blank tab. A script's error, or anything that the content policy blocks, fails the test."""
    faults = []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    listeners = {"pageerror": lambda error: faults.append(str(error)), "console": note}
    for event, listener in listeners.items():
        window.on(event, listener)
    window.set_viewport_size({"width": 1280, "height": 720})
    yield window
    window.evaluate(
        "location.protocol === 'http:' && (localStorage.clear(), sessionStorage.clear())"
    )
    window.context.clear_cookies()
    window.goto("about:blank")
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(params=[(1280, 720), (390, 740)], ids=["laptop", "phone"])
def screen(tab, request):
    """A tab whose pages must fit its width, and fetch from no other host."""
    width, height = request.param
    tab.set_viewport_size({"width": width, "height": height})
    hosts = set()

    def note(asked):
        hosts.add(urlsplit(asked.url).netloc)

    tab.on("request", note)
    yield tab
    tab.remove_listener("request", note)
    assert len(hosts) == 1
