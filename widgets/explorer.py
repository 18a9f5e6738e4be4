"""The page: controls on top, the decision on the left, and the other views on the right."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import ipywidgets

import iree_explorer as ix
from iree_explorer.compare import Diff
from iree_explorer.heuristics import Patch
from iree_explorer.inputs import MODELS
from iree_explorer.model import Profile
from iree_explorer.present.markup import asset, stylesheet
from iree_explorer.runtime import Measurement, Timings
from iree_explorer.studies import Results, Study
from iree_explorer.tuning import Tuning
from iree_explorer.widgets.browser import Panel
from iree_explorer.widgets.controls import quietly
from iree_explorer.widgets.decision_view import DecisionView
from iree_explorer.widgets.export_view import ExportView
from iree_explorer.widgets.header import Header
from iree_explorer.widgets.map_view import MapView
from iree_explorer.widgets.occupancy_view import OccupancyView
from iree_explorer.widgets.roofline_view import RooflineView
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.sweep_view import SweepView
from iree_explorer.widgets.toolchain_view import ToolchainView
from iree_explorer.widgets.view import Tabs, View
from iree_explorer.widgets.whatif_view import WhatIfView
from iree_explorer.widgets.workload_view import WorkloadView

_VIEWS = (
    SweepView,
    MapView,
    RooflineView,
    OccupancyView,
    WhatIfView,
    ToolchainView,
    WorkloadView,
    ExportView,
)


def _setting(name: str, path: str = "") -> Any:
    return property(
        lambda page: attrgetter(path or name)(page._state.settings),
        lambda page, value: page._state.change(**{name: value}),
    )


class Explorer(ipywidgets.Box):  # type: ignore[misc]
    """The page. Whatever can be clicked can be set from Python, and the other way round.

    Set `study`, or `problem`, `target`, `flags`, `patches`, `tile`, `timings`, `profile` or
    `view`. Read those, and `prediction`, `results`, `table`, `diff` and `tuning`.
    """

    problem: ix.Op = _setting("problem")
    target: str = _setting("target", "setup.target.name")
    gpu: str = _setting("gpu", "setup.gpu.name")
    flags: tuple[str, ...] = _setting("flags", "setup.flags")
    patches: tuple[Patch, ...] = _setting("patches", "setup.patches")
    tile: ix.Tile | None = _setting("tile")
    profile: Profile = _setting("profile", "setup.profile")

    def __init__(
        self,
        problem: Study | ix.Op | str = ix.Matmul.example,
        target: ix.Setup | str | None = None,
        flags: str | Iterable[str] | None = None,
        patches: Iterable[Patch] = (),
        view: str | None = None,
    ) -> None:
        if isinstance(problem, Study):
            settings = Settings.of(problem)
        else:
            settings = Settings(
                ix.parse(problem), ix.Setup.of(target, flags, patches=patches)
            ).changed()
        state = self._state = State(settings)
        self._header, self._decision = Header(state, self._edit), DecisionView(state)
        self._errors = Panel("ix-input-error")
        self._tabs = Tabs(state, _VIEWS, self._opened)
        sides = [self._decision.widget, self._tabs.widget]
        self._body = ipywidgets.Box(sides, _dom_classes=["ix-body"])
        css = stylesheet() + asset("explorer.css", "widgets")
        style = ipywidgets.HTML(f"<style>{css}</style>", layout={"display": "none"})
        super().__init__([style, self._header.widget, self._errors, self._body])
        self.add_class("ix-explorer")
        state.on_change, state.on_result = self._draw, self._draw_views
        self.view = view or state.settings.subject.title()

    @property
    def prediction(self) -> ix.Prediction:
        return self._state.prediction

    @property
    def study(self) -> Study:
        """About the sweep, the map or the workload, whichever was open last."""
        return self._state.settings.study

    @study.setter
    def study(self, study: Study) -> None:
        self._state.open(study)
        self.view = self._state.settings.subject.title()

    @property
    def results(self) -> Results:
        """The study's predictions, with what was compiled and measured, for `ix.save`."""
        return self._state.results()

    @property
    def table(self) -> ix.Table:
        """The study's rows for the page's own target and type."""
        return self._state.results().tables[0]

    @property
    def timings(self) -> Timings:
        """All that was measured or imported. Set it to lay your own over the estimates."""
        return self._state.timings

    @timings.setter
    def timings(self, timings: Iterable[Measurement]) -> None:
        self._state.timings, self._state.measured_here = Timings([]), set()
        self._state.add_timings(timings)

    @property
    def diff(self) -> Diff | None:
        """What the patches change, once What if has shown it."""
        return self._state.diff

    @property
    def tuning(self) -> Tuning | None:
        """The last search for this problem's tile, or its last spec."""
        return self._state.tuning

    @property
    def view(self) -> str:
        return self._tabs.current.title

    @view.setter
    def view(self, title: str) -> None:
        self._opened(self._tabs.select(title))

    def __repr__(self) -> str:
        return f"Explorer({str(self.problem)!r}, {self.target!r}, flags={list(self.flags)})"

    def _opened(self, view: View) -> None:
        self._state.change(subject=view.subject or self._state.settings.subject)

    def _edit(self, model: str = "", **values: Any) -> None:
        if model:
            entries = list(MODELS[model]())
            values = {"problem": entries[0].op, "workload": ix.Workload(model, entries)}
            values |= {"subject": self._tabs.select(WorkloadView.title).subject, "imported": None}
        try:
            self._state.change(**values)
        except Exception as error:
            self._errors.fail(error, stale=self._body)

    def _draw(self) -> None:
        with self._errors.errors(stale=self._body), quietly():
            self._header.draw()
            self._tabs.follow()
        self._draw_views()

    def _draw_views(self) -> None:
        self._decision.refresh()
        self._tabs.current.refresh()
