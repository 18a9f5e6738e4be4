"""`iree-explorer tune`."""

from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import json_option, output_option, problem_command, timeout_option
from iree_explorer.cli.outputs import save_each
from iree_explorer.tuning.results import Tuning
from iree_explorer.tuning.tune import TOP


@problem_command
@click.option("--top", default=TOP, show_default=True, help="Tiles to compile; 0 only ranks them.")
@click.option("--tile", help="Take this tile, in place of searching.")
@output_option(Tuning, "The tuning spec as .mlir, or the findings in any of diff's formats.")
@timeout_option
@json_option
def tune(
    given: Given, top: int, tile: str | None, outputs: Sequence[Path], timeout: float, as_json: bool
) -> None:
    """Find better tiles for matmuls, convolutions and attention, and write a tuning spec."""
    if not top and any(path.suffix.lower() == ".mlir" for path in outputs):
        raise ix.InputError("A spec is proved by compiling, so --top must be at least 1.")
    job = given.job(outputs)
    result = ix.tune(*job, top=top, tile=tile, timeout_s=timeout)
    save_each(result, outputs)
    job.show(result, as_json, result.ok)
