"""`iree-explorer run`."""

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import json_option, problem_command, timeout_option

device_option = click.option(
    "--device",
    metavar="DEVICE",
    help="hip, cuda, cpu or vulkan; hip://1 is the second GPU.  [default: HIP, CUDA or the CPU]",
)


@problem_command
@device_option
@timeout_option
@json_option
def run(given: Given, device: str | None, timeout: float, as_json: bool) -> None:
    """Check and time a problem on the best device present."""
    job = given.job()
    result = ix.run(*job, device=device, timeout_s=timeout)
    job.show(result, as_json, result.ok)
