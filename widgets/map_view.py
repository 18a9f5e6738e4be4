"""The problem over two sizes."""

import ipywidgets

import iree_explorer as ix
from iree_explorer.present.markup import Caption
from iree_explorer.studies import map_axis
from iree_explorer.widgets import ranges
from iree_explorer.widgets.axis_controls import AxisControls
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.controls import row
from iree_explorer.widgets.predictions import DrawMap, drawn_map, is_quick
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.task import Task
from iree_explorer.widgets.view import View, untitled


class MapView(View):
    title = "Map"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        axes = self._axes = [self._axis(0, "Across"), self._axis(1, "Up")]
        self._inputs = [self.choice("Show", "colouring"), *(axis.widget for axis in axes)]
        self._reading, self._findings = Panel("ix-reading"), Panel("ix-findings")
        self._plot, self._controls = Plot("map", self.load), row()
        self._task = Task(
            state, lambda x: DrawMap(x.plan("map"), x.colouring, x.title, state.known)
        )
        self.lay_out(self._controls)

    def _axis(self, index: int, label: str) -> AxisControls:
        def changed(axis: str, typed: bool) -> None:
            """To choose the other axis's size swaps the two."""
            settings = self.state.settings
            own, other = settings.map[index], settings.map[1 - index]
            other = own if ranges.name_of(other) == ranges.name_of(axis) else other
            axes = (other, axis) if index else (axis, other)
            self.edit(map=axes, typed=settings.typed | {"map"} if typed else settings.typed)

        return AxisControls(
            label, lambda name: map_axis(self.state.settings.problem, name), changed
        )

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        self._controls.children = self._inputs * bool(settings.map)
        if not settings.map:
            raise ix.InputError("A map needs a problem with two sizes.")
        for controls, axis in zip(self._axes, settings.map):
            controls.show(axis, [x for x in ranges.sweepable(settings.problem) if "=" not in x])
        typed = settings.map if "map" in settings.typed else ()
        self._reading.show(Caption(sentence) for axis in typed for sentence in ranges.reading(axis))
        if is_quick(plan := settings.plan("map")):
            self._task.hide()
            drawn = self.once(drawn_map, self.state.results(plan), settings.colouring)
        elif so_far := self._task.draw():
            drawn = so_far
        else:
            return [self._reading, self._task.widget]
        self._plot.show(drawn.figure, settings.problem)
        self._findings.show(untitled(drawn.findings))
        return [self._reading, self._task.widget, self._plot, self._findings]
