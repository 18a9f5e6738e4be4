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
PATIENCE_S = float(os.environ.get("PATIENCE_S", 120))  # long, since the cores may be busy
expect.set_options(timeout=1000 * PATIENCE_S)


@contextlib.contextmanager
def browser_page(chromium, width=1366, height=900):
    """The page's `outside` lists requests for other hosts, which are blocked."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(
            viewport={"width": width, "height": height},
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.set_default_timeout(1000 * PATIENCE_S)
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
        deadline = time.monotonic() + 240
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


def shown(page, selector):
    return page.locator(f".ix-explorer {selector}:visible")


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path().read_bytes()


def upload(page, label, name, data):
    with page.expect_file_chooser() as chooser:
        press(page, label)
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": data})


def point_at(page, x, y=None):
    """Move the mouse to a place in the open figure, given in its own units."""
    chart = shown(page, ".js-plotly-plot")
    chart.scroll_into_view_if_needed()
    script = """(chart, [x, y]) => {
      const {xaxis, yaxis} = chart._fullLayout, {left, top} = chart.getBoundingClientRect();
      return [left + xaxis._offset + xaxis.c2p(x),
              top + yaxis._offset + (y === null ? yaxis._length / 2 : yaxis.c2p(y))];
    }"""
    page.mouse.move(*chart.evaluate(script, [x, y]), steps=2)
    return shown(page, ".ix-tip")


def click_here(page):
    page.mouse.down()
    page.mouse.up()


def main_path(page):
    """Change the problem, read the sweep, click a point, download, and cancel a compile."""
    decision = shown(page, ".ix-decision")
    expect(decision).to_contain_text("64x128x128")
    control(page, "Target").select_option("mi355x")
    expect(decision).to_contain_text("MFMA_F32_16x16x32_F16")
    expect(shown(page, ".ytitle")).to_have_text("estimated µs on MI355X")
    expect(shown(page, ".legend")).to_contain_text("IREE fails")

    expect(point_at(page, 2)).to_contain_text("matmul m=2 n=8192 k=28672")
    click_here(page)
    expect(control(page, "m")).to_have_value("2")
    expect(decision).to_contain_text("VectorDistribute")
    assert download(page, "PNG").startswith(b"\x89PNG")

    open_tab(page, "Export")
    assert len(download(page, "CSV").splitlines()) == 513

    enter(page, "Problem", "matmul m=6357 n=11954 k=32 dtype=i8 epilogue=accumulate")
    expect(decision).to_contain_text("IREE stalls here")
    open_tab(page, "Compile & run")
    press(page, "Compile")
    press(page, "Cancel")
    expect(shown(page, ".ix-outcome")).to_contain_text("Compiling was cancelled.")
    assert page.outside == []
