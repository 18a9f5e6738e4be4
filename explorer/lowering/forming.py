"""The last steps from fused nests to dispatches, the same for every op."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import permutations

from iree_explorer.ir.dispatch import Dispatch, DynamicLoop, Group, LoopSizes
from iree_explorer.ir.fields import MAX_SIZE, Dynamic
from iree_explorer.ir.nest import Nest
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.merging import Pairs, merge_loops
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import fused, reordered
from iree_explorer.lowering.split import split_reduction
lazy from iree_explorer.lowering.blocking import blocked

MERGED = Rule(
    "lowering.merged-loops",
    "CollapseDimensionsPass",
    "noted",
    "Loops that are adjacent in every tensor are merged: {loops}.",
)

_NEVER_MERGED = ("softmax", "argmax", "scan", "copy")


def with_epilogue(producer: Nest, epilogue: Nest) -> tuple[Group, ...]:
    """An epilogue joins its producer's kernel, unless it is scalar: those are formed first.

    Upstream: FormScalarDispatchesPass.
    """
    if not producer.reduced:
        return (Group((fused(producer, epilogue),)),)
    if not epilogue.loops:
        return Group((producer,)), Group((epilogue,))
    return (Group((producer, epilogue)),)


def form(
    groups: Iterable[Group],
    sizes: LoopSizes,
    options: LoweringOptions,
    trace: Trace,
    dynamic: Dynamic | None = None,
) -> list[Dispatch]:
    dispatches = []
    for group in groups:
        unknown = (dynamic.size,) if dynamic and dynamic.size in group.loops else ()
        if options.split_reduction and (
            parts := split_reduction(Dispatch(group, sizes, unknown), options.hooks, trace)
        ):
            dispatches += _after_split(parts[0], parts[1], sizes)
            dispatches += form([part.group for part in parts[2:]], sizes, options, trace, dynamic)
            continue
        merged = _merged(group)
        if merged.loops != group.loops:
            trace(MERGED, loops=sorted(merged.loops - group.loops))
        dispatch = Dispatch(merged, sizes)
        if dynamic and unknown:
            dispatch = _with_dynamic(dispatch, dynamic, trace)
        dispatches.append(dispatch)
    return dispatches


def _after_split(partial: Dispatch, merge: Dispatch, whole: LoopSizes) -> list[Dispatch]:
    """Only the reduction's own loops still merge: in a piece, where that is contiguous."""
    piece = partial.sizes
    pairs = frozenset(permutations(partial.group.root.reduced, 2))
    contiguous = frozenset((a, b) for a, b in pairs if piece[a] == 1 or piece[b] == whole[b])
    root = partial.group.root
    cut = tuple(x for x in root.reduced if root.kind == "convolution" and piece[x] < whole[x])
    return [
        partial._replace(group=_merged(_cropped(partial.group), contiguous), cut=cut),
        merge._replace(group=_merged(merge.group, pairs)),
    ]


@cache
def _cropped(group: Group) -> Group:
    """A piece of a convolution gets just the part of the image that its windows read."""
    root = group.root
    if root.kind != "convolution" or not any(x.overshot for x in root.inputs[0].windows):
        return group
    image, other = root.inputs
    windows = tuple(x._replace(overshot=False) for x in image.windows)
    cropped = replace(root, inputs=(image._replace(windows=windows), other))
    return replace(group, nests=tuple(cropped if x is root else x for x in group.nests))


@cache
def _merged(group: Group, only: Pairs | None = None) -> Group:
    if group.root.kind in _NEVER_MERGED:
        return group
    nests = tuple(map(reordered, group.nests))
    if gathered := {loop for x in nests if x.kind == "gather" for loop in x.loops}:
        nests = merge_loops(nests, frozenset(permutations(group.loops - gathered, 2)))
    elif all(x.regular and not x.sliced for nest in nests for x in nest.inputs):
        nests = merge_loops(nests, only)
    return group if nests == group.nests else replace(group, nests=nests)


def _with_dynamic(dispatch: Dispatch, dynamic: Dynamic, trace: Trace) -> Dispatch:
    """Whatever was merged with a dynamic size is a known factor of it too."""
    group, sizes, *_ = dispatch
    [loop] = (loop for loop in group.loops if dynamic.size in loop.split("*"))
    factor = sizes[loop] // sizes[dynamic.size]
    multiple = dynamic.multiple * factor
    known = DynamicLoop(loop, None, multiple, MAX_SIZE // dynamic.multiple * multiple, multiple)
    return blocked(Dispatch(group, sizes, (loop,), dynamic=(known,)), trace)
