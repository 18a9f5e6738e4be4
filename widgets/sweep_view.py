"""The problem over one size."""

import iree_explorer as ix
from iree_explorer.ir import Choice
from iree_explorer.present.describe import regime_grid
from iree_explorer.present.markup import Bullets, Heading
from iree_explorer.present.plots import draw_sweep
from iree_explorer.studies import main_sizes, sweep_axis, ties
from iree_explorer.widgets.axis_controls import AxisControls
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.controls import Chips, row
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View

_SHOWN_REGIMES = 40
_SHOWN_CLIFFS = 5


class SweepView(View):
    title, subject = "Sweep", "sweep"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._axis = AxisControls(
            "Sweep",
            lambda name: sweep_axis(state.settings.op, name),
            lambda axis: self.edit(sweep=(axis,)),
        )
        self._compare = Chips("Compare", self._compare_with)
        self._plot = Plot("sweep", self.load)
        self._regimes = Panel("ix-regimes", self._load_row)
        self._drawn: object = None
        self.lay_out([row(self._axis.widget, self._compare.widget)], [self._plot, self._regimes])

    def _compare_with(self, names: tuple[str, ...]) -> None:
        targets = tuple(name for name in names if name in ix.TARGETS)
        self.edit(targets=targets, dtypes=tuple(name for name in names if name not in targets))

    def _load_row(self, index: str) -> None:
        self.load(self.state.results("sweep").tables[0].rows[int(index)].op)

    def draw(self) -> None:
        settings = self.state.settings
        op = settings.op
        if not settings.sweep:
            raise ix.InputError("An imported kernel has no sizes to sweep.")
        self._axis.show(settings.sweep[0], main_sizes(op) + ties(op))
        kind = op.fields()["dtype"].kind
        options = [*ix.TARGETS, *(kind.options if isinstance(kind, Choice) else ())]
        own = (settings.setup.target.name, op.words()["dtype"])
        chosen = [x for x in settings.targets + settings.dtypes if x not in own]
        self._compare.show(chosen, (x for x in options if x not in own))

        results = self.state.results("sweep")
        drawn = results.plan, results.name, results.observed
        if self._plot.figure and drawn == self._drawn:
            self._plot.show(self._plot.figure, op)
            return
        self._plot.show(draw_sweep(results), op)
        self._drawn, first = drawn, results.series[0]
        whose = f" of {first.label}" * (len(results.series) > 1)
        blocks = [
            Heading(f"Regimes{whose}"),
            *regime_grid(first.table, _SHOWN_REGIMES, True, first.sizes[0]),
        ]
        if cliffs := [x.sentence(first.sizes[0]) for x in first.cliffs[:_SHOWN_CLIFFS]]:
            blocks += [Heading(f"Steepest cliffs{whose}"), Bullets(cliffs)]
        self._regimes.show(blocks)
