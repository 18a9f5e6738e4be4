"""A kernel's function, as the compiler holds it just before choosing its config, as a dispatch.

Whatever would make the port's answer a guess raises NotPorted.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import iree_codegen

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dtypes import F8
from iree_explorer.ir.nest import Dispatch, Group, LoopSizes, Nest
from iree_explorer.toolchain.importing.naming import named
from iree_explorer.toolchain.importing.ops import ARGMAX, ATTENTION, SCAN, NotPorted, Read, read_op

_FILL, _GENERIC, _MAP_STORE = "linalg.fill", "linalg.generic", "iree_linalg_ext.map_store"
_LOADS = ("iree_codegen.load_from_buffer", "iree_tensor_ext.dispatch.tensor.load")
_STORES = ("iree_codegen.store_to_buffer", "iree_tensor_ext.dispatch.tensor.store")
_RESHAPES = ("tensor.expand_shape", "tensor.collapse_shape")
# Ops that the choice of a config passes over.
_PLUMBING = re.compile(
    r"(arith|affine|math|util|hal|amdgpu|memref|func|iree_tensor_ext|index)\.|scf\.forall"
    r"|iree_codegen\.(load_from|store_to)_buffer|tensor\.(?!pad|concat|generate)"
)
_DATA_TILING = re.compile(r"iree_encoding\.|\.(un)?pack$|inner_tiled|mmt4d")


def is_dictated(function: Any) -> bool:
    text = function.get_asm(use_local_scope=True, large_elements_limit=1)
    return bool(re.search(r"\b(translation_info|lowering_config|compilation_info) = ", text))


def read_function(function: Any, scalar: bool, assumed: int) -> Dispatch:
    """`scalar` is whether it was formed as one workgroup; `assumed` is each unknown size."""
    text = function.get_asm(use_local_scope=True, large_elements_limit=1)
    if "iree_codegen.target_info" in text:
        raise NotPorted("it describes a target of its own")
    ops = list(_ops(function))
    reads = [read_op(op) for op in _compute_ops(ops)]
    root = _root(reads, ops)
    nests, sizes = named(reads, root)
    splits = _splits(ops, reads)
    nests = [
        replace(nest, accumulates=_is_in_place(read), partial=splits is not None)
        for nest, read in zip(nests, reads)
    ]
    stored = frozenset(
        operand.name
        for nest, read in zip(nests, reads)
        for operand, value in zip((nest.output, *nest.more_outputs), read.outputs)
        if any(use.owner.name in _STORES for use in value.uses)
    )
    group = Group(
        tuple(nests),
        also_stored=stored,
        reshapes=any(op.name in _RESHAPES for op in ops),
        computes_input=_is_computed(root.inputs),
        returns=all(op.name not in _STORES for op in ops),
        scalar=scalar,
    )
    _check(group, root, sizes)
    multiple = max(map(int, re.findall(r"udiv = (\d+)", text)), default=1)
    known = LoopSizes({loop: size or assumed for loop, size in sizes.items()})
    unknown = tuple(loop for loop, size in sizes.items() if size is None)
    return Dispatch(group, known, unknown, splits or 1, multiple)


def _ops(parent: Any) -> Iterator[Any]:
    """In order, with those inside a split reduction's loop."""
    blocks = parent.regions[0].blocks
    if len(blocks) != 1:
        raise NotPorted("it has branches")
    for view in blocks[0].operations:
        yield (op := view.operation)
        if op.name == "scf.forall":
            yield from _ops(op)


def _compute_ops(ops: Sequence[Any]) -> list[Any]:
    """Fills, pads and stores through an index map shape nothing, unless they are all there is."""
    found = []
    for op in ops:
        if _DATA_TILING.search(op.name):
            raise NotPorted(f"it has {op.name}, from data tiling")
        if op.name.startswith("linalg.") or op.name in (ARGMAX, ATTENTION, SCAN):
            found.append(op)
        elif not _PLUMBING.match(op.name) and op.name not in (_MAP_STORE, "tensor.pad"):
            raise NotPorted(f"it has {op.name}")
    if real := [op for op in found if op.name != _FILL]:
        return real
    if moves := [op.name for op in ops if op.name in (_MAP_STORE, "tensor.pad")]:
        raise NotPorted(f"it is only a {moves[0]}")
    if not found:
        raise NotPorted("it has no compute op")
    return found[-1:]


