"""`iree-explorer explain`."""

import click

import iree_explorer as ix
from iree_explorer.cli.options import json_option, problem_command, show


@problem_command
@click.option("--tile", help='Estimate this tile: "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2".')
@json_option
def explain(problem: str, target: str, flags: list[str], tile: str | None, as_json: bool) -> None:
    """IREE's choice for a problem, and why. Compiles nothing."""
    show(ix.predict(problem, target, flags, tile=tile), as_json)
