"""`iree-explorer report`."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given, Job
from iree_explorer.cli.options import FILE, output_option, problem_command
from iree_explorer.inputs.entries import BadRow
from iree_explorer.inputs.lines import comma_notes
from iree_explorer.present.files.saving import IMAGES
from iree_explorer.present.plots.map_figure import check_cells
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.results import Results
from iree_explorer.studies.study import FORMAT
from iree_explorer.support.files import read_text, writing_to
from iree_explorer.support.result import Note


@problem_command
@click.option("--axis", "axes", multiple=True, help="m=1..512 or m=n=k=64..512. Two make a map.")
@click.option("--dtype", "dtypes", multiple=True, help="Take each problem at these types.")
@click.option("--title", default="")
@click.option("--timings", multiple=True, type=FILE, help="Measured times to lay over estimates.")
@click.option("--figure", default="auto", help="For an image: roofline, or what a map shows.")
@output_option(Results, "An .html, .png, .svg, .pdf, .csv or .json file.")
def report(
    given: Given,
    axes: tuple[str, ...],
    dtypes: tuple[str, ...],
    title: str,
    timings: Sequence[Path],
    figure: str,
    outputs: Sequence[Path],
) -> None:
    """Report on a saved study, or on one or more problems and files.

    Options take the place of a study's own, and --target may be repeated.
    """
    with writing_to(outputs):
        if study := _study(given.words):
            workload, title = ix.Workload("The study", ()), title or study.title
            plan = study.plan(given.targets, given.flags, **given.settings)
        else:
            workload, setups = given.read(given.words or [""], outputs)
            plan = Plan(tuple(workload), tuple(setups), remarks=tuple(workload.remarks()))
        read = [ix.read_timings(path, plan.setups[0].target.name) for path in timings]
    plan = plan._replace(axes=axes or plan.axes, dtypes=dtypes or plan.dtypes)
    commas = (Note("info", x) for axis in axes for x in comma_notes(axis))
    plan = plan._replace(remarks=(*plan.remarks, *commas))
    images = any(path.suffix.lower()[1:] in IMAGES for path in outputs)
    if len(plan.axes) == 2 and figure != "roofline" and images:
        check_cells(plan.points)
    results = Results.of(plan, title).with_observed(x for file in read for x in file)
    for path in outputs:
        ix.save(results, path, figure=figure)
    bad = [
        BadRow(f"{path}, {x.where}", x.cause)
        for path, file in zip(timings, read)
        for x in file.bad_rows
    ]
    Job(replace(workload, bad_rows=[*workload.bad_rows, *bad]), plan.setups[0]).show(results)


def _study(sources: Sequence[str]) -> ix.Study | None:
    if len(sources) != 1 or not sources[0].lower().endswith(".json"):
        return None
    text = read_text(Path(sources[0]))
    return ix.Study.from_json(text) if f'"{FORMAT}"' in text else None
