"""Split reduction: a long reduction becomes many partial ones, and a kernel that adds them up."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from math import isqrt, prod, sqrt

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.nest import Dispatch, Group, Loops, Nest
from iree_explorer.ir.trace import Rule, Trace

SPLIT = Rule(
    "lowering.split",
    "SetSplitReductionSizesPass",
    "noted",
    "The reduction of {length} is split into {splits} pieces of {piece}; a second kernel"
    " combines them.",
)

_LARGEST_PIECE = 2**15
_OUTER_PIECE = 1024


def split_reduction(dispatch: Dispatch, trace: Trace) -> list[Dispatch]:
    """The partial reduction and the merge, if the reduction is split.

    The merge takes the consumers, unless they have more real loops than it has; then they follow
    as a third dispatch. Upstream, for that: isFusableWithConsumer.
    """
    pieces = pieces_of(dispatch)
    if pieces is None:
        return []
    group, sizes, unknown, *_ = dispatch
    counts = {f"{loop} pieces": sizes[loop] // pieces[loop] for loop in group.root.reduced}
    splits, piece = prod(counts.values()), prod(pieces.values())
    trace(SPLIT, length=splits * piece, splits=splits, piece=piece)
    consumer = group.nests[-1]
    own_loops = sum(not dispatch.is_unit(x) for x in consumer.parallel if x in group.root.reduced)
    apart = own_loops > sum(count > 1 for count in counts.values())
    partial, *rest = _parts(group, tuple(counts), apart)
    return [
        Dispatch(partial, sizes.changed(pieces), unknown, splits),
        *(Dispatch(later, sizes.changed(counts), unknown) for later in rest),
    ]


def pieces_of(dispatch: Dispatch) -> dict[str, int] | None:
    """The size of one piece along each reduction loop, if the reduction is to be split."""
    root, sizes = dispatch.group.root, dispatch.sizes
    if not root.reduced or root.kind == "attention" or not dispatch.knows(root.reduced):
        return None
    pieces = _outer_pieces(root.reduced, sizes) if root.loops[0] in root.reduced else None
    if pieces is None and root.kind == "convolution":
        pieces = _convolution_pieces(root, sizes)
    if pieces is None and len(root.inputs) == 2 and not dispatch.unknown:
        pieces = _contraction_pieces(root, sizes)
    if (
        pieces is None
        and root.kind == "argmax"
        and (length := sizes[root.reduced[0]]) >= _OUTER_PIECE
    ):
        pieces = {root.reduced[0]: _least_divisor(length, _OUTER_PIECE) or length}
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


def _outer_pieces(loops: Loops, sizes: Mapping[str, int]) -> dict[str, int] | None:
    """Pieces near the square root of the length. Upstream: getOuterReductionSizes."""
    length = prod(sizes[loop] for loop in loops)
    if length < _OUTER_PIECE:
        return None
    wanted = min(_OUTER_PIECE, isqrt(length - 1) + 1)
    pieces: dict[str, int] = {}
    for loop in reversed(loops):
        lacking = ceil_div(wanted, prod(pieces.values()))
        pieces[loop] = _least_divisor(sizes[loop], lacking) or sizes[loop]
    return pieces


def _convolution_pieces(root: Nest, sizes: Mapping[str, int]) -> dict[str, int] | None:
    """Upstream: getConvolutionReductionSizes."""
    _, batch, channels, _ = root.roles
    if not (batch and channels):
        return None

    def size(loops: Iterable[str]) -> int:
        return prod([sizes[loop] for loop in loops])

    batch_first = root.output.axes[0] in batch
    positions = (window.position for window in root.inputs[0].windows)
    spread = size(channels) * size(positions if batch_first else batch)
    outputs, k = size(root.parallel), size(root.reduced)
    short = k < 8192 and int(k / sqrt(spread)) <= 64
    if spread >= 640_000 or short or (outputs >= 2**21 and k < 50_000):
        return None
    loops = root.reduced[::-1] if batch_first else root.reduced
    return _cut(loops, sizes, _most_convolution_splits(outputs, k, sizes[loops[0]]))


def _most_convolution_splits(outputs: int, k: int, first_size: int) -> int:
    """Upstream: getConvolutionLimitParallelLoops."""
    if outputs < 128**2:
        return 2048 if outputs < 32**2 else 128
    if outputs < 256**2:
        return 16 if k < 50_000 else 32 if k < 200_000 else 64
    if outputs < 512**2:
        return 16 if k < 800_000 else 64
    return 16 if outputs >= 1024**2 and k >= 200_000 else min(8, first_size)


def _contraction_pieces(root: Nest, sizes: Mapping[str, int]) -> dict[str, int] | None:
    """Upstream: getMatmulLikeReductionSizes."""
    batch, m, n, k = (prod([sizes[loop] for loop in role]) for role in root.roles)
    outputs = batch * m * n
    short = k < 18_000 and int(k / sqrt(m * n) / batch) < 48
    busy = outputs > 2048 * 4096 or (1024 * 1024 <= outputs < 1500 * 1024 and k < 200_000)
    if len(root.parallel) < 2 or short or busy:
        return None
    return _cut(root.reduced, sizes, _most_matmul_splits(outputs, k, sizes[root.reduced[0]]))


def _most_matmul_splits(outputs: int, k: int, first_size: int) -> int:
    """Upstream: getMatmulLimitParallelLoops."""
    if outputs <= 16**2 or k > 10**7:
        return 2048
    if outputs <= 64**2 or k > 10**6:
        return 128
    for side, splits in ((128, 64), (256, 32), (900 if k >= 100_000 else 512, 16)):
        if outputs <= side**2:
            return splits
    return min(8, first_size)


def _cut(loops: Loops, sizes: Mapping[str, int], most_splits: int) -> dict[str, int] | None:
    """Cut the loops in turn, moving on only from one that was cut into single elements."""
    pieces = {loop: sizes[loop] for loop in loops}
    for loop in loops:
        piece = _least_divisor(sizes[loop], ceil_div(sizes[loop], most_splits))
        if piece is None:
            return None
        pieces[loop] = piece
        most_splits //= sizes[loop] // piece
        if piece > 1:
            break
    return pieces
