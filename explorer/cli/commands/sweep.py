"""`iree-explorer sweep`."""

from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given, Job
from iree_explorer.cli.options import output_option, problem_command
from iree_explorer.predict.dispatches import as_rows
from iree_explorer.predict.rows import Schema
lazy from iree_explorer.present.files.saving import IMAGES
lazy from iree_explorer.present.plots.map_figure import check_cells

_MOST_KEPT = 50_000  # a longer sweep goes to its files a row at a time


@problem_command
@output_option(ix.Table, "A .csv, .json, .html, .png, .svg or .pdf file.")
def sweep(given: Given, outputs: Sequence[Path]) -> None:
    """Predict a problem with ranges (m=1..512), or a file of problems (- for standard input)."""
    workload, setup = given.job(outputs)
    job = Job(as_rows(workload, setup), setup)
    endings = {path.suffix.lower()[1:] for path in outputs}
    if (count := len(job.workload)) > _MOST_KEPT:
        if endings & {*IMAGES} and len(Schema.of(job.workload.entries, setup).varied) == 2:
            check_cells(count)
        if endings and endings <= {"csv", "json"}:
            ix.sweep_to_file(*job, outputs)
            click.echo(f"Wrote {count:,} rows for {setup}.")
            job.finish()
    table = ix.sweep(*job)
    for path in outputs:
        table.save(path)
    job.show(table)
