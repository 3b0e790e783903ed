"""Headless Chromium. A test module imports the fixtures `browser` and `page` from here."""

import os
import shutil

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
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if not (chromium := launch(playwright)):
            if os.environ.get("SPANSCORE_NEEDS_BROWSER"):
                pytest.fail(MISSING)
            pytest.skip(MISSING)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A new tab. A script's error, or anything that the content policy blocks, fails the test."""
    faults = []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with browser.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", note)
        yield tab
    assert faults == []
