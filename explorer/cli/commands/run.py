"""`iree-explorer run`."""

import click

import iree_explorer as ix
from iree_explorer.cli.options import json_option, problem_command, show, timeout_option
from iree_explorer.runtime.devices import KINDS

device_option = click.option(
    "--device", type=click.Choice(list(KINDS)), help="[default: HIP, else CUDA, else the CPU]"
)


@problem_command
@device_option
@timeout_option
@json_option
def run(
    problem: str, target: str, flags: list[str], device: str | None, timeout: float, as_json: bool
) -> None:
    """Check and time a problem on the best device present."""
    result = ix.run(problem, target, flags, device=device, timeout_s=timeout)
    show(result, as_json, result.ok)
