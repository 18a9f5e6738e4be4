"""The port beside the compiler."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from iree_explorer.ir.program import Program
from iree_explorer.predict.prediction import Kernel, Prediction
from iree_explorer.predict.programs import ProgramPrediction
from iree_explorer.present.markup.blocks import Block, Code, Grid, Note
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted
from iree_explorer.toolchain.compilation import Compilation
from iree_explorer.toolchain.compiler import version_warning
from iree_explorer.toolchain.dumps import CompiledKernel

_RESOURCES = {"lds_bytes": "LDS, B", "vgprs": "Registers", "waves_per_simd": "Waves a SIMD"}
# The compiler's statuses that bear out each prediction. A slow compile may finish in the end.
_AGREEING = {
    "ok": ("ok",),
    "error": ("error", "crash"),
    "crash": ("error", "crash"),
    "hang": ("timeout", "out of memory", "ok"),
}
_FIELD = re.compile(r"(\w+) = (?!#iree_gpu\.pipeline_options)(.+?)(?=,? \w+ = |, \{|\}?>$|>\}>$)")


class Difference(NamedTuple):
    field: str
    ported: str
    compiled: str


@dataclass(frozen=True, repr=False)
class Verification(Displayable):
    """Only ported answers must match. Estimates stand beside the real figures, for reading."""

    prediction: Prediction
    compilation: Compilation

    @property
    def compiled(self) -> Sequence[CompiledKernel]:
        """Those that the prediction has too, in its order."""
        if not isinstance(self.prediction, ProgramPrediction):
            return self.compilation.kernels
        by_name = {kernel.name: kernel for kernel in self.compilation.kernels}
        pairs = zip(self.prediction.op.kernels, self.prediction.parts)
        return [by_name[x.name] for x, part in pairs if part.dispatches and x.name in by_name]

    @cached_property
    def differences(self) -> list[Difference]:
        compilation, parts = self.compilation, [self.prediction]
        ported, compiled = self.prediction.dispatches, self.compiled
        if compilation.config_only:  # which can't show a failure that comes after the configs
            parts = [x for x in getattr(self.prediction, "parts", parts) if not x.dispatches]
        foreseen = next((part.failure.kind for part in parts if part.failure), "ok")
        found = []
        if compilation.status not in _AGREEING[foreseen]:
            found.append(Difference("outcome", foreseen, compilation.status))
        if ported and compiled and len(ported) != len(compiled):
            found.append(Difference("kernels", str(len(ported)), str(len(compiled))))
        for number, (ours, theirs) in enumerate(zip(ported, compiled), 1):
            label = theirs.name if isinstance(self.prediction.op, Program) else f"kernel {number}"
            prefix = f"{label}: " if len(ported) > 1 else ""
            found += [d._replace(field=prefix + d.field) for d in _compare(ours, theirs)]
        return found

    @property
    def ok(self) -> bool:
        return not self.differences

    def to_dict(self) -> dict[str, object]:
        differences = [difference._asdict() for difference in self.differences]
        predicted = self.prediction.to_dict()
        return self.compilation.to_dict() | {"differences": differences, "predicted": predicted}

    def blocks(self) -> Iterator[Block]:
        compilation, failure = self.compilation, self.prediction.failure
        yield compilation.title()
        if compilation.status == "cancelled":
            yield Note("warning", "The compile was cancelled.")
            return
        if warning := version_warning():
            yield Note("warning", warning)
        if self.differences:
            yield Note("error", "The port and the compiler differ.")
            yield Grid(("Field", "Ported", "Compiled"), self.differences)
        elif compilation.ok:
            grids = "" if compilation.config_only else " and the grid"
            yield Note("good", f"The port matches the compiler in every attribute{grids}.")
        if isinstance(self.prediction, ProgramPrediction):
            left, count = self.prediction.not_ported, len(self.prediction.parts)
            yield Note("info", f"{count - len(left):,} of {counted(count, 'kernel')} compared.")
            yield from (Note("warning", f"{x.name} is not ported: {x.reason}.") for x in left)
        if failure:
            yield Note("warning", f"Predicted: {failure}")
        if not compilation.ok:
            yield Note("error", compilation.diagnosis)
            yield Code("Reproducer", compilation.reproducer)
        elif not compilation.config_only:
            for ours, theirs in zip(self.prediction.dispatches, self.compiled):
                yield Grid((ours.name, "Estimated", "Compiled"), list(_resources(ours, theirs)))


def _resources(ours: Kernel, theirs: CompiledKernel) -> Iterator[tuple[str, str, str]]:
    for name, label in _RESOURCES.items():
        yield label, f"{getattr(ours, name):,}", f"{getattr(theirs, name) or 0:,}"
    yield "Spilled registers", "likely" if ours.estimate.likely_spills else "0", str(theirs.spills)


def _compare(ours: Kernel, theirs: CompiledKernel) -> Iterator[Difference]:
    yield from attribute_differences([ours.translation_info], [theirs.translation_info])
    yield from attribute_differences(ours.lowering_configs, theirs.lowering_configs)
    if theirs.grid and ours.grid != theirs.grid:
        yield Difference("grid", str(list(ours.grid)), str(list(theirs.grid)))


def attribute_differences(ported: Sequence[str], compiled: Sequence[str]) -> Iterator[Difference]:
    """Attributes that both sides have are passed over; the rest are compared field by field."""
    only_ported = [text for text in ported if text not in compiled]
    only_compiled = [text for text in compiled if text not in ported]
    for ours, theirs in zip_longest(only_ported, only_compiled, fillvalue=""):
        a, b = dict(_FIELD.findall(ours)), dict(_FIELD.findall(theirs))
        fields = [name for name in a | b if a.get(name) != b.get(name)]
        for name in fields:
            yield Difference(name, a.get(name, "absent"), b.get(name, "absent"))
        if not fields:
            yield Difference("text", ours, theirs)
