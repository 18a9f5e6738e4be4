"""JupyterLab in Chromium, started the way that a user starts it."""

import contextlib
import json
import os
import subprocess
import sys
import time
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
expect.set_options(timeout=60_000)


@contextlib.contextmanager
def browser_page(chromium, width=1366, height=900):
    """The page's `outside` lists requests for other hosts, which are blocked."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.outside = []

        def block(route):
            page.outside.append(route.request.url)
            route.abort()

        page.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), block)
        yield page
        browser.close()


@contextlib.contextmanager
def lab_url(folder):
    private = ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR")
    environment = os.environ | {f"JUPYTER_{name}": str(folder / ".jupyter") for name in private}
    environment |= {"IREE_EXPLORER_CACHE": str(folder / ".cache")}
    command = [sys.executable, "-m", "iree_explorer", "lab", "--no-browser", "--ip=127.0.0.1"]
    command += ["--LabApp.expose_app_in_browser=True"]
    with (folder / ".log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        info = folder / ".jupyter" / f"jpserver-{server.pid}.json"
        deadline = time.monotonic() + 60
        while "is running at" not in (said := (folder / ".log").read_text()):
            assert server.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.1)
        yield "{url}?token={token}".format_map(json.loads(info.read_text()))
    finally:
        server.terminate()
        server.wait(30)


def open_explorer(page, url):
    page.goto(url)
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".ix-explorer .scatterlayer .point").first).to_be_attached()


def command(page, name, **arguments):
    script = "([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => null)"
    page.evaluate(script, [name, arguments])


def enter(page, label, text):
    box = page.locator(".ix-explorer").get_by_label(label, exact=True).and_(page.locator("input"))
    box.fill(text)
    box.press("Enter")
