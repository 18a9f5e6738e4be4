"""The compile and run buttons. Their work happens in the background."""

from collections.abc import Callable
from functools import partial
from threading import Event, Lock, Thread

import ipywidgets

import iree_explorer as ix
from iree_explorer.display import Displayable
from iree_explorer.display.blocks import Block, Code, Note
from iree_explorer.widgets.panel import Panel, error_note

_HINT = Note(
    "info",
    "Compile builds this problem for the target and checks the prediction; no GPU is needed.\n"
    "Run checks and times it on the best device here.",
)


class ToolchainView:
    def __init__(self) -> None:
        self.results: dict[str, Displayable] = {}
        self._prediction: ix.Prediction | None = None
        self._job: Event | None = None  # set to cancel; a job that isn't this one is ignored
        self._lock = Lock()
        self._panels = {"Compile": Panel("ix-compile"), "Run": Panel("ix-run")}
        self._source = Panel("ix-mlir")
        self._progress = ipywidgets.HTML()
        self.buttons = {
            name: ipywidgets.Button(description=name, button_style=style, layout={"width": "96px"})
            for name, style in (("Compile", "primary"), ("Run", "primary"), ("Cancel", ""))
        }
        self.buttons["Compile"].on_click(
            lambda _: self._start("Compile", partial(ix.verify, full=True))
        )
        self.buttons["Run"].on_click(lambda _: self._start("Run", ix.run))
        self.buttons["Cancel"].on_click(lambda _: self._job and self._job.set())
        bar = ipywidgets.HBox([*self.buttons.values(), self._progress]).add_class("ix-row")
        panels = (panel.widget for panel in (*self._panels.values(), self._source))
        self.widget = ipywidgets.VBox([bar, *panels])

    def show(self, prediction: ix.Prediction) -> None:
        """A new problem: whatever was done or is being done for the old one no longer counts."""
        with self._lock:
            if self._job:
                self._job.set()
            self._prediction, self.results = prediction, {}
            self._set_job(None)
            self._panels["Compile"].show([_HINT])
            self._panels["Run"].clear()
        self._source.show([Code("MLIR", ix.to_mlir(prediction.op))])

    def _set_job(self, job: Event | None, name: str = "") -> None:
        self._job = job
        self._progress.value = f'<progress aria-label="{name}"></progress>' if job else ""
        for label, button in self.buttons.items():
            button.disabled = (job is None) == (label == "Cancel")

    def _start(self, name: str, action: Callable[..., Displayable]) -> None:
        with self._lock:
            if self._job or self._prediction is None:
                return
            job, prediction = Event(), self._prediction
            self._set_job(job, name)
        Thread(target=self._work, args=(name, action, prediction, job), daemon=True).start()

    def _work(
        self, name: str, action: Callable[..., Displayable], problem: ix.Prediction, job: Event
    ) -> None:
        result = None
        try:
            result = action(problem.op, problem.target.name, problem.flags, cancel=job)
            blocks: list[Block] = list(result.blocks())
        except Exception as error:
            blocks = [error_note(error)]
        with self._lock:
            if job is self._job:
                if result:
                    self.results[name] = result
                self._panels[name].show(blocks)
                self._set_job(None)
