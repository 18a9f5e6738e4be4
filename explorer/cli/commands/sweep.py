"""`iree-explorer sweep`."""

from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.inputs import check_outputs, job_for
from iree_explorer.cli.options import output_option, patch_option, problem_command, profile_option
from iree_explorer.heuristics.policy import Patch
from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.rows import Schema, workload_for
from iree_explorer.present.files.export import IMAGES, format_of
from iree_explorer.present.plots.map_figure import check_cells

_MOST_KEPT = 50_000  # a longer sweep goes to its files a row at a time


@problem_command
@profile_option
@patch_option
@output_option("A .csv, .json, .html, .png, .svg or .pdf file.")
def sweep(
    problem: str,
    target: str,
    flags: list[str],
    patches: list[Patch],
    profile: str | None,
    outputs: Sequence[Path],
) -> None:
    """Predict a problem with ranges (m=1..512), or a file of problems (- for standard input)."""
    kinds = {format_of(path) for path in outputs}
    check_outputs(problem, outputs)
    job = job_for(problem, target, flags)
    predictor = Predictor(job.target, job.flags, patches, profile)
    job = job._replace(workload=workload_for(job.workload, predictor))
    is_long = len(job.workload) > _MOST_KEPT
    if (
        is_long
        and kinds & {*IMAGES}
        and len(Schema.of(job.workload.entries, predictor).varied) == 2
    ):
        check_cells(len(job.workload))
    if is_long and kinds and kinds <= {"csv", "json"}:
        ix.sweep_to_file(job.workload, job.target, outputs, job.flags, patches, predictor.profile)
        click.echo(f"Wrote {len(job.workload):,} rows for {job.target}.")
    else:
        table = ix.sweep(job.workload.entries, job.target, job.flags, patches, predictor.profile)
        for path in outputs:
            ix.save(table, path)
        click.echo(table)
    job.finish()
