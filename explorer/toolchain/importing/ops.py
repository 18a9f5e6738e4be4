"""A linalg op or an attention, read into a nest whose loops are only numbered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import iree_codegen, linalg

from iree_explorer.ir import costs
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Kind, Loops, Nest, Operand, Window
from iree_explorer.toolchain.importing import bodies
from iree_explorer.toolchain.importing.values import (
    NotPorted,
    Read,
    element_type,
    extents_of,
    maker,
    shape_of,
    slice_of,
)

ATTENTION = "iree_linalg_ext.online_attention"
_TERM = r"(d\d+)(?: \* (\d+))?"
_PRODUCTS = {
    "contraction": "matmul",
    "scaled": "matmul",
    "horizontal": "matmuls",
    "convolution": "conv",
}


def read_structured(op: Any) -> Read:
    values = list(op.operands)
    count = len(op.results) or 1
    maps = op.attributes["indexing_maps"] if op.name == ATTENTION else linalg.get_indexing_maps(op)
    if maps is None:
        raise NotPorted(f"it has {op.name}")
    indices = [[str(result) for result in x.value.results] for x in maps]
    loops = tuple(f"d{i}" for i in range(maps[0].value.n_dims))
    if op.name == ATTENTION:
        del values[3], indices[3]  # the scale
    extents = extents_of(loops, zip(values, indices))
    sizes = {loop: extent.size for loop, extent in extents.items()}
    reduced = [loop for loop in loops if loop not in indices[-count]]
    operands = [_operand(*pair, reduced, sizes) for pair in zip(values, indices)]
    inputs, outputs = operands[:-count], operands[-count:]
    _check_outputs(op, outputs, loops, reduced)
    kind = _kind(op, inputs, outputs, reduced)
    results = list(op.results) or values[-1:]
    if kind == "attention":  # the maximum and the sum are results only if something wants them
        wanted = [0, *(i for i in (1, 2) if any(True for _ in results[i].uses))]
        outputs, results = [outputs[i] for i in wanted], [results[i] for i in wanted]
    name = _PRODUCTS.get(kind) or (kind if kind != "generic" else "reduce" if reduced else "map")
    body, init = op.regions[0].blocks[0], values[-count]
    lookups = bodies.lookups(body)
    nest = Nest(
        name,
        kind,
        loops,
        tuple(inputs),
        outputs[0],
        cost=costs.BY_KIND.get(kind) or bodies.cost(body, inputs, loops),
        more_outputs=tuple(outputs[1:]),
        one_combiner=kind == "attention"
        or not reduced
        or bodies.has_one_combiner(body, outputs, loops),
        widens=_widens(op, inputs, outputs, reduced),
        start=_start(init, outputs[0], kind) if reduced else None,
        lookups=tuple(Operand("", element_type(x), loops, irregular=True) for x in lookups),
        finds_argmax=len(reduced) == 1
        and [x.axes for x in inputs] == [loops]
        and count == 2
        and bodies.is_argmax(body, init, loops.index(reduced[0])),
    )
    return Read(op, nest, extents, values[:-count], results, init, lookups)


def _start(init: Any, output: Operand, kind: Kind) -> Operand | None:
    """A constant counts only for a product, and only if it isn't zero."""
    fill = maker(init, "linalg.fill")
    if fill is None:
        return None if maker(init, "tensor.empty") else output
    constant = maker(fill.operands[0], "arith.constant")
    is_zero = constant is not None and getattr(constant.attributes["value"], "value", None) == 0
    return None if is_zero or kind not in _PRODUCTS else output._replace(axes=())


def _operand(
    value: Any, indices: Sequence[str], reduced: Sequence[str], sizes: dict[str, int | None]
) -> Operand:
    axes: list[str] = []
    windows, irregular = [], False
    for text, size in zip(indices, shape_of(value)):
        pair = re.fullmatch(f"{_TERM} \\+ {_TERM}", text)
        if pair and (pair[1] in reduced) != (pair[3] in reduced):
            steps = {pair[1]: int(pair[2] or 1), pair[3]: int(pair[4] or 1)}
            position, within = sorted(steps, key=reduced.__contains__)
            reach = sum(((sizes[loop] or 1) - 1) * step for loop, step in steps.items())
            overshot = size is not None and reach + 1 < size
            dense = max(steps.values()) == 1
            windows.append(Window(position, within, dense, overshot, steps[within] > 1))
            axes += position, within
        else:
            irregular |= text not in sizes
            axes += re.findall(r"d\d+", text)
    distinct = tuple(dict.fromkeys(axes))
    irregular |= len(distinct) < len(axes)
    return Operand("", element_type(value), distinct, tuple(windows), _is_sliced(value), irregular)


def _is_sliced(value: Any) -> bool:
    if pad := maker(value, "tensor.pad"):
        return slice_of(pad.operands[0]) is not None
    cut = slice_of(value)
    return cut is not None and any(step != 1 for step in cut.attributes["static_strides"])


def _check_outputs(op: Any, outputs: list[Operand], loops: Loops, reduced: list[str]) -> None:
    if not all(x.regular for x in outputs):
        raise NotPorted("a result is indexed by something else than its loops")
    if op.name == "linalg.generic":
        kinds = op.attributes["iterator_types"]
        if [x for x, kind in zip(loops, kinds) if "reduction" in str(kind)] != reduced:
            raise NotPorted("its reductions are not the loops that its result lacks")


def _kind(op: Any, inputs: list[Operand], outputs: list[Operand], reduced: list[str]) -> Kind:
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
    shaped = 2 < len(inputs) == len(outputs) + 1 and all(x.regular for x in inputs)
    if shaped and bodies.multiplies_side_by_side(op.regions[0].blocks[0]):
        return "horizontal"
    return "generic"


def as_softmax(reads: Sequence[Read]) -> Iterator[Read]:
    """With the kind "softmax" for a maximum, a sum of exponentials from it, and its reader."""
    generic = [read for read in reads if read.op.name == "linalg.generic"]
    marked = set()
    for top, total in combinations([read for read in generic if read.nest.reduced], 2):
        fed = top.outputs[0] in total.inputs
        if fed and bodies.has(top.op, "arith.maxnumf") and bodies.has(total.op, "math.exp"):
            marked |= {top.op, total.op, *(x.op for x in generic if total.outputs[0] in x.inputs)}
    for read in reads:
        yield read._replace(nest=replace(read.nest, kind="softmax")) if read.op in marked else read


def _widens(op: Any, inputs: list[Operand], outputs: list[Operand], reduced: list[str]) -> bool:
    """Upstream: isBitExtendOp."""
    rank = max([len(x.axes) for x in inputs], default=0)
    if op.name != "linalg.generic" or reduced or len(outputs) > 1 or not rank or not op.results:
        return False
    if not any(use.owner.name.startswith("linalg.") for use in op.results[0].uses):
        return False  # it matters only to an op that reads the result
    widest = max(BITS[x.dtype] for x in inputs if len(x.axes) == rank)
    names = (x.operation.name for x in op.regions[0].blocks[0].operations)
    return widest < BITS[outputs[0].dtype] and not any(x.startswith("math.") for x in names)
