"""`iree-explorer layout`."""

from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import output_option, problem_command
from iree_explorer.predict.layout import Layout
from iree_explorer.present.plots.layout_figure import FIGURES
from iree_explorer.tiles.tile import FORM


@problem_command
@click.option("--tile", help=f'Take this tile in place of IREE\'s: "{FORM}".')
@click.option("--product", default="", metavar="QK|PV", help="Which of attention's products.")
@click.option("--lds", default="", metavar="padding=16|swizzle=64x8", help="Store the tiles so.")
@click.option("--figure", type=click.Choice(FIGURES), default=FIGURES[0], help="For an image.")
@output_option(Layout, "An .html, .md, .png, .svg or .pdf file.")
def layout(
    given: Given, tile: str | None, product: str, lds: str, figure: str, outputs: Sequence[Path]
) -> None:
    """Which wave, lane and register hold each element, and the bank conflicts in LDS."""
    job = given.job(outputs)
    found = ix.layout(*job, tile=tile, product=product, lds=lds)
    for path in outputs:
        ix.save(found, path, figure=figure)
    job.show(found)
