"""A tile of your own beside IREE's pick, the search for a better one, and its tuning spec."""

from functools import partial
from threading import Event

import ipywidgets

import iree_explorer as ix
from iree_explorer.present.describe import describe, picture_of
from iree_explorer.tuning import TileCheck, Tuning, tiled_kernel
from iree_explorer.widgets.browser import Downloads, File, Panel, Plot
from iree_explorer.widgets.controls import button, column, dropdown, offer, row, text_box
from iree_explorer.widgets.job import Job
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View, untitled


class TileView(View):
    title = "Edit the tile"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._fields: dict[str, ipywidgets.Dropdown] = {}
        self._controls, self._findings = row(), Panel("ix-tile")
        self._line = text_box("Tile", self._take, "wide")
        self._job, self._problem = Job(state.lock), state.problem_key
        self._plot, self._found = Plot("tiles", self._take), Panel("ix-tuning", self._take)
        self._save = Downloads({"Tuning spec": self._spec}, self.errors)
        self._results = column()
        self._prove = button("Make its spec", lambda: self._tune(own=True), "Compiles this tile")
        search = button("Search tiles", self._tune, "Ranks all, and compiles the best", main=True)
        reset = button("Reset", lambda: self.edit(tile=None), "Back to IREE's pick")
        self._editor = column()
        self._parts = [self._controls, self._line, row(search, self._prove, reset)]
        self.lay_out([self._editor, self._job.widget], [self._findings, self._results])

    def _check(self) -> TileCheck:
        settings = self.state.settings
        return ix.check_tile(settings.problem, settings.setup, settings.tile)

    def _take(self, tile: str) -> None:
        self.edit(tile=tile.strip() or None)

    def _set(self, name: str, text: str) -> None:
        self.edit(tile=self._check().tile.changed(**{name: text}))

    def follow(self) -> None:
        if self._problem != self.state.problem_key:
            self._problem, self.state.tuning = self.state.problem_key, None
            self._job.drop()
            self._results.children = []

    def draw(self) -> None:
        try:
            check = self._check()
        except ix.InputError:
            if self.state.settings.tile is None:  # then it is the problem that takes none
                self._editor.children = []
                self._findings.show([])
            raise
        for name, label, value, choices in check.fields:
            if name not in self._fields:
                self._fields[name] = dropdown(label, [], partial(self._set, name))
            self._fields[name].description = label
            offer(self._fields[name], choices, value)
        self._controls.children = [self._fields[field.name] for field in check.fields]
        self._editor.children = self._parts
        self._line.value, self._prove.disabled = str(check.tile), not check.legal
        kernel = tiled_kernel(check.prediction)
        picture = picture_of(kernel.work) if kernel else None
        self._findings.show([*untitled(describe(check)), *filter(None, [picture])])

    def _tune(self, own: bool = False) -> None:
        problem, tile = self._problem, self._check().tile if own else None
        profile = self.state.settings.setup.profile

        def work(cancel: Event) -> Tuning:
            def report(so_far: Tuning) -> None:
                with self.state.lock:
                    if not cancel.is_set():
                        self._show(so_far)

            return ix.tune(*problem, tile=tile, profile=profile, cancel=cancel, on_progress=report)

        self._job.start("Compiling" if own else "Searching", work, self._show)

    def _show(self, tuning: Tuning) -> None:
        self.state.tuning = tuning
        searched = bool(tuning.searches) and not tuning.searches[0].given
        if searched:
            self._plot.show(tuning.plot())
        self._found.show(untitled(describe(tuning)))
        proved = bool(tuning.spec and tuning.ok)
        self._results.children = [*[self._save] * proved, *[self._plot] * searched, self._found]

    def _spec(self) -> File:
        if not (self.state.tuning and self.state.tuning.spec):
            raise ix.InputError("There is no spec for this problem yet.")
        return "spec.mlir", self.state.tuning.spec.text.encode()
