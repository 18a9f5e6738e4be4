"""`iree-explorer verify`."""

import os
from concurrent.futures import Executor
from copy import replace

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given, Job
from iree_explorer.cli.options import json_option, problem_command, timeout_option
from iree_explorer.cli.spreading import executor_options
from iree_explorer.inputs.sources import as_workload


@problem_command
@click.option("--full", is_flag=True, help="Build the kernels, to compare grids and resources.")
@click.option("--random", "count", type=click.IntRange(1, 10**6), help="Draw this many problems.")
@click.option("--seed", type=int, help="For --random.  [default: fresh]")
@executor_options
@timeout_option
@json_option
def verify(
    given: Given,
    full: bool,
    count: int | None,
    seed: int | None,
    executor: Executor | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Compare the port with the installed compiler, on a problem, ranges or a file.

    With --random, PROBLEM lists the ops to draw from (default: all).
    """
    from iree_explorer.compare.batches import random_problems

    if count:
        seed = int.from_bytes(os.urandom(3)) if seed is None else seed
        [setup, *_] = ix.Setup.on_each(given.targets or None, given.flags, **given.settings)
        families = " ".join(given.words).split()
        job = Job(as_workload(random_problems(families, count, seed, setup.target.name)), setup)
    else:
        job, seed = given.job(), None
    if len(job.workload) == 1 and not count:
        check = ix.verify(job.workload.entries[0].op, job.setup, full=full, timeout_s=timeout)
        job.show(check, as_json, check.ok)
    checks = ix.verify_all(*job, full=full, executor=executor, timeout_s=timeout)
    job.show(replace(checks, seed=seed), as_json, checks.ok)
