"""One compute op, read through IREE's Python bindings into a nest whose loops are only numbered."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from iree.compiler import ir
from iree.compiler.dialects import iree_codegen, linalg

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Kind, Loops, Nest, Operand, Window

ATTENTION, ARGMAX, SCAN = (
    f"iree_linalg_ext.{x}" for x in ("online_attention", "arg_compare", "scan")
)
_TERM = r"(d\d+)(?: \* (\d+))?"
_SLOW_COST, _SOFTMAX_COST = 8, 12  # vector instructions, as lowering counts them
_FREE = ("linalg.yield", "linalg.index", "arith.constant")
_NAMES = {"contraction": "matmul", "scaled": "matmul", "convolution": "conv"}


class NotPorted(Exception):
    """The message says what about the dispatch the port doesn't cover."""


class Read(NamedTuple):
    """The nest's loops are d0, d1 and so on, and its operands have no names yet."""

    op: Any
    nest: Nest
    sizes: dict[str, int | None]
    inputs: list[Any]  # the MLIR values
    outputs: list[Any]  # the results, or the buffers that are written
    init: Any


def read_op(op: Any) -> Read:
    values = list(op.operands)
    count = len(op.results) or 1
    if op.name in (ARGMAX, SCAN):
        return _read_along_axis(op, values[0])
    maps = op.attributes["indexing_maps"] if op.name == ATTENTION else linalg.get_indexing_maps(op)
    if maps is None:
        raise NotPorted(f"it has {op.name}")
    indices = [_indices(x.value) for x in maps]
    loops = tuple(f"d{i}" for i in range(maps[0].value.n_dims))
    if op.name == ATTENTION:
        del values[3], indices[3]  # the scale
    sizes: dict[str, int | None] = {}
    for value, index in zip(values, indices):
        for text, size in zip(index, _shape(value)):
            if text in loops:
                sizes[text] = sizes.get(text) or size
    if len(sizes) < len(loops) or any(0 in _shape(value) for value in values):
        raise NotPorted("a loop has no size")
    reduced = [loop for loop in loops if loop not in indices[-count]]
    operands = [_operand(*pair, reduced, sizes) for pair in zip(values, indices)]
    inputs, outputs = operands[:-count], operands[-count:]
    _check_outputs(op, outputs, loops, reduced)
    kind = _kind(op, inputs, reduced)
    name = _NAMES.get(kind) or (kind if kind != "generic" else "reduce" if reduced else "map")
    body = op.regions[0].blocks[0]
    nest = Nest(
        name,
        kind,
        loops,
        tuple(inputs),
        outputs[0],
        cost=_SOFTMAX_COST if kind == "attention" else 1 if kind in _NAMES else _cost(body),
        more_outputs=tuple(outputs[1:]),
        one_combiner=kind == "attention" or _has_one_combiner(body, outputs, loops),
        widens=_widens(op, inputs, outputs, reduced),
    )
    return Read(op, nest, sizes, values[:-count], list(op.results) or values[-1:], values[-count])


def _read_along_axis(op: Any, source: Any) -> Read:
    shape = _shape(source)
    loops = tuple(f"d{i}" for i in range(len(shape)))
    along = loops[op.attributes["dimension"].value]
    x = Operand("", _element(source), loops)
    if op.name == SCAN:
        nest = Nest("scan", "scan", loops, (x,), x, scanned=along)
    else:
        kept = tuple(loop for loop in loops if loop != along)
        best, index = (Operand("", _element(value), kept) for value in op.results)
        nest = Nest("argmax", "argmax", loops, (x,), best, more_outputs=(index,))
    results = list(op.results)[: 1 + len(nest.more_outputs)]
    return Read(op, nest, dict(zip(loops, shape)), [source], results, None)


def _indices(affine_map: Any) -> list[str]:
    return [str(result) for result in affine_map.results]


def _shape(value: Any) -> list[int | None]:
    return [size if size >= 0 else None for size in getattr(value.type, "shape", ())]


