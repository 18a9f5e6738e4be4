"""`iree-explorer compile`."""

from concurrent.futures import Executor
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import FILE, json_option, problem_command, timeout_option
from iree_explorer.cli.spreading import executor_options
from iree_explorer.support.files import ending_of


@problem_command
@click.option(
    "-o",
    "--output",
    type=FILE,
    help="One problem's .vmfb, or a .csv or .json of every kernel's figures.",
)
@click.option("--config-only", is_flag=True, help="Stop once the configs are chosen.")
@executor_options
@timeout_option
@json_option
def compile(
    given: Given,
    output: Path | None,
    config_only: bool,
    executor: Executor | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Compile a problem, ranges or a file, and show the real configs, registers and LDS."""
    ending = ending_of(output, ("vmfb", "csv", "json")) if output else None
    job = given.job([output] if output else [])
    if ending == "vmfb" and (config_only or len(job.workload) > 1):
        raise ix.InputError("A .vmfb is of one problem, compiled without --config-only.")
    if len(job.workload) > 1 or ending in ("csv", "json"):
        table = ix.compile_all(*job, config_only=config_only, executor=executor, timeout_s=timeout)
        if output:
            table.save(output)
        job.show(table, as_json, table.ok)
    result = ix.compile(
        job.workload.entries[0].op, job.setup, config_only=config_only, timeout_s=timeout
    )
    if output and result.ok:
        result.save(output)
    job.show(result, as_json, result.ok)
