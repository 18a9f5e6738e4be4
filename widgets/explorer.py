"""The page: controls on top, the decision on the left, and the other views on the right."""

from collections.abc import Iterable
from copy import replace
from functools import cache
from operator import attrgetter
from typing import Any

import ipywidgets
from IPython.display import display

import iree_explorer as ix
from iree_explorer.heuristics import NamedPatch, Patch
from iree_explorer.inputs import MODELS, as_workload
from iree_explorer.ir import Problem
from iree_explorer.present.markup import asset, stylesheet
from iree_explorer.studies import Results, study_in
from iree_explorer.widgets import bare
from iree_explorer.widgets.browser import Library, Panel
from iree_explorer.widgets.controls import quietly
from iree_explorer.widgets.decision_view import DecisionView
from iree_explorer.widgets.export_view import ExportView
from iree_explorer.widgets.header import Header
from iree_explorer.widgets.keeper import Keeper
from iree_explorer.widgets.layout_view import LayoutView
from iree_explorer.widgets.map_view import MapView
from iree_explorer.widgets.occupancy_view import OccupancyView
from iree_explorer.widgets.patch_files import PatchFiles
from iree_explorer.widgets.questions import Compare, Search
from iree_explorer.widgets.roofline_view import RooflineView
from iree_explorer.widgets.saved import study_of
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.sweep_view import SweepView
from iree_explorer.widgets.task import JobBar
from iree_explorer.widgets.toolchain_view import ToolchainView
from iree_explorer.widgets.view import Tabs
from iree_explorer.widgets.whatif_view import WhatIfView
from iree_explorer.widgets.workload_view import WorkloadView
lazy from iree_explorer.compare import Diff
lazy from iree_explorer.runtime import Measurement
lazy from iree_explorer.tuning import Tuning

_VIEWS = (
    *(SweepView, MapView, RooflineView, OccupancyView, LayoutView),
    *(WhatIfView, ToolchainView, WorkloadView, ExportView),
)


_library = cache(Library)


def _setting(name: str, path: str = "") -> Any:
    return property(
        lambda page: attrgetter(path or name)(page._state.settings),
        lambda page, value: page._state.change(wait=True, **{name: value}),
    )


