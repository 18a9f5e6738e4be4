"""Many problems, by their share of the time."""

from collections.abc import Iterator

import ipywidgets

import iree_explorer as ix
from iree_explorer.display.blocks import Block, Caption, Heading
from iree_explorer.plots.workload_figure import workload_figure
from iree_explorer.sweeps.findings import findings
from iree_explorer.sweeps.grids import time_grid
from iree_explorer.sweeps.results import Results
from iree_explorer.widgets.browser import Panel, Plot, Upload
from iree_explorer.widgets.controls import Chips, button, column, row
from iree_explorer.widgets.job import Job
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View

_SHOWN_ROWS = 300
_HINT = (
    "matmul m=512 n=8192 k=28672 layout=nt count=80 tag=down\n"
    "MIOpenDriver, hipblaslt-bench or aten lines; CSV with a header; JSON; MLIR"
)
_EMPTY = "Paste a list of shapes or MLIR, open a file, or choose a model at the top of the page."


class WorkloadView(View):
    title, subject = "Workload", "workload"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._paste = ipywidgets.Textarea(description="Shapes", placeholder=_HINT, rows=2)
        self._compare = Chips("Compare", lambda names: self.edit(targets=names))
        self._job = Job(state.lock)
        self._plot, self._figures = Plot("workload", self.load), column()
        self._remarks, self._rows = Panel("ix-remarks"), Panel("ix-workload", self._load_row)
        self._drawn: object = None
        read = button("Load", lambda: self._read("The pasted list", self._paste.value), main=True)
        opening = Upload("Open a file", self._read, self.errors)
        controls = [self._paste, row(read, opening, self._compare.widget), self._job.widget]
        self.lay_out(controls, [self._remarks, self._figures, self._rows])

    def _read(self, name: str, data: str | bytes) -> None:
        def finish(workload: ix.Workload) -> None:
            self.state.change(workload=workload, problem=workload.entries[0].op)

        self._job.start("Reading", lambda cancel: ix.parse_workload(data, name), finish)

    def _load_row(self, index: str) -> None:
        if workload := self.state.settings.workload:
            self.load(workload.entries[int(index)].op)

    def draw(self) -> None:
        settings = self.state.settings
        others = [name for name in ix.TARGETS if name != settings.target]
        self._compare.show([name for name in settings.targets if name in others], others)
        self._figures.children = [self._plot] if settings.workload else []
        if not settings.workload:
            self._remarks.show([Caption(_EMPTY)])
            self._rows.show([])
            self._drawn = None
            return
        results = self.state.results("workload")
        self._remarks.show([Heading(results.title), *settings.workload.remarks()])
        if results.series is not self._drawn:
            self._plot.show(workload_figure(results))
            self._rows.show(_blocks(results))
            self._drawn = results.series


def _blocks(results: Results) -> Iterator[Block]:
    yield from time_grid(results.tables[0], _SHOWN_ROWS, picks=True)
    yield from findings(results)
