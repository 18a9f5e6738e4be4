"""A kernel's function, as the compiler holds it just before choosing its config, as a dispatch.

Whatever would make the port's answer a guess raises NotPorted.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

from iree.compiler import ir
from iree.compiler.dialects import iree_codegen

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dispatch import Dispatch, Group, LoopSizes
from iree_explorer.ir.nest import Loops, Nest
from iree_explorer.toolchain.importing.data_tiling import INNER_TILED, in_elements, read_inner_tiled
from iree_explorer.toolchain.importing.extension_ops import READERS
from iree_explorer.toolchain.importing.naming import named
from iree_explorer.toolchain.importing.ops import ATTENTION, as_softmax, read_structured
from iree_explorer.toolchain.importing.packing import PACK, UNPACK, tile_multiples
from iree_explorer.toolchain.importing.reshapes import (
    RESHAPES,
    reshaped_results,
    with_expanded_gathers,
)
from iree_explorer.toolchain.importing.roots import FILL, GENERIC, MAP_STORE, PAD, root_among
from iree_explorer.toolchain.importing.sizes import dynamic_loops
from iree_explorer.toolchain.importing.values import (
    LOADS,
    STORES,
    Extent,
    NotPorted,
    Read,
    maker,
    shape_of,
    slice_of,
)

_READERS = READERS | {ATTENTION: read_structured, INNER_TILED: read_inner_tiled}
# Ops that the choice of a config passes over.
_PLUMBING = re.compile(
    r"(arith|affine|math|complex|util|hal|amdgpu|bufferization|memref|func|index)\."
    r"|iree_tensor_ext\.|scf\.forall"
    r"|iree_codegen\.(load_from|store_to)_buffer|tensor\.(?!pad|concat|generate)"
)


class KernelFunction(NamedTuple):
    dispatch: Dispatch
    extents: dict[str, Extent]  # of each loop whose size is unknown


def read_function(function: Any, scalar: bool, assumed: int) -> KernelFunction:
    """`scalar` is whether it was formed as one workgroup; `assumed` is each unknown size."""
    target = function.attributes.get("hal.executable.target")
    if target is not None and "iree_codegen.target_info" in str(target):
        raise NotPorted("it describes a target of its own")
    ops = list(_ops(function))
    root_op = root_among(computing := [op for op in ops if _computes(op)])
    # A fill, a pad or a store through an index map shapes nothing, unless it is the root.
    kept = [op for op in computing if op == root_op or op.name not in (FILL, PAD, MAP_STORE)]
    reads = [_READERS.get(op.name, read_structured)(op) for op in kept]
    reads = in_elements(list(as_softmax(reads)))
    root = reads[kept.index(root_op)]
    reads = list(with_expanded_gathers(reads, root))
    nests, extents = named(reads, root)
    splits = _splits(ops, reads)
    for index, read in enumerate(reads):
        if _is_in_place(read) or _adds_to_a_load(read):
            nests[index] = replace(nests[index], accumulates=True, start=None)
        if splits is not None:
            nests[index] = replace(nests[index], partial=True)
    names = {
        value: operand.name
        for nest, read in zip(nests, reads)
        for operand, value in zip(nest.operands, read.inputs + read.outputs)
    }
    results = [value for read in reads for value in read.outputs]
    stored = frozenset(names[x] for x in results if any(use.owner.name in STORES for use in x.uses))
    group = Group(
        tuple(nests),
        also_stored=stored,
        reshaped=frozenset(map(names.__getitem__, reshaped_results(reads))),
        unused=frozenset(names[x] for x in results if maker(x) in kept and not list(x.uses)),
        assembled=frozenset(name for x, name in names.items() if maker(x, "tensor.insert_slice")),
        reshapes=any(op.name in RESHAPES for op in ops),
        computes_input=root.nest.kind == "contraction" and _is_computed(root.inputs),
        returns=root.nest.kind != "copy" and all(op.name not in STORES for op in ops),
        scalar=scalar,
        tile_multiples=tile_multiples(root) if {PACK, UNPACK} & {x.name for x in kept} else None,
        root_index=kept.index(root_op),
    )
    sizes = {loop: extent.size for loop, extent in extents.items()}
    _check(group, root, sizes)
    unknown = {loop: extents[loop] for loop, size in sizes.items() if size is None}
    dispatch = Dispatch(
        group,
        LoopSizes({loop: size or assumed for loop, size in sizes.items()}),
        tuple(unknown),
        splits or 1,
        tuple(dynamic_loops(group, extents, results)),
        cut=_cut(root, group.root) if splits and root.nest.kind == "convolution" else (),
        borders=tuple(_borders(ops)),
    )
    return KernelFunction(dispatch, unknown)


def _ops(parent: Any) -> Iterator[Any]:
    """In order, with those inside a split reduction's loop."""
    blocks = parent.regions[0].blocks
    if len(blocks) != 1:
        raise NotPorted("it has branches")
    for view in blocks[0].operations:
        yield (op := view.operation)
        if op.name == "scf.forall" and not _is_border(op):
            yield from _ops(op)


