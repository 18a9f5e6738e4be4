"""`iree-explorer verify`."""

import os
from concurrent.futures import Executor

import click

import iree_explorer as ix
from iree_explorer.cli.inputs import Job, job_for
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
    problem: str,
    target: str,
    flags: list[str],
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
    from iree_explorer.compare.batches import Verifications, random_problems, verify_each
    from iree_explorer.support.progress import progress

    if count:
        seed = int.from_bytes(os.urandom(3)) if seed is None else seed
        job = Job(as_workload(random_problems(problem.split(), count, seed, target)), target, flags)
    else:
        job = job_for(problem, target, flags)
    ops = [entry.op for entry in job.workload]
    if len(ops) == 1 and not count:
        job.show(ix.verify(ops[0], job.target, job.flags, full=full, timeout_s=timeout), as_json)
    checks = verify_each(ops, job.target, job.flags, full, timeout, executor)
    job.show(Verifications.of(progress(checks, len(ops)), seed), as_json)
