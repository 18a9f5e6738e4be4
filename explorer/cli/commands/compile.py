"""`iree-explorer compile`."""

from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.options import json_option, problem_command, show, timeout_option


@problem_command
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The .vmfb.")
@timeout_option
@json_option
def compile(
    problem: str, target: str, flags: list[str], output: Path | None, timeout: float, as_json: bool
) -> None:
    """Compile for the target, and show the real config, grid, registers and LDS."""
    from iree_explorer.files import write_atomically

    result = ix.compile(problem, target, flags, timeout_s=timeout)
    if output and result.ok:
        write_atomically(output, result.binary)
    show(result, as_json, result.ok)
