"""Split reduction: a long reduction becomes many partial ones, and a kernel that adds them up."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from math import isqrt, prod, sqrt
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dispatch import Dispatch, Group
from iree_explorer.ir.hooks import Hooks
from iree_explorer.ir.nest import Loops, Nest
from iree_explorer.ir.trace import SILENT, Rule, Trace

SPLIT = Rule(
    "lowering.split",
    "SetSplitReductionSizesPass",
    "noted",
    "The reduction of {length} is split into {splits} pieces of {piece}; a second kernel"
    " combines them.",
)

_LARGEST_PIECE = 2**15
_OUTER_PIECE = 1024


type Pieces = Mapping[str, int]  # the size of one piece along each reduction loop


class Reduction(NamedTuple):
    """A reduction as one of IREE's four rules for split sizes sees it."""

    kind: str  # the rule: "outer", "convolution", "matmul" or "argmax"
    loops: frozendict[str, int]  # the sizes of the reduction loops, in the order they are split
    k: int  # their product
    outputs: int
    # The others are for convolutions and matmuls. A convolution's N is its output channels.
    m: int = 1  # a convolution's batch; in a weight gradient, the forward op's input channels
    n: int = 1
    parallel: int = 1  # N times M, or times the output image if the batch comes first
    ratio: int = 0  # K over the square root of `parallel`, and over a matmul's batch
    batch_first: bool = False  # of a convolution's output: so it is no weight gradient
    channels: Loops = ()  # those of `loops` that are no window of a convolution


