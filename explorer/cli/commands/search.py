"""`iree-explorer search`."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

import click

from iree_explorer.cli.job import Given, Job
from iree_explorer.cli.options import json_option, output_option, problem_command
from iree_explorer.cli.outputs import save_each
from iree_explorer.tuning import knob_search


@problem_command
@click.option("--knob", "knobs", multiple=True, help="Search only these, as in 'gemm.*'.")
@click.option("--budget", default=knob_search.BUDGET_S, show_default=True, help="In seconds.")
@click.option("--seed", default=0, type=click.IntRange(0), help="For the halves and the search.")
@output_option(
    knob_search.KnobSearch,
    "The patch as .py, a .zip that times it on a GPU, or the findings as .md, .json or .html.",
)
@json_option
def search(
    given: Given,
    knobs: Sequence[str],
    budget: float,
    seed: int,
    outputs: Sequence[Path],
    as_json: bool,
) -> None:
    """Search the heuristics' knobs for values that suit a workload better.

    It fits on half of the problems and reports on the others. --target may list several.
    """
    workload, setups = given.read([" ".join(given.words)], outputs)
    found = knob_search.search(workload, setups, knobs=knobs or "*", budget_s=budget, seed=seed)
    source = " ".join([*given.words, *given.call.words])
    found = replace(found, held_out=found.held_out.given_as(source))
    save_each(found, outputs)
    Job(workload, setups[0]).show(found, as_json)
