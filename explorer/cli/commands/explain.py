"""`iree-explorer explain`."""

import click

import iree_explorer as ix
from iree_explorer.cli.options import (
    json_option,
    patch_option,
    problem_command,
    profile_option,
    show,
)
from iree_explorer.heuristics.policy import Patch
from iree_explorer.tiles.tile import FORM


@problem_command
@patch_option
@click.option("--tile", help=f'Check and estimate this tile beside IREE\'s: "{FORM}".')
@profile_option
@json_option
def explain(
    problem: str,
    target: str,
    flags: list[str],
    patches: list[Patch],
    tile: str | None,
    profile: str | None,
    as_json: bool,
) -> None:
    """IREE's choice for a problem, and why. Compiles nothing."""
    if tile is None:
        show(ix.predict(problem, target, flags, patches, profile=profile), as_json)
    else:
        from iree_explorer.tuning.editor import check_tile

        check = check_tile(problem, target, tile, flags, patches, profile=profile)
        show(check, as_json, check.legal)
