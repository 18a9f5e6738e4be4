"""The problem over one size, and over two."""

from collections.abc import Callable

import iree_explorer as ix
from iree_explorer.display.blocks import Bullets, Heading
from iree_explorer.ir.fields import Choice
from iree_explorer.plots.line_figure import line_figure
from iree_explorer.plots.map_figure import COLOURINGS, map_figure
from iree_explorer.sweeps.axes import main_sizes, map_axis, sweep_axis, ties
from iree_explorer.sweeps.findings import findings
from iree_explorer.sweeps.grids import regime_grid
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.controls import Chips, dropdown, offer, row, text_box
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View

_SHOWN_REGIMES = 40
_SHOWN_CLIFFS = 5


class _AxisControls:
    def __init__(
        self, label: str, default: Callable[[str], str], on_change: Callable[[str], None]
    ) -> None:
        def ranged(text: str) -> None:
            on_change(f"{self._size.value}={text}" if text.strip() else default(self._size.value))

        self._size = dropdown(label, [], lambda name: on_change(default(name)))
        self._range = text_box("over", ranged, "medium", "1..512, 128..8192:128")
        self.widget = row(self._size, self._range)

    def show(self, axis: str, names: list[str]) -> None:
        name, _, values = axis.rpartition("=")
        offer(self._size, dict.fromkeys([*names, name]), name)
        self._range.value = values


class SweepView(View):
    title, subject = "Sweep", "sweep"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._axis = _AxisControls(
            "Sweep",
            lambda name: sweep_axis(state.settings.problem, name),
            lambda axis: self.edit(sweep=(axis,)),
        )
        self._compare = Chips("Compare", self._compare_with)
        self._plot = Plot("sweep", self.load)
        self._regimes = Panel("ix-regimes", self._load_row)
        self.lay_out([row(self._axis.widget, self._compare.widget)], [self._plot, self._regimes])

    def _compare_with(self, names: tuple[str, ...]) -> None:
        targets = tuple(name for name in names if name in ix.TARGETS)
        self.edit(targets=targets, dtypes=tuple(name for name in names if name not in targets))

    def _load_row(self, index: str) -> None:
        self.load(self.state.results("sweep").tables[0].rows[int(index)].op)

    def draw(self) -> None:
        settings = self.state.settings
        op = settings.problem
        if not settings.sweep:
            raise ix.InputError("An imported kernel has no sizes to sweep.")
        self._axis.show(settings.sweep[0], main_sizes(op) + ties(op))
        kind = op.fields()["dtype"].kind
        options = [*ix.TARGETS, *(kind.options if isinstance(kind, Choice) else ())]
        own = (settings.target, op.words()["dtype"])
        chosen = [x for x in settings.targets + settings.dtypes if x not in own]
        self._compare.show(chosen, (x for x in options if x not in own))

        results = self.state.results("sweep")
        first = results.series[0]
        self._plot.show(line_figure(results, mark=op.sizes[first.sizes[0]]))
        whose = f" of {first.label}" * (len(results.series) > 1)
        blocks = [
            Heading(f"Regimes{whose}"),
            *regime_grid(first.table, _SHOWN_REGIMES, True, first.sizes[0]),
        ]
        if cliffs := [x.sentence(first.sizes[0]) for x in first.cliffs[:_SHOWN_CLIFFS]]:
            blocks += [Heading(f"Steepest cliffs{whose}"), Bullets(cliffs)]
        self._regimes.show(blocks)


class MapView(View):
    title, subject = "Map", "map"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._axes = [self._axis(index, label) for index, label in enumerate(("Across", "Up"))]
        self._colour = dropdown("Show", COLOURINGS, lambda _: self.refresh())
        self._colour.value = "tile"
        self._plot, self._findings = Plot("map", self.load), Panel("ix-findings")
        controls = row(self._colour, *(axis.widget for axis in self._axes))
        self.lay_out([controls], [self._plot, self._findings])

    def _axis(self, index: int, label: str) -> _AxisControls:
        def changed(axis: str) -> None:
            """To choose the other axis's size swaps the two."""
            own, other = self.state.settings.map[index], self.state.settings.map[1 - index]
            other = own if other.partition("=")[0] == axis.partition("=")[0] else other
            self.edit(map=(other, axis) if index else (axis, other))

        return _AxisControls(label, lambda x: map_axis(self.state.settings.problem, x), changed)

    def draw(self) -> None:
        op, axes = self.state.settings.problem, self.state.settings.map
        if not axes:
            raise ix.InputError("A map needs a problem with two sizes.")
        for controls, axis in zip(self._axes, axes):
            controls.show(axis, main_sizes(op))
        results = self.state.results("map")
        self._plot.show(map_figure(results, self._colour.value, mark=op))
        self._findings.show(findings(results))
