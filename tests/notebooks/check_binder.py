"""What binder/ names, installed into a clean environment. `make binder` runs this."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from lab_driver import (
    browser_page,
    open_app,
    open_notebook,
    open_tab,
    press,
    run_first_cell,
    serving,
)
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
UV = ROOT / ".tools/bin/uv"


@pytest.fixture(scope="module")
def binder(tmp_path_factory):
    """The steps that repo2docker takes, on a copy of the repository."""
    home, venv = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("venv")
    listed = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    for name in listed:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, home / name, follow_symlinks=False)
    python = (home / "binder/runtime.txt").read_text().strip().removeprefix("python-")
    variables = {
        "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": str(venv),
    }
    variables["JUPYTER_CONFIG_DIR"] = str(home / ".jupyter")
    subprocess.run([UV, "venv", "--python", python, venv], check=True)
    for command in ([UV, "pip", "install", "-r", "binder/requirements.txt"], ["binder/postBuild"]):
        subprocess.run(command, cwd=home, env=os.environ | variables, check=True)
    with serving(home, [venv / "bin/jupyter-lab", "--allow-root"], **variables) as server:
        yield server


def megabytes(pid):
    """Of the server and all that it started, with shared pages counted once."""
    total, server = 0, psutil.Process(pid)
    for process in (server, *server.children(recursive=True)):
        try:
            total += process.memory_full_info().pss
        except psutil.NoSuchProcess:
            continue
    return total / 1e6


def test_it_opens_on_the_explorer_and_compiles_within_a_gigabyte(binder, chromium):
    address, pid = binder
    with browser_page(chromium) as page:
        open_notebook(page, address)
        run_first_cell(page)
        open_tab(page, "Compile & run")
        press(page, "Compile")
        peak, deadline = 0, time.monotonic() + 60
        while "The port matches" not in page.locator(".ix-explorer").inner_text():
            assert time.monotonic() < deadline
            peak = max(peak, megabytes(pid))
        print(f"peak memory: {peak:.0f} MB")
        assert 0 < peak < 1000
        assert page.outside == []


def test_it_serves_the_app(binder, chromium):
    with browser_page(chromium) as page:
        open_app(page, binder[0], "voila/render/notebooks/app.ipynb")
        expect(page.locator(".ix-decision")).to_contain_text("64x128x128")
