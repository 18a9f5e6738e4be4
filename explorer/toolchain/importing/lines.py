"""Problem lines under flags whose effect the port doesn't compute: the compiler forms them."""

from collections.abc import Iterable, Sequence
from itertools import batched
from threading import Event

from iree_explorer.inputs.flags import Flags
from iree_explorer.ir.call import call_of
from iree_explorer.ir.errors import Failure, InputError
from iree_explorer.ir.imported import Imported, ImportedKernel
from iree_explorer.ir.op import Op
from iree_explorer.support.progress import progress
from iree_explorer.toolchain import sources
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.compiler import by_content, failure_of
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.importing.programs import dispatched
from iree_explorer.toolchain.pool import in_parallel
from iree_explorer.toolchain.process import Limits
lazy from iree_explorer.toolchain.importing.kernels import read_module

type Formed = tuple[ImportedKernel, ...] | Failure  # in launch order, or why there are none

_MOST_IN_A_BATCH = 32
_MOST_KEPT = 200_000
_formed: dict[tuple[Op, str, Flags], Formed] = {}


def formed(op: Op, target: str, flags: Flags) -> Formed:
    key = op, target, by_content(flags)
    if key not in _formed:
        form_all([op], target, flags)
    return _formed[key]


def form_all(ops: Iterable[Op], target: str, flags: Flags, cancel: Event | None = None) -> None:
    """Form many lines ahead of `formed`: in batches, on all cores, and with progress."""
    if len(_formed) > _MOST_KEPT:
        _formed.clear()
    key = by_content(flags)
    new = [op for op in dict.fromkeys(ops) if (op, target, key) not in _formed]
    # Equal dispatches share a kernel, which then forgets what it knew of a dynamic size.
    batches: list[Sequence[Op]] = [(op,) for op in new if op.dynamic_size]
    batches += batched((op for op in new if not op.dynamic_size), _MOST_IN_A_BATCH, strict=False)
    results = in_parallel(
        lambda x, stop: _form(x, target, flags, Limits(cancel=stop)), batches, cancel
    )
    for op, kernels in progress((pair for found in results for pair in found), len(new)):
        _formed[op, target, key] = kernels


def _form(ops: Sequence[Op], target: str, flags: Flags, limits: Limits) -> list[tuple[Op, Formed]]:
    """One failure loses a whole batch, so that is halved until the culprit stands alone."""
    source = sources.as_one_module(map(emit, ops))
    output, answers = dispatched(source, hip_flags(ops[0], target, flags), limits)
    cause = " ".join(output.diagnosis.splitlines()[:2])
    if output.status == "cancelled" or "for the --" in cause:  # a flag's value is at fault
        raise InputError(cause)
    if output.status != "ok":
        if len(ops) == 1:
            return [(ops[0], failure_of(output))]
        halves = ops[: len(ops) // 2], ops[len(ops) // 2 :]
        return [pair for half in halves for pair in _form(half, target, flags, limits)]
    configured, modules, _ = sources.stages(output.binary)
    imported = read_module(configured, modules, answers)
    return [(op, _launched(imported, f"p{index}", op)) for index, op in enumerate(ops)]


def _launched(imported: Imported, function: str, op: Op) -> Formed:
    call = call_of(imported, ((function, tuple(x.shape for x in op.arguments)),), None)
    kernels = [x._replace(launches=1) for x in call.kernels for _ in range(x.launches)]
    zeroed = sum((x.bytes or 0) * x.times for x in call.transfers if x.kind == "fill")
    if kernels and (first := kernels[0].dispatch):
        kernels[0] = kernels[0]._replace(dispatch=first._replace(zeroed=zeroed))
    return tuple(kernels)