def split_reduction(dispatch: Dispatch, hooks: Hooks, trace: Trace) -> list[Dispatch]:
    """The partial reduction and the merge, if the reduction is split.

    The merge takes the consumers, unless they have more real loops than it has; then they follow
    as a third dispatch. Upstream, for that: isFusableWithConsumer.
    """
    pieces = pieces_of(dispatch, hooks, trace)
    if pieces is None:
        return []
    group, sizes, unknown, *_ = dispatch
    counts = {f"{loop} pieces": sizes[loop] // pieces[loop] for loop in group.root.reduced}
    splits, piece = prod(counts.values()), prod(pieces.values())
    trace(
        SPLIT,
        length=splits * piece,
        splits=splits,
        piece=piece,
        per_loop=group.root.per_loop(pieces),
    )
    consumer = group.nests[-1]
    own_loops = sum(not dispatch.is_unit(x) for x in consumer.parallel if x in group.root.reduced)
    apart = own_loops > sum(count > 1 for count in counts.values())
    partial, *rest = _parts(group, tuple(counts), apart)
    return [
        Dispatch(partial, sizes.changed(pieces), unknown, splits),
        *(Dispatch(later, sizes.changed(counts), unknown) for later in rest),
    ]


def pieces_of(dispatch: Dispatch, hooks: Hooks, trace: Trace = SILENT) -> Pieces | None:
    """What the first rule that wants a split gives."""
    for reduction in _reductions(dispatch):
        if hooks[worth_splitting](reduction, trace) and (
            pieces := hooks[split_sizes](reduction, trace, hooks)
        ):
            return pieces
    return None


def _reductions(dispatch: Dispatch) -> Iterator[Reduction]:
    """The dispatch's root for each rule that applies to it, in IREE's order."""
    root, sizes = dispatch.group.root, dispatch.sizes
    if not root.reduced or root.kind == "attention" or not dispatch.knows(root.reduced):
        return

    def size(loops: Loops) -> int:
        return prod([sizes[loop] for loop in loops])

    forwards = frozendict({loop: sizes[loop] for loop in root.reduced})
    k, outputs = size(root.reduced), size(root.parallel)
    if root.loops[0] in root.reduced:
        yield Reduction("outer", _reversed(forwards), k, outputs)
    if root.kind == "convolution" and root.roles.m and root.roles.n:
        _, batch, filters, channels = root.roles
        m, n, batch_first = size(batch), size(filters), root.output.axes[0] in batch
        image = size(tuple([window.position for window in root.inputs[0].windows]))
        loops, parallel = (_reversed(forwards), n * image) if batch_first else (forwards, n * m)
        ratio = int(k / sqrt(parallel))
        yield Reduction(
            "convolution", loops, k, outputs, m, n, parallel, ratio, batch_first, channels
        )
    if len(root.inputs) == 2 and len(root.parallel) > 1 and not dispatch.unknown:
        matrices, m, n, inner = map(size, root.roles)
        ratio = int(inner / sqrt(m * n) / matrices)
        yield Reduction(
            "matmul", forwards, inner, matrices * m * n, m, n, m * n, ratio, False, root.roles.k
        )
    if root.kind == "argmax":
        yield Reduction("argmax", forwards, k, outputs)


def _reversed(loops: frozendict[str, int]) -> frozendict[str, int]:
    return frozendict(reversed(loops.items()))


def worth_splitting(reduction: Reduction, /, trace: Trace) -> bool:
    """Not if K is short, or if the outputs alone keep the chip busy."""
    kind, _, k, outputs, *_ = reduction
    if kind == "convolution":
        short = k < 8192 and reduction.ratio <= 64
        busy = reduction.parallel >= 640_000 or (outputs >= 2**21 and k < 50_000)
    elif kind == "matmul":
        short = k < 18_000 and reduction.ratio < 48
        busy = outputs > 2048 * 4096 or (1024 * 1024 <= outputs < 1500 * 1024 and k < 200_000)
    else:
        short, busy = k < _OUTER_PIECE, False
    return not (short or busy)


def most_splits(reduction: Reduction, /, trace: Trace) -> int:
    """The budget of a convolution or a matmul: the fewer outputs, the more pieces."""
    kind, loops, k, outputs, *_ = reduction
    few = min(8, next(iter(loops.values())))
    if kind == "convolution":
        if outputs < 128**2:
            return 2048 if outputs < 32**2 else 128
        if outputs < 256**2:
            return 16 if k < 50_000 else 32 if k < 200_000 else 64
        if outputs < 512**2:
            return 16 if k < 800_000 else 64
        return 16 if outputs >= 1024**2 and k >= 200_000 else few
    if outputs <= 16**2 or k > 10**7:
        return 2048
    if outputs <= 64**2 or k > 10**6:
        return 128
    for side, splits in ((128, 64), (256, 32), (900 if k >= 100_000 else 512, 16)):
        if outputs <= side**2:
            return splits
    return few


def split_sizes(reduction: Reduction, /, trace: Trace, hooks: Hooks) -> Pieces | None:
    """A convolution or a matmul moves on to its next loop only from pieces of one element."""
    pieces = dict(reduction.loops)
    if reduction.kind in ("outer", "argmax"):  # pieces of about the square root of K, or of 1,024
        wanted = min(_OUTER_PIECE, isqrt(reduction.k - 1) + 1)
        wanted = _OUTER_PIECE if reduction.kind == "argmax" else wanted
        for loop, size in pieces.items():
            pieces[loop] = _least_divisor(size, wanted) or size
            wanted = ceil_div(wanted, pieces[loop])
        return pieces
    budget = hooks[most_splits](reduction, trace)
    for loop, size in pieces.items():
        if (piece := _least_divisor(size, ceil_div(size, budget))) is None:
            return None
        pieces[loop] = piece
        budget //= size // piece
        if piece > 1:
            break
    return pieces


@cache
def _parts(group: Group, piece_loops: Loops, apart: bool) -> list[Group]:
    root = group.root
    index = group.nests.index(root)
    partial = replace(
        root, output=root.output._replace(name="partial"), accumulates=False, partial=True
    )
    loops = root.output.axes + piece_loops
    if root.kind == "argmax":  # its pieces lie along the axis that was split
        loops = tuple(piece_loops[0] if loop in root.reduced else loop for loop in root.loops)
    merge = Nest(
        "merge",
        "argmax" if root.kind == "argmax" else "generic",
        loops,
        (partial.output._replace(axes=loops),),
        root.output,
        root.accumulates,
    )
    consumers = group.nests[index + 1 :]
    later = [(merge,), consumers] if apart else [(merge, *consumers)]
    return list(map(Group, [(*group.nests[:index], partial), *later]))


def _least_divisor(size: int, at_least: int) -> int | None:
    candidates = range(at_least, min(size, _LARGEST_PIECE) + 1)
    return next((divisor for divisor in candidates if size % divisor == 0), None)
