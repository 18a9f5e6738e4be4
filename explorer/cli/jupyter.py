"""Starting JupyterLab or Voila on the explorer's notebooks."""

import os
import sys
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from iree_explorer.support.files import write_atomically

NOTEBOOK = "iree-explorer.ipynb"

# JupyterLab would otherwise ask the internet for news, updates and extensions.
_OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)


# Voila's own page would fetch its icons from a CDN; this has the browser refuse.
_ONLY_HERE = {"headers": {"Content-Security-Policy": "style-src 'self' 'unsafe-inline' blob:"}}

_SHIPPED = resources.files("iree_explorer.notebooks")


def place_notebook(folder: Path, examples: bool = False) -> Path:
    """The user's own copies, each made only if there is none."""
    copies = {folder / NOTEBOOK: _SHIPPED / "explorer.ipynb"}
    if examples:
        numbered = (x for x in _SHIPPED.iterdir() if x.name[0].isdigit())
        copies |= {folder / notebook.name: notebook for notebook in numbered}
    folder.mkdir(parents=True, exist_ok=True)
    for path, shipped in copies.items():
        if not path.exists():
            write_atomically(path, shipped.read_bytes())
    return folder / NOTEBOOK


def lab_command(notebook: Path, arguments: Sequence[str]) -> list[str]:
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    return [
        *(sys.executable, "-P", "-m", "jupyterlab", str(notebook.resolve())),
        f"--LabApp.default_url=/lab/tree/{notebook.name}",
        *_OFFLINE,
        f"--LabApp.app_settings_dir={_SHIPPED}",  # its overrides.json stops the offer of news
        *as_root,
        *arguments,
    ]


def app_command(arguments: Sequence[str]) -> list[str]:
    """Voila asks for no token unless told to, and its kernel can run anything.

    It runs as root without being asked, and so doesn't know JupyterLab's option for that.
    """
    return [
        *(sys.executable, "-P", "-m", "voila", str(_SHIPPED / "app.ipynb")),
        "--Voila.auto_token=True",
        f"--Voila.tornado_settings={_ONLY_HERE}",
        # A browser that was killed can't end its kernel. One that is connected is never culled.
        "--MappingKernelManager.cull_idle_timeout=3600",
        *(x for x in arguments if x != "--allow-root"),
    ]
