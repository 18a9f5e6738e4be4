"""What IREE does with the problem and why: the page's left side."""

from collections.abc import Iterator

import ipywidgets

import iree_explorer as ix
from iree_explorer.ir import Problem
from iree_explorer.predict import Advice, changes
from iree_explorer.present.describe import decision_facts, describe, estimate_facts, picture_of
from iree_explorer.present.markup import (
    Amount,
    Block,
    Caption,
    Code,
    Grid,
    Headlines,
    Steps,
)
from iree_explorer.support import Action, Note, duration, significant
from iree_explorer.widgets import bare
from iree_explorer.widgets.browser import Panel
from iree_explorer.widgets.controls import watched
from iree_explorer.widgets.questions import Compile
from iree_explorer.widgets.settings import CHOICES, Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.task import Task
from iree_explorer.widgets.view import View, untitled
lazy from iree_explorer.compare import RefinedKernel
lazy from iree_explorer.toolchain import hip_flags, reproducer

_DETAILS = CHOICES["detail"]
_MOST_WARNINGS = 4
_LONGEST_CODE = 500_000


class DecisionView(View):
    title = "Decision"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._verdict, self._summary = (
            Panel("ix-verdict", self._act),
            Panel("ix-summary", self._act),
        )
        self._detail = Panel("ix-detail", lambda _: self._compile.start())
        self._compile = Task(state, Compile.of, state.add_compiled)
        # The tabs are only a bar: the one panel below it shows whichever is open.
        empty = bare.Box()
        self._tabs = bare.Tab([empty] * len(_DETAILS), titles=_DETAILS).add_class("ix-bar")
        watched(self._tabs, lambda index: self.edit(detail=_DETAILS[index]), "selected_index")
        self.lay_out()
        self.widget.add_class("ix-decision")

    def _act(self, action: str) -> None:
        what, _, value = action.partition(" ")
        if what == "kernel":
            self.edit(kernel=int(value))
        elif what == "flag":
            self.edit(flags=tuple(dict.fromkeys((*self.state.settings.setup.flags, value))))
        else:
            self.edit(problem=value)

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        self._verdict.show(self._verdict_blocks())
        self._summary.show(self._summary_blocks())
        self._tabs.selected_index = _DETAILS.index(settings.detail)
        try:
            self._detail.show(self._detail_blocks(settings.detail))
        except ix.InputError as error:  # such as for the MLIR of a model that came in a study
            self._detail.fail(error)
        if settings.detail != "Assembly":
            return [self._verdict, self._summary, self._tabs, self._detail]
        self._compile.draw()
        return [self._verdict, self._summary, self._tabs, self._detail, self._compile.widget]

    def _verdict_blocks(self) -> Iterator[Block]:
        prediction = self.state.prediction
        if (latency := prediction.latency_us) and prediction.dispatches:
            rate = significant(prediction.op.flops / latency / 1e6)
            waves = str(prediction.main.waves_per_simd)
            figures = [(duration(latency), "estimated time"), (rate, "est. TFLOP/s")]
            yield Headlines([*figures, (waves, "est. waves per SIMD")])
        notes = (*self.state.settings.notes, *filter(None, [prediction.lacks]))
        yield from (Note("info", note) for note in notes)
        if names := ", ".join(patch.name for patch in prediction.setup.patches):
            yield Note("info", f"Patched with {names}: this is not what IREE itself does.")
        if not prediction.not_ported:
            warnings = prediction.warnings
            yield from (_warning(prediction.op, advice) for advice in warnings[:_MOST_WARNINGS])
            if len(warnings) > _MOST_WARNINGS:
                yield Caption(f"{len(warnings):,} warnings in all: Workload has each kernel's.")

    def _summary_blocks(self) -> Iterator[Block]:
        prediction, kernel = self.state.prediction, self.state.kernel
        if prediction.not_ported:
            yield from untitled(describe(prediction))
            return
        if len(prediction.dispatches) > 1:
            yield _kernels(prediction, kernel)
        if kernel:
            yield decision_facts(kernel)
            if picture := picture_of(kernel.work):
                yield picture
            if refined := self.state.refined_kernel:
                yield _side_by_side(refined)
            if not prediction.failure:
                yield estimate_facts(prediction, kernel)
        built = self.state.compiled(prediction.op, prediction.setup)
        if built and not built.ok:
            yield from untitled(describe(built.verification))

    def _detail_blocks(self, tab: str) -> Iterator[Block]:
        prediction, kernel = self.state.prediction, self.state.kernel
        if tab == "Why":
            yield Steps("", prediction.trace + (kernel.trace if kernel else ()))
        elif tab == "Attributes" and kernel:
            yield Code("translation_info", kernel.translation_info)
            yield from (Code("lowering_config", text) for text in kernel.lowering_configs)
        elif tab == "MLIR":
            yield _code("The compiler's input", ix.to_mlir(prediction.op))
        elif tab == "Command":
            flags = hip_flags(prediction.op, prediction.target.name, prediction.flags)
            yield _code("For a shell", reproducer(ix.to_mlir(prediction.op), flags))
        elif not kernel:
            yield Caption("There is no kernel.")
        elif refined := self.state.refined_kernel:
            if refined.loop.is_loop:
                yield _code("Main loop", refined.loop.text)
            yield _code("Whole kernel", refined.compiled.assembly)
        else:
            yield Note("info", "The assembly needs a compile.", Action("Compile", "compile"))


def _warning(op: Problem, advice: Advice) -> Note:
    action = None
    if advice.problem and isinstance(op, ix.Op):
        action = Action(f"Use {changes(op, advice.problem)}", f"problem {advice.problem}")
    elif advice.flag:
        action = Action("Add the flag", f"flag {advice.flag}")
    return Note("error" if advice.id == "failure" else "warning", str(advice), action)


def _kernels(prediction: ix.Prediction, shown: ix.Kernel | None) -> Grid:
    rows = [
        [
            f"{'▸ ' * (kernel is shown)}{number}. {kernel.name}",
            kernel.pipeline,
            "" if prediction.failure else Amount(duration(kernel.latency_us), kernel.latency_us),
        ]
        for number, kernel in enumerate(prediction.dispatches, 1)
    ]
    picks = [f"kernel {index}" for index in range(len(rows))]
    return Grid(("Kernel", "Pipeline", "Est. time"), rows, picks)


def _side_by_side(refined: RefinedKernel) -> Grid:
    """There is a refined kernel only if every attribute matches."""
    kernel, built = refined.predicted, refined.compiled
    return Grid(
        ("", "Predicted", "Compiled"),
        [
            ("Pipeline", kernel.pipeline, built.pipeline),
            ("Tile and threads", "as above", "the same"),
            (
                "Workgroups",
                f"{kernel.grid[0]:,}",
                f"{built.grid[0]:,}" if built.grid else "dynamic",
            ),
            ("LDS, B", f"{kernel.lds_bytes:,}", f"{built.lds_bytes or 0:,}"),
            ("Registers", f"about {kernel.vgprs}", str(built.vgprs)),
            ("Spills", "likely" if kernel.estimate.likely_spills else "0", str(built.spills)),
            ("Waves per SIMD", str(kernel.waves_per_simd), str(built.waves_per_simd)),
            ("Estimated time", duration(kernel.latency_us), duration(refined.latency_us)),
        ],
    )


def _code(heading: str, text: str) -> Block:
    if len(text) > _LONGEST_CODE:
        return Caption(f"{heading}: {len(text):,} characters are too many to show here.")
    return Code(heading, text)
