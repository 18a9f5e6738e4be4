"""Many problems, by their share of the time."""

from copy import replace

import ipywidgets

import iree_explorer as ix
from iree_explorer.present.describe import describe, time_grid
from iree_explorer.present.markup import Block, Caption, Heading
from iree_explorer.present.plots import draw_workload
from iree_explorer.studies import Results
from iree_explorer.support import Note
from iree_explorer.widgets.browser import Panel, Plot, Upload
from iree_explorer.widgets.call_controls import CallControls
from iree_explorer.widgets.controls import Chips, button, row
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.uploads import own_settings, read_upload
from iree_explorer.widgets.view import Predicted, View, untitled

_SHOWN_ROWS = 300
_HINT = (
    "matmul m=512 n=8192 k=28672 layout=nt count=80 tag=down\n"
    "MIOpenDriver, hipblaslt-bench or aten lines; CSV with a header; JSON; MLIR"
)
_EMPTY = "Paste a list of shapes or MLIR, open a file, or choose a model at the top of the page."


class WorkloadView(View):
    title = "Workload"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._paste = ipywidgets.Textarea(description="Shapes", placeholder=_HINT, rows=2)
        self._compare = Chips("Compare", lambda names: self.edit(targets=names))
        self._predicted = Predicted(state, lambda settings: settings.plan("workload"))
        self._plot = Plot("workload", self.load)
        self._remarks, self._rows = Panel("ix-remarks"), Panel("ix-workload", self._load_row)
        opening = Upload("Open a file", self._read, self.errors)
        self._call = CallControls(state, self.errors)
        buttons = row(button("Load", self._load, main=True), opening, self._compare.widget)
        self.lay_out(self._paste, buttons, self._call.widget)

    def _load(self) -> None:
        with self.errors.errors():
            self._read("The pasted list", self._paste.value)

    def _read(self, name: str, data: str | bytes) -> None:
        workload = read_upload(name, data)
        taken, notices = own_settings(workload)
        self.state.change(*notices, workload=replace(workload, settings=frozendict()), **taken)

    def _load_row(self, index: str) -> None:
        results = self.state.results(self.state.settings.plan("workload"))
        self.load(self.state.own_series(results).table.rows[int(index)].op)

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        self._compare.show(settings.targets, ix.TARGETS, [settings.setup.target.name])
        self._call.draw(settings)
        if not settings.workload:
            self._remarks.show([Caption(_EMPTY)])
            return [self._remarks]
        if not (results := self._predicted.draw()):
            return [self._predicted.widget]
        table = self.state.own_series(results).table
        self._remarks.show([Heading(results.title), *table.remarks])
        self._plot.show(self.once(draw_workload, results))
        self._rows.show(self.once(_blocks, results, table))
        return [self._remarks, self._plot, self._rows]


def _blocks(results: Results, table: ix.Table) -> list[Block]:
    findings = (x for x in untitled(describe(results)) if not isinstance(x, Note))
    return [*time_grid(table, _SHOWN_ROWS, picks=True), *findings]
