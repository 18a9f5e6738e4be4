"""Other heuristics, and other tiles."""

from threading import Event

import iree_explorer as ix
from iree_explorer.compare import Diff
from iree_explorer.heuristics import KNOBS, PATCHES
from iree_explorer.present.describe import describe
from iree_explorer.present.markup import Caption
from iree_explorer.support import Note
from iree_explorer.widgets.browser import Downloads, File, Panel, Plot
from iree_explorer.widgets.controls import Chips, column, dropdown, offer, row, text_box
from iree_explorer.widgets.job import Job
from iree_explorer.widgets.state import State
from iree_explorer.widgets.tile_view import TileView
from iree_explorer.widgets.view import Tabs, View, untitled

_MOST_LISTED = 65  # values of a knob; more get a text box
_EMPTY = (
    "Add one of IREE's past changes, or set one of the heuristics' numbers, to see which problems"
    " it changes. The whole page then follows the patched heuristics."
)


class PatchView(View):
    title = "Patch the heuristics"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._patches = Chips("Patches", self._keep)
        self._knob = dropdown("Knob", list(KNOBS), lambda _: self.refresh())
        self._choice = dropdown("Value", [], self._turn)
        self._number = text_box("Value", self._turn)
        self._knobs, self._meaning = row(), Panel("ix-knob")
        self._subject = dropdown("Compare over the", [], lambda name: self.edit(subject=name))
        on = [("this target", False), ("all targets", True)]
        self._everywhere = dropdown("on", on, lambda _: self.refresh())
        self._job, self._plot = Job(state.lock), Plot("changes")
        self._findings, self._figures = Panel("ix-diff"), column()
        self._save = Downloads({"Markdown": self._markdown}, self.errors)
        self._asked: object = None
        controls = [self._patches.widget, self._knobs, self._meaning]
        scope = row(self._subject, self._everywhere).add_class("ix-part")
        self.lay_out([*controls, scope, self._job.widget], [self._figures, self._findings])

    def _names(self) -> list[str]:
        return [patch.name for patch in self.state.prediction.setup.patches]

    def _keep(self, names: tuple[str, ...]) -> None:
        """A patch that is a function has only its name on the page."""
        given = dict(zip(self._names(), self.state.settings.setup.patches))
        self.edit(patches=tuple(given.get(name, name) for name in names))

    def _turn(self, value: object) -> None:
        knob = KNOBS[self._knob.value]
        others = [name for name in self._names() if name.partition("=")[0] != knob.name]
        is_default = str(value).strip() in ("", str(knob.default))
        self._keep((*others, *[f"{knob.name}={value}"] * (not is_default)))

    def _markdown(self) -> File:
        if not self.state.diff:
            raise ix.InputError("The comparison is not finished.")
        return "changes.md", self.state.diff.markdown().encode()

    def draw(self) -> None:
        names, knob = self._names(), KNOBS[self._knob.value]
        self._patches.show(names, PATCHES)
        turned = dict(name.partition("=")[::2] for name in names)
        self._number.value = value = turned.get(knob.name, str(knob.default))
        if listed := len(knob.values) <= _MOST_LISTED:
            offer(self._choice, knob.values, int(value))
        self._knobs.children = [self._knob, self._choice if listed else self._number]
        self._meaning.show([Caption(f"{knob.summary} IREE has {knob.default}.")])
        offer(self._subject, self.state.settings.subjects, self.state.settings.subject)
        self._compare()

    def _compare(self) -> None:
        settings, plan = self.state.settings, self.state.settings.plan()
        targets = list(ix.TARGETS) if self._everywhere.value else [settings.setup.target.name]
        plan = plan._replace(setups=tuple(map(settings.setup.on, targets)), dtypes=())
        if plan == self._asked:
            return
        self._asked, self.state.diff = plan, None
        self._job.drop()
        self._figures.children = []
        self._findings.show([] if settings.setup.patches else [Note("info", _EMPTY)])

        def work(cancel: Event) -> Diff:
            [problems] = plan.groups().values()
            return ix.diff(problems, plan.setups, cancel=cancel)

        if settings.setup.patches:
            self._job.start("Comparing", work, self._show)

    def _show(self, found: Diff) -> None:
        self.state.diff = found
        if found.changes:
            self._plot.show(found.plot())
        self._figures.children = [self._save, *[self._plot] * bool(found.changes)]
        self._findings.show(untitled(describe(found)))


class WhatIfView(View):
    title = "What if"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._tabs = Tabs(state, (TileView, PatchView), lambda view: view.refresh())
        self._tabs.select((PatchView if state.settings.setup.patches else TileView).title)
        self.lay_out([], [self._tabs.widget.add_class("ix-inner")])

    def follow(self) -> None:
        self._tabs.follow()

    def draw(self) -> None:
        self._tabs.current.refresh()