def _root(reads: Sequence[Read], ops: Sequence[Any]) -> Read:
    """Upstream, in initGPULaunchConfig, any named op outranks the generic ones before it."""
    root = next((read for read in reversed(reads) if read.nest.reduced), reads[-1])
    start = ops.index(root.op) + 1 if root.nest.reduced else 0
    for op in ops[start:]:
        outranks = op.name == "tensor.pad" or any(op == x.op and x is not root for x in reads)
        if outranks and op.name != _GENERIC:
            raise NotPorted(f"its main op is a fused {op.name}")
    nest = root.nest
    transposes = any(nest.spans(x) and x.axes[-1:] != nest.loops[-1:] for x in nest.operands)
    if transposes and root.op.name != _GENERIC and not nest.reduced:
        raise NotPorted(f"its main op is {root.op.name}, which is usually generalised first")
    return root


def _splits(ops: Sequence[Any], reads: Sequence[Read]) -> int | None:
    """Upstream: getSplitReductionTripCount."""
    loops = [op for op in ops if op.name == "scf.forall"]
    if not loops:
        return None
    [loop, *others] = loops
    bounds = [list(loop.attributes[f"static{x}"]) for x in ("LowerBound", "UpperBound", "Step")]
    mapping = str(loop.attributes["mapping"]) if "mapping" in loop.attributes else ""
    outside = any(read.op.parent != loop for read in reads)
    if others or outside or "split_reduction" not in mapping or min(map(min, bounds)) < 0:
        raise NotPorted("it has loops of its own, other than a split reduction's")
    return prod(ceil_div(upper - lower, step) for lower, upper, step in zip(*bounds))


def _is_computed(values: Iterable[Any]) -> bool:
    """Whether a linalg op leads up to any of them. Upstream: hasFusedLeadingOp."""
    makers = (x.owner for x in values if isinstance(x.type, ir.RankedTensorType))
    ops = (maker for maker in makers if not isinstance(maker, ir.Block))
    return any(op.name.startswith("linalg.") or _is_computed(op.operands) for op in ops)


def _is_in_place(read: Read) -> bool:
    """Upstream: isValidInPlaceAccumulatingOp."""
    load = getattr(getattr(read.init, "owner", None), "operation", None)
    users = [use.owner for use in read.outputs[0].uses]
    if not read.nest.reduced or load is None or load.name not in _LOADS or len(users) != 1:
        return False
    if users[0].name != _STORES[_LOADS.index(load.name)]:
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
    if root.kind in ("contraction", "convolution"):
        types = {x.dtype for x in root.inputs}
        if len(types) > 1 and types <= set(F8):
            raise NotPorted("it multiplies two kinds of f8")
    if root.kind == "convolution" and not root.inputs[0].windows:
        raise NotPorted("it is a convolution without a window")
    if root.kind == "scaled":
        dims = iree_codegen.infer_scaled_contraction_dimensions(read.op)
        if [root.loops[i] for i in dims.kB] != list(root.roles.k[-1:]):
            raise NotPorted("its block of scales is not its last loop")


def _check_attention(root: Nest, read: Read, sizes: dict[str, int | None]) -> None:
    roles, (q, k, v, *_) = root.attention_roles, root.inputs
    if len(roles.n) != 1 or len(roles.k1) != 1 or None in (sizes[x] for x in roles.n + roles.k1):
        raise NotPorted("its attention's head or values are not one loop of a known size")
    if not q.dtype == k.dtype == v.dtype:
        raise NotPorted("its attention's Q, K and V differ in type")
    maps = [x.value for x in read.op.attributes["indexing_maps"]]
    detail = iree_codegen.get_attention_op_detail(*maps[:3], maps[-3])
    found = (detail.batch_dims, detail.m_dims, detail.n_dims, detail.k1_dims, detail.k2_dims)
    if tuple(tuple(root.loops[i] for i in dims) for dims in found) != roles:
        raise NotPorted("its attention broadcasts in an unusual way")
