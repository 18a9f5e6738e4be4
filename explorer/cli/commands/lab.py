"""`iree-explorer lab`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from iree_explorer.cli.options import (
    PASS_THROUGH,
)


@click.command(context_settings=PASS_THROUGH)
@click.option(
    "--folder",
    default=".",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where your copy of the notebook is kept.  [default: here]",
)
@click.argument("arguments", nargs=-1, metavar="[JUPYTERLAB OPTION]...")
def lab(folder: Path, arguments: Sequence[str]) -> None:
    """Open the explorer in JupyterLab. An existing notebook is never overwritten."""
    from iree_explorer.lab import lab_command, place_notebook

    command = lab_command(place_notebook(folder), arguments)
    os.execv(command[0], command)
