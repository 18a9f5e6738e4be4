"""`iree-explorer verify`."""

import os

import click

from iree_explorer.cli.inputs import problems_in
from iree_explorer.cli.options import (
    json_option,
    problem_command,
    progress,
    show,
    timeout_option,
)


@problem_command
@click.option("--full", is_flag=True, help="Build the kernels, to compare grids and resources.")
@click.option("--random", "count", type=click.IntRange(1, 10**6), help="Draw this many problems.")
@click.option("--seed", type=int, help="For --random.  [default: fresh]")
@timeout_option
@json_option
def verify(
    problem: str,
    target: str,
    flags: list[str],
    full: bool,
    count: int | None,
    seed: int | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Compare the port with the installed compiler, on a problem, ranges or a file.

    With --random, PROBLEM lists the ops to draw from (default: all).
    """
    from iree_explorer.survey import Survey, random_problems, verify_each

    if count:
        seed = int.from_bytes(os.urandom(3)) if seed is None else seed
        ops = random_problems(problem.split(), count, seed, target)
    else:
        ops = problems_in(problem)
    checks = progress(verify_each(ops, target, flags, full, timeout), len(ops))
    result = next(iter(checks)) if len(ops) == 1 and not count else Survey.of(checks, seed)
    show(result, as_json, result.ok)
