"""The page: controls on top, the decision on the left, sweeps and the toolchain on the right."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

import ipywidgets

import iree_explorer as ix
from iree_explorer.display.blocks import Title
from iree_explorer.display.html import stylesheet
from iree_explorer.ir.catalog import OPS
from iree_explorer.widgets.browser import asset
from iree_explorer.widgets.controls import OpControls, dropdown, text_box
from iree_explorer.widgets.panel import Panel
from iree_explorer.widgets.sweep_view import SweepView
from iree_explorer.widgets.toolchain_view import ToolchainView


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """Set `problem`, `target` or `flags` to drive the page; read `prediction` and `table`."""

    def __init__(
        self,
        problem: ix.Op | str = ix.Matmul.example,
        target: str = "mi300x",
        flags: Iterable[str] = (),
    ) -> None:
        prediction = ix.predict(problem, target, flags)
        self._quiet = False
        self._target = dropdown("Target", list(ix.TARGETS))
        self._op = dropdown("Op", list(OPS))
        self._flags = dropdown("Flags", list(ix.PRESETS.items()))
        self._line = text_box("Problem", "99%").add_class("ix-line")
        self._controls: dict[str, OpControls] = {}
        self._choices = ipywidgets.HBox().add_class("ix-row")
        self._sizes = ipywidgets.HBox().add_class("ix-row")
        self._error, self._decision = Panel("ix-input-error"), Panel("ix-decision")
        self._sweep = SweepView(on_pick=lambda op: self._edit(lambda: op))
        self._toolchain = ToolchainView()
        tabs = ipywidgets.Tab(
            [self._sweep.widget, self._toolchain.widget], titles=["Sweep", "Compile & run"]
        )
        self._body = ipywidgets.HBox([self._decision.widget, tabs]).add_class("ix-body")
        style = ipywidgets.HTML(
            f"<style>{stylesheet()}{asset('explorer.css')}</style>", layout={"display": "none"}
        )
        super().__init__(
            [style, self._choices, self._sizes, self._line, self._error.widget, self._body]
        )
        self.add_class("ix-explorer")
        self._show(prediction)

        self._op.observe(lambda _: self._edit(lambda: OPS[self._op.value].example), "value")
        self._line.observe(lambda _: self._edit(lambda: self._line.value), "value")
        for control in (self._target, self._flags):
            control.observe(lambda _: self._edit(lambda: self.problem), "value")

    @property
    def prediction(self) -> ix.Prediction:
        return self._prediction

    @property
    def table(self) -> ix.Table | None:
        """The sweep on show; None while its range is invalid."""
        return self._sweep.table

    @property
    def results(self) -> dict[str, object]:
        """What the Compile and Run buttons gave for this problem, by the button's name."""
        return dict(self._toolchain.results)

    @property
    def problem(self) -> ix.Op:
        return self._prediction.op

    @problem.setter
    def problem(self, problem: ix.Op | str) -> None:
        self._show(ix.predict(problem, self.target, self.flags))

    @property
    def target(self) -> str:
        return self._prediction.target.name

    @target.setter
    def target(self, target: str) -> None:
        self._show(ix.predict(self.problem, target, self.flags))

    @property
    def flags(self) -> tuple[str, ...]:
        return self._prediction.flags

    @flags.setter
    def flags(self, flags: Iterable[str]) -> None:
        self._show(ix.predict(self.problem, self.target, flags))

    def __repr__(self) -> str:
        return f"Explorer({str(self.problem)!r}, {self.target!r}, flags={list(self.flags)})"

    def _edit(self, problem: Callable[[], ix.Op | str]) -> None:
        """The user changed a control."""
        if not self._quiet:
            with self._error.errors(stale=self._body):
                self._show(ix.predict(problem(), self._target.value, self._flags.value))

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        self._quiet = True
        try:
            yield
        finally:
            self._quiet = False

    def _show(self, prediction: ix.Prediction) -> None:
        self._prediction = prediction
        self._decision.show(x for x in prediction.blocks() if not isinstance(x, Title))
        with self._quietly():
            self._set_controls(prediction)
        self._error.clear()
        self._body.remove_class("ix-stale")
        self._toolchain.show(prediction)
        self._sweep.show(prediction)

    def _set_controls(self, prediction: ix.Prediction) -> None:
        op, flags = prediction.op, prediction.flags
        if op.name not in self._controls:
            self._controls[op.name] = OpControls(
                type(op), on_change=lambda: self._edit(lambda: self._controls[op.name].line)
            )
        controls = self._controls[op.name]
        controls.show(op)
        self._choices.children = [self._target, self._op, *controls.choices, self._flags]
        self._sizes.children = controls.sizes
        if flags not in ix.PRESETS.values():
            self._flags.options = [*ix.PRESETS.items(), ("custom", flags)]
        self._flags.value = flags
        self._target.value, self._op.value = prediction.target.name, op.name
        self._line.value = str(op)
