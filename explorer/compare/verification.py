"""The port beside the compiler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat, starmap, zip_longest
from threading import Event
from typing import NamedTuple, Unpack

from iree_explorer.compare.building import cut_out, flags_for
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem
from iree_explorer.ir.attribute_reader import differences, read_attributes
from iree_explorer.ir.program import Program
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.setup import GivenTarget, Settings, settled_one
from iree_explorer.support.result import Result
from iree_explorer.toolchain.compilation import Compilation, compile_op
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.process import TIMEOUT_S, Limits, limits_for

# The compiler's statuses that bear out each prediction.
_AGREEING = {
    "ok": ("ok",),
    "error": ("error", "crash"),
    "crash": ("error", "crash"),
    "hang": ("timeout", "out of memory"),
}
_QUICK_S = 5  # a compile that ends sooner has not stalled


class Difference(NamedTuple):
    field: str
    ported: str
    compiled: str


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """Only ported answers must match. Estimates stand beside the real figures, for reading."""

    prediction: Prediction
    compilation: Compilation

    @property
    def compiled(self) -> Sequence[CompiledKernel]:
        """Those that the prediction has too, in its order, each as the variant launched."""
        turns = chain((x.work.dispatch.variant for x in self.prediction.dispatches), repeat(0))
        return [x.variants[: turn + 1][-1] for x, turn in zip(self._in_order, turns)]

    @property
    def _in_order(self) -> Sequence[CompiledKernel]:
        program = self.prediction.op
        if not isinstance(program, Program):
            return self.compilation.kernels
        by_name = {kernel.name: kernel for kernel in self.compilation.kernels}
        pairs = zip(program.kernels, self.prediction.parts or [self.prediction])
        return [by_name[x.name] for x, part in pairs if part.dispatches and x.name in by_name]

    @property
    def compared(self) -> bool:
        """Whether the port said anything that the compiler could bear out."""
        found = self.prediction
        return bool(found.dispatches or found.failure) or not (
            found.not_ported or isinstance(found.op, Program)
        )

    @cached_property
    def differences(self) -> list[Difference]:
        compilation, parts = self.compilation, self.prediction.parts or (self.prediction,)
        ported, compiled = self.prediction.dispatches, self.compiled
        if compilation.config_only:  # which can't show a failure that comes after the configs
            parts = tuple(x for x in parts if not (x.dispatches or x.not_ported))
        foreseen = next((part.failure.kind for part in parts if part.failure), "ok")
        found = []
        slow = foreseen == "hang" and compilation.ok and compilation.seconds > _QUICK_S
        if compilation.status not in _AGREEING[foreseen] and not slow:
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
        return self.compared and not self.differences

    @property
    def fault(self) -> str:
        """What is wrong, in a sentence or two."""
        if not self.compilation.ok:
            return " ".join(self.compilation.diagnosis.splitlines()[:2])
        return " ".join(
            f"Its {x.field} is {x.compiled}, and not {x.ported}." for x in self.differences[:1]
        )

    def to_dict(self) -> dict[str, object]:
        differences = [difference._asdict() for difference in self.differences]
        predicted = self.prediction.to_dict()
        return self.compilation.to_dict() | {"differences": differences, "predicted": predicted}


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
        sides = (
            read_attributes(x, ()) if "translation_info<" in x else read_attributes("", [x])
            for x in (ours, theirs)
        )
        yield from list(starmap(Difference, differences(*sides))) or [
            Difference("text", ours, theirs)
        ]


def verified(prediction: Prediction, full: bool, limits: Limits) -> Verification:
    setup = prediction.setup
    flags = flags_for(prediction.op, setup, limits)
    alone = cut_out(prediction.op, setup, limits)
    return Verification(prediction, compile_op(alone, setup.target, flags, not full, limits))


def verify(
    op: GivenProblem | Workload,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    full: bool = False,
    timeout_s: float = TIMEOUT_S,
    memory_bytes: int | None = None,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Verification:
    """Compare the port with the compiler. `full` builds the kernel, for its grid and resources."""
    prediction = Prediction.of(*settled_one(op, target, flags, settings))
    return verified(prediction, full, limits_for(timeout_s, memory_bytes, cancel))
