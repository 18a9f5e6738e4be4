"""`iree-explorer explain`."""

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import json_option, problem_command
from iree_explorer.tiles.tile import FORM


@problem_command
@click.option("--tile", help=f'Check and estimate this tile beside IREE\'s: "{FORM}".')
@json_option
def explain(given: Given, tile: str | None, as_json: bool) -> None:
    """IREE's choice for a problem or a model, and why."""
    job = given.job()
    if tile is not None:
        check = ix.check_tile(*job, tile)
        job.show(check, as_json, check.legal)
    job.show(ix.predict(*job), as_json)
