"""Where a sweep's compiles run."""

import functools
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import click

from iree_explorer.cli.options import Callback
lazy from iree_explorer.toolchain.pool import dask_executor, stop_all


def executor_options(function: Callback) -> Callback:
    """Gives `executor`, which is None for all of this machine's cores."""

    @click.option(
        "--jobs", type=click.IntRange(1, 1024), help="Compilers at once.  [default: all cores]"
    )
    @click.option("--scheduler", metavar="ADDRESS", help="Compile on this Dask cluster.")
    @functools.wraps(function)
    def command(jobs: int | None, scheduler: str | None, **options: Any) -> None:
        if jobs and scheduler:
            raise click.UsageError("Give --jobs or --scheduler, not both.")
        with ExitStack() as stack:
            chosen = dask_executor(scheduler) if scheduler else jobs and ThreadPoolExecutor(jobs)
            executor = stack.enter_context(chosen) if chosen else None
            stack.callback(stop_all)  # first, since closing an executor waits for its work
            function(executor=executor, **options)

    return command
