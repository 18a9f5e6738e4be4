"""`iree-explorer tune`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.inputs import check_outputs, job_for
from iree_explorer.cli.options import (
    json_option,
    output_option,
    print_result,
    problem_command,
    profile_option,
    timeout_option,
)
from iree_explorer.present.files.export import format_of
from iree_explorer.present.files.saving import FORMATS
from iree_explorer.tuning.tune import TOP


@problem_command
@click.option("--top", default=TOP, show_default=True, help="Tiles to compile; 0 only ranks them.")
@click.option("--tile", help="Take this tile, in place of searching.")
@output_option("The tuning spec as .mlir, or the findings in any of diff's formats.")
@profile_option
@timeout_option
@json_option
def tune(
    problem: str,
    target: str,
    flags: list[str],
    top: int,
    tile: str | None,
    outputs: Sequence[Path],
    profile: str | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Find better tiles for matmuls, convolutions and attention, and write a tuning spec."""
    kinds = [format_of(path, ("mlir", *FORMATS)) for path in outputs]
    if "mlir" in kinds and not top:
        raise ix.InputError("A spec is proved by compiling, so --top must be at least 1.")
    check_outputs(problem, outputs)
    job = job_for(problem, target, flags)
    problems = replace(job.workload, bad_rows=(), notes=())
    result = ix.tune(
        problems, job.target, job.flags, top=top, tile=tile, profile=profile, timeout_s=timeout
    )
    print_result(result, as_json)
    for path, kind in zip(outputs, kinds):
        if kind != "mlir" or (result.spec and result.ok):
            result.save(path)
        else:
            click.echo(f"{path} was not written.", err=True)
    job.finish(result.ok)
