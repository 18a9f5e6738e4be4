"""Other heuristics, and other tiles."""

from functools import partial
from pathlib import Path

import ipywidgets

import iree_explorer as ix
from iree_explorer.heuristics import load_patch
from iree_explorer.present.describe import describe
from iree_explorer.present.markup import Caption
from iree_explorer.support import Note
from iree_explorer.widgets.browser import Downloads, File, Panel, Plot
from iree_explorer.widgets.controls import Chips, dropdown, offer, row, text_box
from iree_explorer.widgets.questions import Compare
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.task import Task
from iree_explorer.widgets.tile_view import TileView
from iree_explorer.widgets.view import Tabs, View, untitled
lazy from iree_explorer.present.files import render

_MOST_LISTED = 65  # values of a knob; more get a text box
_FILES = frozendict({"Markdown": "changes.md", "Tuning spec": "spec.mlir"})
_EMPTY = (
    "Add one of IREE's past changes, or set one of the heuristics' numbers, to see which problems"
    " it changes. The whole page then follows the patched heuristics."
)


class PatchView(View):
    title = "Patch the heuristics"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._patches = Chips("Patches", self._keep)
        self._knob = self.choice("Knob", "knob")
        self._choice, self._number = (
            dropdown("Value", [], self._turn),
            text_box("Value", self._turn),
        )
        self._knobs, self._meaning = row(), Panel("ix-knob")
        self._subject = dropdown("Compare over the", [], lambda name: self.edit(subject=name))
        self._task, self._plot = Task(state, Compare.of), Plot("changes")
        self._findings = Panel("ix-diff")
        files = {label: partial(self._file, name) for label, name in _FILES.items()}
        self._save = Downloads(files, self.errors)
        scope = row(self._subject, self.choice("on", "compared_on")).add_class("ix-part")
        path = self._path = text_box("or a file", self._add_file, "medium", "my_patch.py")
        self.lay_out(row(self._patches.widget, path), self._knobs, self._meaning, scope)

    def _names(self) -> list[str]:
        return [patch.name for patch in self.state.settings.setup.patches]

    def _keep(self, names: tuple[str, ...]) -> None:
        """A patch that is code has only its name on the page."""
        held = dict(zip(self._names(), self.state.settings.setup.patches))
        self.edit(patches=[held.get(name, name) for name in names])

    def _add_file(self, path: str) -> None:
        with self.errors.errors():
            patch = load_patch(Path(path.strip()).expanduser())
            others = [x for x in self.state.settings.setup.patches if x.name != patch.name]
            self.state.change(patches=[*others, patch])

    def _turn(self, value: object) -> None:
        knob = ix.KNOBS[self.state.settings.knob]
        others = [name for name in self._names() if name.partition("=")[0] != knob.name]
        is_default = str(value).strip() in ("", str(knob.default))
        self._keep((*others, *[f"{knob.name}={value}"] * (not is_default)))

    def _file(self, name: str) -> File:
        if not (diff := self.state.jobs.answer(Compare.of(self.state.settings))):
            raise ix.InputError("The comparison is not finished.")
        return name, render(diff, name.rpartition(".")[2])

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        names, knob = self._names(), ix.KNOBS[settings.knob]
        self._patches.show(names, ix.PATCHES)
        self._path.value = ""
        turned = dict(name.partition("=")[::2] for name in names)
        self._number.value = value = turned.get(knob.name, str(knob.default))
        if listed := len(knob.values) <= _MOST_LISTED:
            offer(self._choice, knob.values, int(value))
        self._knobs.children = [self._knob, self._choice if listed else self._number]
        self._meaning.show([Caption(f"{knob.summary} IREE has {knob.default}.")])
        offer(self._subject, settings.subjects, settings.subject)
        if not names:
            self._findings.show([Note("info", _EMPTY)])
            return [self._findings]
        if not (diff := self._task.draw()):
            return [self._task.widget]
        if diff.changes:
            self._plot.show(self.once(ix.plot, diff))
        self._findings.show(untitled(describe(diff)))
        return [self._save, *[self._plot] * bool(diff.changes), self._findings]


class WhatIfView(View):
    title = "What if"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._tabs = Tabs(state, "what_if", (TileView, PatchView))
        self.lay_out()

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        self._tabs.refresh()
        return [self._tabs.widget.add_class("ix-inner")]
