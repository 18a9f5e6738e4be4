"""`iree-explorer report`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.inputs import check_outputs, own_flags, workload_in
from iree_explorer.cli.options import output_option, patch_option, preset_or_flags, profile_option
from iree_explorer.heuristics.policy import Patch
from iree_explorer.model.profile import as_profile
from iree_explorer.present.files.export import IMAGES, format_of
from iree_explorer.present.plots.map_figure import check_cells
from iree_explorer.studies.results import Results, results_of
from iree_explorer.studies.series import Plan
from iree_explorer.studies.study import FORMAT, Study
from iree_explorer.support.files import read_text
from iree_explorer.targets.known import find_target

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="STUDY.json|FILE|PROBLEM...")
@click.option("--target", "targets", multiple=True, help="May be repeated.  [default: mi300x]")
@click.option("--axis", "axes", multiple=True, help="m=1..512 or m=n=k=64..512. Two make a map.")
@click.option("--dtype", "dtypes", multiple=True, help="Take each problem at these types.")
@click.option("--flags", multiple=True, help=f"IREE's flags, or one of: {', '.join(ix.PRESETS)}.")
@click.option("--title", default="")
@click.option("--timings", multiple=True, type=_FILE, help="Measured times to lay over estimates.")
@click.option("--figure", default="auto", help="For an image: roofline, or what a map shows.")
@output_option("An .html, .png, .svg, .pdf, .csv or .json file.")
@profile_option
@patch_option
def report(
    sources: Sequence[str],
    targets: Sequence[str],
    axes: Sequence[str],
    dtypes: Sequence[str],
    flags: Sequence[str],
    patches: Sequence[Patch],
    title: str,
    timings: Sequence[Path],
    profile: str | None,
    figure: str,
    outputs: Sequence[Path],
) -> None:
    """Report on a saved study, or on problems. Options take the place of a study's own."""
    kinds = set(map(format_of, outputs))
    for source in (*sources, *map(str, timings)):
        check_outputs(source, outputs)
    plan, own_title, workloads = _read(sources, bool(flags))
    listed = [flag for text in flags for flag in preset_or_flags(text)]
    plan = Plan(
        plan.entries,
        list(dict.fromkeys(find_target(name).name for name in targets or plan.targets)),
        listed if flags else plan.flags,
        patches or plan.patches,
        axes or plan.axes,
        dtypes or plan.dtypes,
        as_profile(profile),
    )
    if len(plan.axes) == 2 and figure != "roofline" and kinds & {*IMAGES}:
        check_cells(plan.points)
    read = [ix.read_timings(path, plan.targets[0]) for path in timings]
    results = Results(list(plan.series()), plan, title or own_title)
    results = results_of(results, [x for file in read for x in file])
    for path in outputs:
        ix.save(results, path, figure=figure)
    click.echo(results)
    bad = [f"{path}, {row}" for path, file in zip(timings, read) for row in file.bad_rows]
    for text in [*bad, *(note.text for x in workloads for note in x.remarks())]:
        click.echo(text, err=True)
    sys.exit(2 if bad or any(x.bad_rows for x in workloads) else 0)


def _read(sources: Sequence[str], has_flags: bool) -> tuple[Plan, str, list[ix.Workload]]:
    if len(sources) == 1 and sources[0].lower().endswith(".json"):
        text = read_text(Path(sources[0]).expanduser())
        if f'"{FORMAT}"' in text:
            study = Study.from_json(text)
            return Plan.of_study(study), study.title, []
    workloads = [workload_in(source) for source in sources]
    entries = tuple(entry for workload in workloads for entry in workload)
    first = workloads[0]
    return (
        Plan(entries, [first.target or "mi300x"], [] if has_flags else own_flags(first)),
        "",
        workloads,
    )
