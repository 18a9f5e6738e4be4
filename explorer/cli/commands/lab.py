"""`iree-explorer lab`."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from iree_explorer.cli.jupyter import app_command, lab_command, place_notebook
from iree_explorer.cli.options import PASS_THROUGH


@click.command(context_settings=PASS_THROUGH)
@click.option(
    "--folder",
    default=".",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where your copy of the notebook is kept.  [default: here]",
)
@click.option("--examples", is_flag=True, help="Copy the example notebooks there too.")
@click.option("--app", is_flag=True, help="Serve the page alone, through Voila.")
@click.argument("arguments", nargs=-1, metavar="[JUPYTERLAB OR VOILA OPTION]...")
def lab(folder: Path, examples: bool, app: bool, arguments: Sequence[str]) -> None:
    """Open the explorer in JupyterLab. An existing notebook is never overwritten."""
    if app:
        command = app_command(arguments)
    else:
        command = lab_command(place_notebook(folder, examples), arguments)
    if os.name == "nt":  # its exec starts a second process and leaves the console to both
        signal.signal(signal.SIGINT, lambda *_: None)  # Jupyter answers Ctrl-C itself
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
