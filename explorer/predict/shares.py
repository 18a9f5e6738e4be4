"""Where a call's time goes: its kernels in groups of equal ones, and by what they compute."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from iree_explorer.ir.program import TRANSFERS, Program
from iree_explorer.predict.outcome import Outcome
from iree_explorer.predict.rows import row_of

_NUMBERED = re.compile(r".*_dispatch_(\d+)_?(.*)")
_MATMULS = dict.fromkeys(("contraction", "scaled", "horizontal", "data_tiled"), "matmul")
_KINDS = _MATMULS | {"attention": "attention", "convolution": "convolution"}
_KINDS |= dict.fromkeys(("gather", "scatter"), "gather and scatter")
_KINDS |= dict.fromkeys(("sort", "topk"), "sort")


class Share(NamedTuple):
    """Some parts of a call, each with its count. The one that takes longest comes first."""

    parts: list[tuple[Outcome, int]]

    @property
    def main(self) -> Outcome:
        return self.parts[0][0]

    @property
    def name(self) -> str:
        """Its first kernel's, without the function and the number: `matmul_4x128x64_f16`."""
        name = kernel_name(self.main)
        return found[2] if (found := _NUMBERED.fullmatch(name)) and found[2] else name

    @property
    def launches(self) -> int:
        return sum(count for _, count in self.parts)

    @property
    def total_us(self) -> float:
        return sum(_us(part) * count for part, count in self.parts)

    @property
    def flops(self) -> int:
        return sum(part.op.flops * count for part, count in self.parts)


def kernel_name(part: Outcome) -> str:
    return part.op.only or "" if isinstance(part.op, Program) else ""


def short_name(part: Outcome, whole: Outcome) -> str:
    """What picks this kernel as `kernel=`: its dispatch's number, unless another has that too."""
    name = kernel_name(part)
    if not (found := _NUMBERED.fullmatch(name)):
        return name
    others = {kernel_name(x) for x in whole.parts} - {name}
    return name if any(f"_dispatch_{found[1]}_" in f"{x}_" for x in others) else found[1]


def _us(part: Outcome) -> float:
    """For a kernel that IREE fails to build, what it would take if it were built."""
    if part.failure and not part.lacks:
        return sum(kernel.latency_us for kernel in part.dispatches)
    return part.latency_us or 0


def _grouped[K: Hashable](call: Outcome, key: Callable[[Outcome], K]) -> dict[K, Share]:
    groups = defaultdict[K, list[tuple[Outcome, int]]](list)
    for part, count in sorted(call.counted_parts, key=lambda x: -_us(x[0]) * x[1]):
        groups[key(part)].append((part, count))
    found = {name: Share(parts) for name, parts in groups.items()}
    return dict(sorted(found.items(), key=lambda item: -item[1].total_us))


def shares(call: Outcome) -> list[Share]:
    """Kernels are equal if their names give the same op, sizes and types, and their tiles agree."""
    return list(_grouped(call, lambda x: (Share([(x, 1)]).name, row_of(x).choice)).values())


def shares_by_launch(call: Outcome) -> dict[tuple[str, int], Share]:
    """Each part alone, under a key that it keeps when the call's sizes change."""
    return _grouped(
        call, lambda x: (kernel_name(x), x.op.launch if isinstance(x.op, Program) else 1)
    )


def shares_by_kind(call: Outcome) -> dict[str, Share]:
    return _grouped(call, _kind)


def _kind(part: Outcome) -> str:
    if not part.dispatches:
        return "fills and copies" if kernel_name(part) == TRANSFERS else "no estimate"
    root = part.main.work.dispatch.group.root
    return _KINDS.get(root.kind) or ("reduction" if root.reduced else "elementwise")
