"""Split reduction: a long reduction becomes many partial ones, and a kernel that adds them up."""

from collections.abc import Mapping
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
    """The dispatch itself, or its partial reduction and the merge, which takes the consumers."""
    root, sizes = dispatch.group.root, dispatch.sizes
    if not root.reduced or not dispatch.dynamic.isdisjoint(root.reduced):
        return [dispatch]
    pieces = None
    if root.loops[0] in root.reduced:
        pieces = _outer_pieces(root.reduced, sizes)
    if pieces is None and root.kind == "contraction" and not dispatch.dynamic:
        pieces = _contraction_pieces(root, sizes)
    if not pieces:
        return [dispatch]
    counts = {f"{loop} pieces": sizes[loop] // pieces[loop] for loop in root.reduced}
    splits, piece = prod(counts.values()), prod(pieces.values())
    trace(SPLIT, length=splits * piece, splits=splits, piece=piece)
    partial, merge = _halves(dispatch.group, tuple(counts))
    return [
        Dispatch(partial, {**sizes, **pieces}, splits),
        Dispatch(merge, {**sizes, **counts}),
    ]


@cache
def _halves(group: Group, piece_loops: Loops) -> tuple[Group, Group]:
    root = group.root
    index = group.nests.index(root)
    partial = replace(root, output=root.output._replace(name="partial"), accumulates=False)
    loops = root.output.axes + piece_loops
    merge = Nest(
        "merge",
        "generic",
        loops,
        (partial.output._replace(axes=loops),),
        root.output,
        root.accumulates,
    )
    return Group((*group.nests[:index], partial)), Group((merge, *group.nests[index + 1 :]))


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
