"""The figure that suits a result."""

from collections.abc import Iterable
from copy import replace

from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.table import Table
from iree_explorer.present.plots.figure import Figure
from iree_explorer.present.plots.line_figure import draw_sweep
from iree_explorer.present.plots.map_figure import COLOURINGS, draw_map
from iree_explorer.present.plots.roofline_figure import draw_roofline
from iree_explorer.present.plots.style import small_print, titled
from iree_explorer.present.plots.workload_figure import draw_workload
from iree_explorer.studies.results import Results
from iree_explorer.studies.study import Study, Subject, results_of
lazy from iree_explorer.compare.diff import Diff
lazy from iree_explorer.compare.refinement import Refinement
lazy from iree_explorer.predict.layout import Layout
lazy from iree_explorer.present.plots import change_figure
lazy from iree_explorer.present.plots.layout_figure import draw_layout
lazy from iree_explorer.runtime.measurement import Measurement
lazy from iree_explorer.tuning.results import Tuning

KINDS = ("auto", "roofline", *COLOURINGS)


def plot(
    subject: Subject | Diff | Tuning | Layout,
    kind: str = "auto",
    *,
    timings: Iterable[Measurement] = (),
    compiled: Iterable[Refinement] = (),
    profile: GivenProfile = None,
) -> Figure:
    """Lines over one size, a map over two, or else bars of where the time goes.

    `kind` may be "roofline", or what a map is to show: "pipeline", "tile", "rule", "limiter",
    "bound", "occupancy" or "efficiency". `timings`, and `compiled` results of `refine`, lie over a
    sweep's estimates. A study's estimates follow `profile`.
    """
    if isinstance(subject, Layout):
        return draw_layout(subject, kind)
    if kind not in KINDS:
        raise unknown("kind of plot", kind, KINDS)
    if not isinstance(subject, Study | Table | Results):
        if isinstance(subject, Diff):
            figure = change_figure.map_figure(subject.maps, subject.title)
            sides = small_print(f"Before: {subject.before}. After: {subject.after}.")
            return replace(figure, title=figure.title + sides)
        if isinstance(subject, Tuning):
            search, setup = subject.searches[0], subject.setup
            figure = change_figure.tiles_figure(search, setup.gpu.name)
            return replace(
                figure, title=titled(f"Tiles for {search.op} on {setup.target}", [setup])
            )
    results = results_of(subject, timings, compiled, profile)
    if kind == "roofline":
        return draw_roofline(results)
    if len(results.axes) == 2:
        return draw_map(results, "tile" if kind == "auto" else kind)
    if kind != "auto":
        raise InputError(f"A map of {kind} needs two sizes that vary, as in m=1..64 n=1..64.")
    return draw_sweep(results) if results.axes else draw_workload(results)
