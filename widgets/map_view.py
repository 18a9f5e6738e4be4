"""The problem over two sizes."""

from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from itertools import count
from threading import Event

import iree_explorer as ix
from iree_explorer.present.describe import describe
from iree_explorer.present.markup import Block
from iree_explorer.present.plots import COLOURINGS, Figure, draw_map
from iree_explorer.studies import Plan, Point, Results, finer_maps, main_sizes, map_axis
from iree_explorer.widgets.axis_controls import AxisControls
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.controls import dropdown, row
from iree_explorer.widgets.job import Job
from iree_explorer.widgets.state import QUICK_CELLS, State
from iree_explorer.widgets.view import View, untitled

_REPORT_EVERY = 2000

_Drawn = tuple[Figure, list[Block]]


class MapView(View):
    title, subject = "Map", "map"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._axes = [self._axis(index, label) for index, label in enumerate(("Across", "Up"))]
        self._colour = dropdown("Show", COLOURINGS, lambda _: self.refresh())
        self._colour.value = "tile"
        self._plot, self._findings = Plot("map", self.load), Panel("ix-findings")
        controls = row(self._colour, *(axis.widget for axis in self._axes))
        self._job = Job(state.lock)
        self._is_whole = False  # until then the figure may be an older problem's
        self._asked: tuple[Plan, str] | None = None
        self.lay_out([controls, self._job.widget], [self._plot, self._findings])

    def _axis(self, index: int, label: str) -> AxisControls:
        def changed(axis: str) -> None:
            """To choose the other axis's size swaps the two."""
            own, other = self.state.settings.map[index], self.state.settings.map[1 - index]
            other = own if other.partition("=")[0] == axis.partition("=")[0] else other
            self.edit(map=(other, axis) if index else (axis, other))

        return AxisControls(label, lambda x: map_axis(self.state.settings.op, x), changed)

    def draw(self) -> None:
        op, axes = self.state.settings.op, self.state.settings.map
        if not axes:
            raise ix.InputError("A map needs a problem with two sizes.")
        for controls, axis in zip(self._axes, axes):
            controls.show(axis, main_sizes(op))
        plan, colour = self.state.settings.plan("map"), self._colour.value
        if self._asked == (plan, colour):
            if self._plot.figure and self._is_whole:
                self._plot.show(self._plot.figure, op)
            return
        self._job.drop()
        self._is_whole = False
        if plan.size <= QUICK_CELLS:
            self._show(_drawn(self.state.results("map"), colour))
        else:
            self._findings.show([])
            self._job.start(
                "Mapping",
                partial(self._fill, plan, colour, self.state.settings.title or plan.line),
                self._show,
            )
        self._asked = plan, colour

    def follow(self) -> None:
        with suppress(ix.InputError):  # no point of the map is valid for the new problem
            if self._asked and self._asked[0] == self.state.settings.plan("map"):
                return
        self._asked = None
        self._job.drop()

    def _fill(self, plan: Plan, colour: str, title: str, cancel: Event) -> _Drawn:
        done = count()

        def track(points: Iterable[Point]) -> Iterator[Point]:
            for point, number in zip(points, done):
                if cancel.is_set():
                    raise CancelledError
                if number % _REPORT_EVERY == 0:
                    self._job.report(number, size)
                yield point

        size, series = plan.size, self.state.predicted(plan)
        for finer, whole in () if series else finer_maps(plan, track):
            series = [finer]
            if not whole:
                figure = draw_map(Results(series, plan, title), colour, hovers=False)
                with self.state.lock:
                    if not cancel.is_set():
                        self._plot.show(figure)
        return _drawn(Results(self.state.keep(plan, series or []), plan, title), colour, False)

    def _show(self, drawn: _Drawn) -> None:
        self._plot.show(drawn[0], self.state.settings.problem)
        self._findings.show(drawn[1])
        self._is_whole = True


def _drawn(results: Results, colour: str, hovers: bool = True) -> _Drawn:
    return draw_map(results, colour, hovers=hovers), list(untitled(describe(results)))
