"""The problem over one size."""

from collections.abc import Iterator

import ipywidgets

import iree_explorer as ix
from iree_explorer.ir import Choice
from iree_explorer.present.describe import regime_grid
from iree_explorer.present.markup import Block, Bullets, Caption, Grid, Heading
from iree_explorer.present.plots import draw_sweep
from iree_explorer.studies import Results
from iree_explorer.widgets import ranges
from iree_explorer.widgets.axis_controls import AxisControls
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.controls import Chips, row
from iree_explorer.widgets.settings import Settings, dtype_of
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import Predicted, View

_SHOWN_REGIMES = 40
_SHOWN_CLIFFS = 5


class SweepView(View):
    title = "Sweep"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._axis = AxisControls(
            "Sweep", lambda name: ranges.around(state.settings.problem, name), self._sweep_over
        )
        self._compare = Chips("Compare", self._compare_with)
        self._reading, self._plot = Panel("ix-reading"), Plot("sweep", self.load)
        self._regimes = Panel("ix-regimes", self._load_row)
        self._predicted = Predicted(state, lambda settings: settings.plan("sweep"))
        self._controls = row()
        self.lay_out(self._controls)

    def _sweep_over(self, axis: str, typed: bool) -> None:
        others = self.state.settings.typed - {"sweep"}
        self.edit(sweep=(axis,), typed=others | {"sweep"} if typed else others)

    def _compare_with(self, names: tuple[str, ...]) -> None:
        targets = tuple(name for name in names if name in ix.TARGETS)
        self.edit(targets=targets, dtypes=tuple(name for name in names if name not in targets))

    def _load_row(self, place: str) -> None:
        number, index = map(int, place.split())
        series = self.state.known.of(self.state.settings.plan("sweep"))[number]
        self.load(series.table.rows[index].op, series.setup)

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        op = settings.problem
        self._controls.children = [self._axis.widget, self._compare.widget] * bool(settings.sweep)
        if not settings.sweep:
            raise ix.InputError("This kernel has no sizes to sweep. Workload has its model.")
        self._axis.show(settings.sweep[0], ranges.sweepable(op))
        kind = op.fields()["dtype"].kind if isinstance(op, ix.Op) else None
        options = [*ix.TARGETS, *(kind.options if isinstance(kind, Choice) else ())]
        own = (settings.setup.target.name, dtype_of(op))
        self._compare.show(settings.targets + settings.dtypes, options, own)
        results = self._predicted.draw()
        if not results:
            return [self._predicted.widget]
        self._reading.show(_reading(settings, results))
        self._regimes.show(self.once(_regimes, results))
        self._plot.show(self.once(draw_sweep, results), op)  # last, as the browser takes longest
        return [self._reading, self._plot, self._regimes]


def _reading(settings: Settings, results: Results) -> Iterator[Block]:
    [axis], op = settings.sweep, settings.problem
    sentences = list(ranges.reading(axis)) if "sweep" in settings.typed else []
    if invalid := results.plan.points - len(results.tables[0]):
        sentences.append(f"The problem's other fields rule out {invalid:,} of the values.")
    if not any(row.op == op for table in results.tables for row in table):
        sentences.append("The problem above is not on this sweep.")
    yield from map(Caption, sentences)


def _regimes(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for number, series in enumerate(results.series):
        whose, size = f" of {series.label}" * (len(results.series) > 1), series.sizes[0]
        blocks.append(Heading(f"Regimes{whose}"))
        blocks += [
            x._replace(picks=[f"{number} {i}" for i in x.picks]) if isinstance(x, Grid) else x
            for x in regime_grid(series.table, _SHOWN_REGIMES, True, size)
        ]
        if cliffs := [x.sentence(size) for x in series.cliffs[:_SHOWN_CLIFFS]]:
            blocks += [Heading(f"Steepest cliffs{whose}"), Bullets(cliffs)]
    return blocks
