"""Real headless Chromium, with the network off."""

import contextlib
import os
import shutil

import pytest

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("chromium is not installed")
    flags = [*_FLAGS, "--no-sandbox"] if os.geteuid() == 0 else _FLAGS
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@contextlib.contextmanager
def tab(browser, **options):
    """A page, and a list that collects its errors and whatever it asks of the network."""
    with browser.new_context(offline=True, viewport={"width": 1360, "height": 800}, **options) as context:
        context.set_default_timeout(90_000)
        page, troubles = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or troubles.append(sent.url))
        yield page, troubles
