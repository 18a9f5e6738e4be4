"""`iree-explorer sweep`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.inputs import problems_in
from iree_explorer.cli.options import (
    problem_command,
    progress,
)
from iree_explorer.ir.errors import InputError


@problem_command
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .json, .html, .png, .svg or .pdf file. May be repeated.",
)
def sweep(problem: str, target: str, flags: list[str], outputs: Sequence[Path]) -> None:
    """Predict a problem with ranges (m=1..512), or a file of problem lines."""
    from iree_explorer.report.export import format_of

    for path in outputs:
        format_of(path)
        if os.path.exists(problem) and path.exists() and path.samefile(problem):
            raise InputError(f"{path} is the input; choose another name for the output.")
    ops = problems_in(problem)
    table = ix.sweep(progress(ops, len(ops)), target, flags)
    for path in outputs:
        ix.save(table, path)
    click.echo(table)
