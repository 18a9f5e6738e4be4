"""JupyterLab and Voila in Chromium, started the way that a user starts them."""

import contextlib
import os
import socket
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
DRAWN = ".ix-explorer .js-plotly-plot .js-line"
expect.set_options(timeout=40_000)


@contextlib.contextmanager
def browser_page(chromium, width=1366, height=900):
    """The page's `outside` lists requests for other hosts, which are blocked."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(
            viewport={"width": width, "height": height},
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.set_default_timeout(60_000)
        page.outside = []

        def block(route):
            page.outside.append(route.request.url)
            route.abort()

        page.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), block)
        yield page
        browser.close()


@contextlib.contextmanager
def serving(folder, command, **variables):
    """A Jupyter server on a free port. Gives its address and its process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    private = ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR")
    environment = os.environ | {f"JUPYTER_{name}": str(folder / ".jupyter") for name in private}
    environment |= {"IREE_EXPLORER_CACHE": str(folder / ".cache"), "JUPYTER_TOKEN": "test"}
    command = [*command, "--no-browser", "--ip=127.0.0.1", f"--port={port}"]
    with (folder / ".log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder, env=environment | variables, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + 120
        while "is running at" not in (said := (folder / ".log").read_text()):
            assert server.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", server.pid
    finally:
        server.terminate()
        server.wait(30)


def lab(folder, *options):
    command = [sys.executable, "-m", "iree_explorer", "lab", *options]
    return serving(folder, [*command, "--LabApp.expose_app_in_browser=True"])


def app(folder, *options):
    return serving(folder, [sys.executable, "-m", "iree_explorer", "lab", "--app", *options])


def open_notebook(page, address, path=""):
    page.goto(f"{address}/{path}?token=test")
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.locator(".jp-CodeCell .cm-content").first.click()


def run_first_cell(page):
    page.keyboard.press("Control+Enter")
    page.wait_for_selector(DRAWN, state="attached")


def open_app(page, address, path=""):
    page.goto(f"{address}/{path}?token=test", wait_until="commit")
    page.wait_for_selector(DRAWN, state="attached")


def command(page, name, **arguments):
    script = "([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => null)"
    page.evaluate(script, [name, arguments])


def control(page, label):
    found = page.locator(".ix-explorer").get_by_label(label, exact=True)
    return found.and_(page.locator("input:visible, select:visible, textarea:visible"))


def enter(page, label, text):
    control(page, label).fill(text)
    control(page, label).press("Enter")


def open_tab(page, title):
    page.locator(".ix-explorer").get_by_role("tab", name=title, exact=True).click()


def press(page, name):
    page.locator(".ix-explorer").get_by_role("button", name=name, exact=True).click()
