"""Many problems, by their share of the time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from threading import Event

import ipywidgets

import iree_explorer as ix
from iree_explorer.ir import Program
from iree_explorer.predict import by_kernel
from iree_explorer.present.describe import describe, time_grid
from iree_explorer.present.markup import Block, Caption, Heading
from iree_explorer.present.plots import draw_workload
from iree_explorer.studies import Results
from iree_explorer.widgets.browser import Panel, Plot, Upload
from iree_explorer.widgets.controls import Chips, button, column, row
from iree_explorer.widgets.job import Job
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View, untitled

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
        self._flags = state.settings.setup.flags  # under which the last file was read
        read = button("Load", lambda: self._read("The pasted list", self._paste.value), main=True)
        opening = Upload("Open a file", self._read, self.errors)
        controls = [self._paste, row(read, opening, self._compare.widget), self._job.widget]
        self.lay_out(controls, [self._remarks, self._figures, self._rows])

    def _read(self, name: str, data: str | bytes) -> None:
        self._load(lambda: ix.parse_workload(data, name))

    def _load(self, read: Callable[[], ix.Workload]) -> None:
        """MLIR goes to the compiler, which forms its kernels."""
        _, setup = self.state.problem_key

        def work(cancel: Event) -> tuple[ix.Workload, ix.Workload | None]:
            workload = read()
            source = workload.entries[0].op
            if not isinstance(source, Program):
                return workload, None
            formed = ix.from_mlir(source.source, setup, cancel=cancel)
            whole = ix.Workload(workload.name, [ix.Entry(replace(formed, label=source.label))])
            if not (kernels := by_kernel(whole, setup)):
                raise ix.InputError(f"IREE forms no kernel of {workload.name}.")
            return kernels, workload

        def finish(found: tuple[ix.Workload, ix.Workload | None]) -> None:
            workload, imported = found
            self.state.change(workload=workload, imported=imported, problem=workload.entries[0].op)

        self._flags = setup.flags
        self._job.start("Reading", work, finish)

    def follow(self) -> None:
        settings = self.state.settings
        if (
            (source := settings.imported)
            and not settings.workload
            and settings.setup.flags != self._flags
        ):
            self._load(lambda: source)

    def _load_row(self, index: str) -> None:
        if workload := self.state.settings.workload:
            self.load(workload.entries[int(index)].op)

    def draw(self) -> None:
        settings = self.state.settings
        others = [name for name in ix.TARGETS if name != settings.setup.target.name]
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
            self._plot.show(draw_workload(results))
            self._rows.show(_blocks(results))
            self._drawn = results.series


def _blocks(results: Results) -> Iterator[Block]:
    yield from time_grid(results.tables[0], _SHOWN_ROWS, picks=True)
    yield from untitled(describe(results))
