"""Latency and occupancy over one size of the current problem."""

from collections.abc import Callable
from functools import lru_cache

import ipywidgets

import iree_explorer as ix
from iree_explorer.report.export import render
from iree_explorer.widgets.browser import Downloads, Plot
from iree_explorer.widgets.controls import dropdown, text_box
from iree_explorer.widgets.panel import Panel
from iree_explorer.workloads.lines import size_range
from iree_explorer.workloads.variants import range_around, resized_each

_MOST_POINTS = 5000
_SHOWN_REGIMES = 60


@lru_cache(maxsize=8)
def _sweep(ops: tuple[ix.Op, ...], target: str, flags: tuple[str, ...]) -> ix.Table:
    return ix.sweep(ops, target, flags)


class SweepView:
    def __init__(self, on_pick: Callable[[ix.Op], None]) -> None:
        self.table: ix.Table | None = None
        self._prediction: ix.Prediction | None = None
        self._on_pick = on_pick
        self.size = dropdown("Sweep", [])
        self.range = text_box("over", "170px")
        self._error, self._regimes = Panel("ix-sweep-error"), Panel("ix-regimes")
        self._plot = Plot(self._pick)
        self._results = ipywidgets.VBox([self._plot, self._regimes.widget])
        downloads = Downloads(["csv", "json", "html"], self._file)
        bar = ipywidgets.HBox([self.size, self.range, downloads]).add_class("ix-row")
        self.widget = ipywidgets.VBox([bar, self._error.widget, self._results])
        self.size.observe(self._choose_size, "value")
        self.range.observe(lambda _: self._draw(), "value")

    def show(self, prediction: ix.Prediction) -> None:
        sizes = tuple(prediction.op.sizes)
        if sizes != self.size.options:
            self._prediction = None
            self.size.options = sizes
            self.size.value = prediction.op.main_size
        self._prediction = prediction
        self._draw()

    def _choose_size(self, _: object) -> None:
        if self.range.value:
            self.range.value = ""
        else:
            self._draw()

    def _draw(self) -> None:
        if self._prediction is None:
            return
        op, name = self._prediction.op, self.size.value
        self.table = None
        with self._error.errors(stale=self._results):
            self.range.placeholder = range_around(op.sizes[name])
            values = size_range(name, "".join(self.range.value.split()) or self.range.placeholder)
            if len(values) > _MOST_POINTS:
                raise ix.InputError(
                    f"The page draws up to {_MOST_POINTS:,} sizes, not {len(values):,}."
                    " Add a step, as in 128..8192:128, or use ix.sweep."
                )
            ops = resized_each(op, name, values)
            self.table = _sweep(ops, self._prediction.target.name, self._prediction.flags)
            self._plot.show(ix.plot(self.table, mark=op.sizes[name]))
            self._regimes.show(self.table.regime_grid(_SHOWN_REGIMES))

    def _pick(self, value: int) -> None:
        if self._prediction and self.table and self.table.axes:
            self._on_pick(self._prediction.op.resized(self.size.value, value))

    def _file(self, kind: str) -> bytes | None:
        return render(self.table, kind) if self.table else None
