"""Starting JupyterLab on the explorer's notebook."""

import os
import sys
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from iree_explorer.files import write_atomically

NOTEBOOK = "iree-explorer.ipynb"

# JupyterLab would otherwise ask the internet for news, updates and extensions.
_OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)


def place_notebook(folder: Path) -> Path:
    """The user's own copy, made only if there is none."""
    path = folder / NOTEBOOK
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        shipped = resources.files("iree_explorer.notebooks") / "explorer.ipynb"
        write_atomically(path, shipped.read_bytes())
    return path


def lab_command(notebook: Path, arguments: Sequence[str]) -> list[str]:
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    return [
        *(sys.executable, "-P", "-m", "jupyterlab", str(notebook.resolve())),
        f"--LabApp.default_url=/lab/tree/{notebook.name}",
        *_OFFLINE,
        *as_root,
        *arguments,
    ]
