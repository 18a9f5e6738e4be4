"""`iree-explorer bundle`."""

from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import FILE, problem_command, timeout_option
from iree_explorer.support.progress import progress


@problem_command
@click.option("-o", "--output", required=True, type=FILE, help="A .zip.")
@click.option(
    "--device", metavar="DEVICE", default="hip", show_default=True, help="hip, cuda, cpu or vulkan."
)
@timeout_option
def bundle(given: Given, output: Path, device: str, timeout: float) -> None:
    """Compile problems into one file that times them on a machine with only IREE's runtime."""
    job = given.job([output])
    made = ix.bundle(
        job.workload,
        output,
        job.setup,
        device=device,
        timeout_s=timeout,
        progress=lambda cases: progress(cases, len(cases)),
    )
    job.show(made, ok=made.ok)
