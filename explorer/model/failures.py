"""Compiles that go wrong after a config has been chosen, each foreseen from its cause."""

from math import prod

from iree_explorer.ir.dtypes import F8
from iree_explorer.ir.errors import Failure
from iree_explorer.model.work import Work
from iree_explorer.targets.known import Arch

_SEPARATE_ADD = "Use epilogue=residual, which adds the same tensor after the product."
_LARGEST_MASKED_TILE = 4096


def foresee(work: Work, lds_bytes: int, arch: Arch) -> Failure | None:
    return _foreign_f8(work, arch) or _ragged_update(work) or _overflow(lds_bytes, arch)


def _foreign_f8(work: Work, arch: Arch) -> Failure | None:
    for dtype in work.dispatch.group.dtypes:
        if dtype in F8 and dtype not in arch.intrinsics:
            native = next(x for x in arch.f8_types if x[:6] == dtype[:6])
            return Failure("error", f"{arch.name} has no {dtype}.", f"Use {native}.")
    return None


def _ragged_update(work: Work) -> Failure | None:
    """An accumulator updated in place goes through LDS, which IREE can't do for a cut tile."""
    group, intrinsic = work.dispatch.group, work.config.intrinsic
    if not (intrinsic and group.updates_in_place):
        return None
    if not any(map(work.overhangs, group.root.parallel)):
        return None
    outputs = prod(work.tile[loop] for loop in group.root.parallel)
    cause = "the accumulator is updated in place, and the last tile overhangs it"
    if outputs == work.waves * 256 and intrinsic.accumulator != "f64":
        return Failure("error", f"{cause}; its padding is never given to threads.", _SEPARATE_ADD)
    if outputs >= _LARGEST_MASKED_TILE:
        cause += "; LLVM takes tens of seconds or more over the masked copy of so large a tile."
        return Failure("hang", cause, _SEPARATE_ADD)
    return None


def _overflow(lds_bytes: int, arch: Arch) -> Failure | None:
    if lds_bytes <= arch.lds_bytes:
        return None
    cause = f"the kernel needs {lds_bytes:,} B of LDS, and {arch.name} has {arch.lds_bytes:,}."
    return Failure("error", cause, "Use a smaller tile.")