def _computes(op: Any) -> bool:
    if op.name.startswith("linalg.") or op.name in _READERS:
        return True
    if not _PLUMBING.match(op.name):
        raise NotPorted(f"it has {op.name}")
    return False


def _mapping(loop: Any) -> str:
    return str(loop.attributes.get("mapping", ""))


def _bounds(loop: Any) -> list[list[int]]:
    """A dynamic one is negative."""
    return [list(loop.attributes[f"static{x}"]) for x in ("LowerBound", "UpperBound", "Step")]


def _is_border(op: Any) -> bool:
    """Whether it is a loop that IREE added to write one slab of padding."""
    return op.name == "scf.forall" and not op.results and "workgroup_mapping" in _mapping(op)


def _borders(ops: Sequence[Any]) -> Iterator[tuple[int, ...]]:
    for lower, upper, _ in map(_bounds, filter(_is_border, ops)):
        if min(lower + upper) >= 0:
            yield tuple(end - start for start, end in zip(lower, upper))


def _splits(ops: Sequence[Any], reads: Sequence[Read]) -> int | None:
    """Upstream: getSplitReductionTripCount."""
    loops = [op for op in ops if op.name == "scf.forall" and not _is_border(op)]
    if not loops:
        return None
    [loop, *others] = loops
    bounds = _bounds(loop)
    outside = any(read.op.parent != loop for read in reads)
    if others or outside or "split_reduction" not in _mapping(loop) or min(map(min, bounds)) < 0:
        raise NotPorted("it has loops of its own, other than a split reduction's")
    return prod(ceil_div(upper - lower, step) for lower, upper, step in zip(*bounds))


def _cut(read: Read, conv: Nest) -> Loops:
    """The reductions along which a split convolution gets only a slice of its second operand."""
    piece = read.inputs[1]
    cut = slice_of(piece)
    sizes = zip(conv.inputs[1].axes, shape_of(piece), shape_of(cut.operands[0] if cut else piece))
    smaller = {loop for loop, part, whole in sizes if part != whole}
    return tuple(loop for loop in conv.reduced if loop in smaller)


def _is_computed(values: Iterable[Any]) -> bool:
    """Whether a linalg op leads up to any of them. Upstream: hasFusedLeadingOp."""
    makers = (maker(x) for x in values if isinstance(x.type, ir.RankedTensorType))
    return any(op.name.startswith("linalg.") or _is_computed(op.operands) for op in makers if op)


def _adds_to_a_load(read: Read) -> bool:
    """Whether a reduction starts from a tensor in memory, and only other ops see its result."""
    if not (read.nest.start and maker(read.init, *LOADS)):
        return False
    return all(use.owner.name == GENERIC for use in read.outputs[0].uses)


def _is_in_place(read: Read) -> bool:
    """Upstream: isValidInPlaceAccumulatingOp."""
    load = maker(read.init, *LOADS) if read.nest.reduced and read.init is not None else None
    users = [use.owner for use in read.outputs[0].uses]
    if load is None or len(users) != 1 or users[0].name != STORES[LOADS.index(load.name)]:
        return False
    source = load.operands[0]
    return bool(source == users[0].operands[1]) or "<readwrite:" in str(source.type)


def _check(group: Group, read: Read, sizes: dict[str, int | None]) -> None:
    root = group.root
    others = [nest for nest in group.nests if nest is not root]
    if any(nest.kind in ("attention", "scan", "copy") for nest in others):
        raise NotPorted("its main op is fused with an attention, a scan or a copy")
    if root.kind == "attention":
        _check_attention(root, read, sizes)
    elif any(x.dtype == "i1" for x in root.operands):
        raise NotPorted("it computes on i1")
    transposes = any(root.spans(x) and x.axes[-1:] != root.loops[-1:] for x in root.operands)
    if transposes and root.kind == "generic" and read.op.name != GENERIC and not root.reduced:
        raise NotPorted(f"its main op is {read.op.name}, which is usually generalised first")
    if root.kind == "convolution" and not root.inputs[0].windows:
        raise NotPorted("it is a convolution without a window")
    if root.kind == "scaled":
        dims = iree_codegen.infer_scaled_contraction_dimensions(read.op)
        if [root.loops[i] for i in dims.kB] != list(root.roles.k[-1:]):
            raise NotPorted("its block of scales is not its last loop")


def _check_attention(root: Nest, read: Read, sizes: dict[str, int | None]) -> None:
    roles, (q, k, v, *_) = root.attention_roles, root.inputs
    if not (roles.n and roles.k1) or None in (sizes[x] for x in roles.n + roles.k1):
        raise NotPorted("its attention's head or values have no loop, or one of unknown size")
    if not q.dtype == k.dtype == v.dtype:
        raise NotPorted("its attention's Q, K and V differ in type")
    maps = [x.value for x in read.op.attributes["indexing_maps"]]
    detail = iree_codegen.get_attention_op_detail(*maps[:3], maps[-3])
    found = (detail.batch_dims, detail.m_dims, detail.n_dims, detail.k1_dims, detail.k2_dims)
    if tuple(tuple(root.loops[i] for i in dims) for dims in found) != roles:
        raise NotPorted("its attention broadcasts in an unusual way")