def _element(value: Any) -> str:
    kind = value.type
    if getattr(kind, "encoding", None):
        raise NotPorted("a tensor has an encoding, from data tiling")
    name = str(getattr(kind, "element_type", kind))
    if name not in BITS:
        raise NotPorted(f"it computes on {name}")
    return name


def _operand(
    value: Any, indices: Sequence[str], reduced: Sequence[str], sizes: dict[str, int | None]
) -> Operand:
    axes: list[str] = []
    windows, irregular = [], False
    for text, size in zip(indices, _shape(value)):
        pair = re.fullmatch(f"{_TERM} \\+ {_TERM}", text)
        if pair and (pair[1] in reduced) != (pair[3] in reduced):
            steps = {pair[1]: int(pair[2] or 1), pair[3]: int(pair[4] or 1)}
            position, within = sorted(steps, key=reduced.__contains__)
            reach = sum(((sizes[loop] or 1) - 1) * step for loop, step in steps.items())
            overshot = size is not None and reach + 1 < size
            windows.append(Window(position, within, max(steps.values()) == 1, overshot))
            axes += position, within
        else:
            irregular |= text not in sizes
            axes += re.findall(r"d\d+", text)
    distinct = tuple(dict.fromkeys(axes))
    irregular |= len(distinct) < len(axes)
    return Operand("", _element(value), distinct, tuple(windows), irregular=irregular)


def _check_outputs(op: Any, outputs: list[Operand], loops: Loops, reduced: list[str]) -> None:
    if not all(x.regular for x in outputs):
        raise NotPorted("a result is indexed by something else than its loops")
    if op.name == "linalg.generic":
        kinds = op.attributes["iterator_types"]
        if [x for x, kind in zip(loops, kinds) if "reduction" in str(kind)] != reduced:
            raise NotPorted("its reductions are not the loops that its result lacks")


def _kind(op: Any, inputs: list[Operand], reduced: list[str]) -> Kind:
    if op.name == ATTENTION:
        return "attention"
    if not op.results:
        if reduced or not all(isinstance(x.type, ir.MemRefType) for x in op.operands):
            raise NotPorted("it works on buffers, and is no copy")
        return "copy"
    if not reduced:
        return "generic"
    if linalg.isa_contraction_op(op):
        return "contraction"
    if linalg.isa_convolution_op(op):
        return "convolution"
    if iree_codegen.isa_scaled_contraction_op(op):
        return "scaled"
    if 2 < len(inputs) == len(op.results) + 1:
        raise NotPorted("it may be several contractions fused side by side")
    return "generic"


def _cost(body: Any) -> int:
    names = [x.operation.name for x in body.operations if x.operation.name not in _FREE]
    slow = ("math.", "arith.div", "arith.rem")
    return max(1, sum(_SLOW_COST if name.startswith(slow) else 1 for name in names))


def _has_one_combiner(body: Any, outputs: list[Operand], loops: Loops) -> bool:
    """Upstream: checkSingleCombiner."""
    yielded = body.operations[len(body.operations) - 1].operands
    combined = 0
    for argument, result, output in zip(list(body.arguments)[-len(outputs) :], yielded, outputs):
        users = [use.owner for use in argument.uses]
        binary = len(users) == 1 and len(users[0].operands) == 2
        if binary and list(users[0].results) == [result] and len(list(result.uses)) == 1:
            combined += 1
        elif output.axes != loops:
            return False
    return combined == 1


def _widens(op: Any, inputs: list[Operand], outputs: list[Operand], reduced: list[str]) -> bool:
    """Upstream: isBitExtendOp."""
    rank = max([len(x.axes) for x in inputs], default=0)
    if op.name != "linalg.generic" or reduced or len(outputs) > 1 or not rank:
        return False
    widest = max(BITS[x.dtype] for x in inputs if len(x.axes) == rank)
    names = (x.operation.name for x in op.regions[0].blocks[0].operations)
    return widest < BITS[outputs[0].dtype] and not any(x.startswith("math.") for x in names)
