"""A tile of your own beside IREE's pick, the search for a better one, and its tuning spec."""

from functools import partial

import ipywidgets

import iree_explorer as ix
from iree_explorer.present.describe import describe, picture_of
from iree_explorer.present.markup import Heading
from iree_explorer.widgets.browser import Downloads, File, Panel, Plot
from iree_explorer.widgets.controls import button, column, dropdown, offer, row, text_box
from iree_explorer.widgets.questions import Compile, Search
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.task import Task
from iree_explorer.widgets.view import View, untitled
lazy from iree_explorer.tuning import TileCheck, Tuning, tiled_kernel


class TileView(View):
    title = "Edit the tile"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._fields: dict[str, ipywidgets.Dropdown] = {}
        self._controls, self._editor = row(), column()
        self._findings, self._built = Panel("ix-tile"), Panel("ix-tile-compiled")
        self._plot, self._found = Plot("tiles", self._take), Panel("ix-tuning", self._take)
        self._line = text_box("Tile", self._take, "wide")
        self._search = Task(state, Search.of, self._take_best)
        self._compile = Task(state, Compile.of_tile, state.add_compiled)
        self._build = button("Compile this tile", self._compile.start)
        self._buttons = row(
            button("Search tiles", self._search.start, "Ranks all, and compiles the best", True),
            self._build,
            Downloads({"Tuning spec": self._spec}, self.errors),
            button("Reset", lambda: self.edit(tile=None), "Back to IREE's pick"),
        )
        self.lay_out(self._editor)

    def _check(self) -> TileCheck:
        settings = self.state.settings
        return self.once(ix.check_tile, settings.problem, settings.setup, settings.tile)

    def _take(self, tile: str, _: object = None) -> None:
        self.edit(tile=tile.strip())

    def _set(self, name: str, text: str) -> None:
        self.edit(tile=self._check().tile.changed(**{name: text}))

    def _take_best(self, tuning: Tuning) -> None:
        """Into the editor, unless that has the user's own tile, or another problem by now."""
        settings = self.state.settings
        if self.state.jobs.answer(Search.of(settings)) is tuning and not settings.tile:
            self.edit(tile=next((x.best.tile for x in tuning.searches if x.improved), None))

    def _spec(self) -> File:
        """Always of the tile that the editor shows."""
        settings, check = self.state.settings, self._check()
        if not check.legal:
            raise ix.InputError("This tile breaks a rule, so it has no spec.")
        spec = ix.tuning_spec({settings.problem: check.tile}, settings.setup)
        if not all(proof.ok for proof in spec.prove(full=False)):
            raise ix.InputError("IREE did not take this tile from its spec. Compile it to see why.")
        return "spec.mlir", spec.text.encode()

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        try:
            check = self._check()
        except ix.InputError:  # either the tile is at fault, or the problem takes none
            self._line.value = str(settings.tile or "")
            self._editor.children = [self._line] * bool(settings.tile)
            raise
        for name, label, value, choices in check.fields:
            if name not in self._fields:
                self._fields[name] = dropdown(label, [], partial(self._set, name))
            self._fields[name].description = label
            offer(self._fields[name], choices, value)
        self._controls.children = [self._fields[field.name] for field in check.fields]
        tasks = self._search.widget, self._compile.widget
        self._editor.children = [self._controls, self._line, self._buttons, *tasks]
        self._line.value, self._build.disabled = str(check.tile), not check.legal
        kernel = tiled_kernel(check.prediction)
        picture = picture_of(kernel.work) if kernel else None
        self._findings.show([*untitled(describe(check)), *filter(None, [picture])])
        self._compile.draw()
        built = self.state.compiled(settings.problem, settings.setup.with_tile(settings.tile))
        self._built.show(untitled(describe(built)) if built else [])
        if not (tuning := self._search.draw()):
            return [self._findings, self._built]
        self._found.show([Heading("The search"), *untitled(describe(tuning))])
        if tuning.searches:
            self._plot.show(self.once(ix.plot, tuning))
        return [self._findings, self._built, self._found, *[self._plot] * bool(tuning.searches)]