class Explorer(ipywidgets.Box):  # type: ignore[misc]
    """The page. Whatever can be clicked can be set from Python, and the other way round.

    It opens on a problem, a list or a model, a study, or a link to one. Set `study`, or `problem`,
    `setup`, `target`, `gpu`, `flags`, `patches`, `profile`, `tile`, `timings` or `view`. Read
    those, and `prediction`, `results`, `table`, `diff` and `tuning`.
    """

    problem: Problem = _setting("problem")
    setup: ix.Setup = _setting("setup")
    target: str = _setting("target", "setup.target.name")
    gpu: str = _setting("gpu", "setup.gpu.name")
    flags: tuple[str, ...] = _setting("flags", "setup.flags")
    patches: tuple[NamedPatch, ...] = _setting("patches", "setup.patches")
    profile: ix.Profile = _setting("profile", "setup.profile")
    tile: ix.Tile | None = _setting("tile")
    view: str = _setting("view")

    def __init__(
        self,
        problem: ix.Study | ix.Workload | Problem | str = ix.Matmul.example,
        target: ix.Setup | str | None = None,
        flags: str | Iterable[str] | None = None,
        patches: Patch | Iterable[Patch] | None = None,
        view: str | None = None,
        *,
        gpu: str | None = None,
    ) -> None:
        library = _library()  # first, so that the browser starts it while the rest is worked out
        state = self._state = _first_state(problem, target, flags, patches, gpu)
        if patches:
            state.change(what_if="Patch the heuristics")
        if view:
            state.change(view=view)
        self._first, self._errors = state.settings, Panel("ix-input-error")
        self._keeper = Keeper(state, lambda note: self._errors.show([note]))
        self._keeper.restore()
        self._patch_files = PatchFiles(state)
        self._header = Header(state, self._edit, self._keeper)
        self._notices, self._forming = Panel("ix-notices", self._start_afresh), JobBar(state)
        self._decision, self._tabs = DecisionView(state), Tabs(state, "view", _VIEWS)
        sides = [self._decision.widget, self._tabs.widget]
        self._body = bare.Box(sides, _dom_classes=["ix-body"])
        css = stylesheet() + asset("explorer.css", "widgets")
        style = bare.HTML(f"<style>{css}</style>", _dom_classes=["ix-unseen"])
        above = [self._header.widget, self._errors, self._notices, self._forming.widget]
        super().__init__([library, style, *above, self._body], _dom_classes=["ix-explorer"])
        with state.lock:
            state.on_change, state.jobs.on_result = self._draw, self._draw_views
            self._draw()

    @property
    def prediction(self) -> ix.Prediction:
        return self._state.prediction

    @property
    def study(self) -> ix.Study:
        """All of the page's state. It is about the sweep, map or workload that was open last."""
        return study_of(self._state.settings)

    @study.setter
    def study(self, study: ix.Study) -> None:
        self._state.open(study, wait=True)

    @property
    def results(self) -> Results:
        """The study's predictions, with what was compiled and measured, for `ix.save`."""
        return self._state.results(self._state.settings.plan())

    @property
    def table(self) -> ix.Table:
        """The study's rows for the page's own target and type."""
        return self._state.own_series(self.results).table

    @property
    def timings(self) -> ix.Timings:
        """All that was measured or imported. Set it to lay your own over the estimates."""
        return ix.Timings(self._state.settings.timings)

    @timings.setter
    def timings(self, timings: Iterable[Measurement]) -> None:
        self._state.change(timings=timings)

    @property
    def diff(self) -> Diff | None:
        """What the patches change in the study, once What if has shown it."""
        return self._state.jobs.answer(Compare.of(self._state.settings))

    @property
    def tuning(self) -> Tuning | None:
        """The search for this problem's tile under this setup, once it has been run."""
        return self._state.jobs.answer(Search.of(self._state.settings))

    def __repr__(self) -> str:
        return f"Explorer({str(self.problem)!r}, {self.target!r}, flags={list(self.flags)})"

    def _ipython_display_(self) -> None:
        display(self._repr_mimebundle_(), raw=True)  # type: ignore[no-untyped-call]
        self._keeper.display()

    def _edit(self, model: str = "", line: str | None = None, **values: Any) -> None:
        """What the header's controls ask for. The problem's box takes a link or a file too."""
        try:
            if model:
                values = {"workload": ix.Workload(model, list(MODELS[model]())), "view": "Workload"}
            if line is not None and (study := study_in(line)):
                self._state.open(study)
            else:
                self._state.change(**(values if line is None else _opening(as_workload(line))))
        except Exception as error:
            self._errors.fail(error, stale=self._body)

    def _start_afresh(self, _: str) -> None:
        self._state.take(self._first)

    def _draw(self) -> None:
        with self._errors.errors(stale=self._body), quietly():
            self._header.draw()
        self._patch_files.watch()
        self._draw_views()

    def _draw_views(self) -> None:
        self._notices.show(self._state.notices)
        self._forming.show(self._state.forming)
        self._decision.refresh()
        self._tabs.refresh()
        self._keeper.revision += 1


def _opening(given: ix.Workload) -> dict[str, Any]:
    """The settings that show one problem, or else a list or a model."""
    if len(given) == 1 and not (given.programs or given.bad_rows):
        return {"problem": given.entries[0].op, "notes": tuple(given.notes)}
    name = given.programs[0].label if len(given) == 1 and given.programs else given.name
    return {"workload": replace(given, name=name), "view": "Workload"}


def _first_state(
    given: ix.Study | ix.Workload | Problem | str,
    target: ix.Setup | str | None,
    flags: str | Iterable[str] | None,
    patches: Patch | Iterable[Patch] | None,
    gpu: str | None,
) -> State:
    example = ix.parse(ix.Matmul.example)
    if isinstance(given := (isinstance(given, str) and study_in(given)) or given, ix.Study):
        state = State(Settings.first(example, ix.Setup.of(patches=patches)))
        state.open(given, wait=True)
        return state
    listed = as_workload(given)
    opening, setup = _opening(listed), ix.Setup.of(target, flags, listed, patches=patches, gpu=gpu)
    state = State(Settings.first(opening.get("problem", example), setup))
    state.change(wait=True, **opening)
    return state
