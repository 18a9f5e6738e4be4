"""`iree-explorer bundle`."""

from pathlib import Path

import click

from iree_explorer.cli.inputs import check_outputs, job_for
from iree_explorer.cli.options import problem_command, timeout_option
from iree_explorer.runtime.devices import KINDS
from iree_explorer.support.progress import progress


@problem_command
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .zip."
)
@click.option("--device", type=click.Choice(list(KINDS)), default="hip", show_default=True)
@timeout_option
def bundle(
    problem: str, target: str, flags: list[str], output: Path, device: str, timeout: float
) -> None:
    """Compile problems into one file that times them on a machine with only IREE's runtime."""
    from iree_explorer.studies import bundle

    check_outputs(problem, [output])
    job = job_for(problem, target, flags)
    made = bundle.bundle(
        job.workload,
        output,
        job.target,
        job.flags,
        device=device,
        timeout_s=timeout,
        progress=lambda cases: progress(cases, len(cases)),
    )
    click.echo(made)
    job.finish(made.ok)
