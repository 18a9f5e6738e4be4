"""`iree-explorer compile`."""

from concurrent.futures import Executor
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.inputs import check_outputs, job_for
from iree_explorer.cli.options import json_option, problem_command, timeout_option
from iree_explorer.cli.spreading import executor_options


@problem_command
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="One problem's .vmfb, or a .csv or .json of every kernel's figures.",
)
@click.option("--config-only", is_flag=True, help="Stop once the configs are chosen.")
@executor_options
@timeout_option
@json_option
def compile(
    problem: str,
    target: str,
    flags: list[str],
    output: Path | None,
    config_only: bool,
    executor: Executor | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Compile a problem, ranges or a file, and show the real configs, registers and LDS."""
    from iree_explorer.compare.compiled_table import check_ending
    from iree_explorer.support.files import write_atomically

    check_outputs(problem, [output] if output else [])
    job = job_for(problem, target, flags)
    entries = job.workload.entries
    if len(entries) > 1 or (output and output.suffix.lower() in (".csv", ".json")):
        if output:
            check_ending(output)
        table = ix.compile_all(
            entries,
            job.target,
            job.flags,
            config_only=config_only,
            executor=executor,
            timeout_s=timeout,
        )
        if output:
            table.save(output)
        job.show(table, as_json)
    if output and config_only:
        raise ix.InputError("--config-only builds no binary to write.")
    result = ix.compile(
        entries[0].op, job.target, job.flags, config_only=config_only, timeout_s=timeout
    )
    if output and result.ok:
        write_atomically(output, result.binary)
    job.show(result, as_json)
