"""The compute ops that have no indexing maps, each read into a nest with numbered loops.

An operand that is `irregular` here has as many elements as its axes say, but in other places.
"""

from collections.abc import Callable
from typing import Any

from iree_explorer.ir.nest import Kind, Nest, Operand
from iree_explorer.toolchain.importing.values import (
    Extent,
    NotPorted,
    Read,
    element_type,
    extents_of,
    loops_over,
    maker,
    shape_of,
)

_BUTTERFLY_COST = 5  # for each complex element
_WINOGRAD_COST = 16  # two products with an 8x8 matrix


def _over(value: Any) -> dict[str, Extent]:
    loops = loops_over(value)
    return extents_of(loops, [(value, loops)])


def _along_axis(op: Any, kind: Kind) -> Read:
    """A scan, an argmax, a sort or a top-k."""
    source, results = op.operands[0], list(op.results)[: 1 if kind == "scan" else None]
    loops = loops_over(source)
    along = loops[op.attributes["dimension"].value]
    inputs = list(op.operands)[: len(results) if kind == "sort" else 1]
    reduces = kind in ("argmax", "topk")
    kept = tuple(loop for loop in loops if loop != along) if reduces else loops
    first, *others = (Operand("", element_type(x), kept, irregular=kind == "topk") for x in results)
    nest = Nest(
        kind,
        kind,
        loops,
        tuple(Operand("", element_type(x), loops) for x in inputs),
        first,
        sequential=() if reduces else (along,),
        more_outputs=tuple(others),
    )
    return Read(op, nest, _over(source), inputs, results)


def _indexed(op: Any, kind: Kind) -> Read:
    """A gather loops over its result and a scatter over its updates; outer loops pick an index."""
    first, indices, *_, last = op.operands
    dense, sparse = (last, first) if kind == "gather" else (first, last)
    loops = loops_over(dense)
    slice_rank = len(shape_of(sparse)) - len(op.attributes["dimension_map"])
    batch = loops[: len(loops) - slice_rank]
    is_unique = "unique_indices" not in op.attributes or op.attributes["unique_indices"].value
    picks = Operand("", element_type(indices), batch, irregular=len(shape_of(indices)) > len(batch))
    nest = Nest(
        kind,
        kind,
        loops,
        (Operand("", element_type(first), loops, irregular=kind == "gather"), picks),
        Operand("", element_type(last), loops, irregular=kind == "scatter"),
        sequential=() if is_unique else batch,
    )
    return Read(op, nest, _over(dense), [first, indices], list(op.results), last)


def _moved(op: Any, kind: Kind, over_result: bool) -> Read:
    """An op that only puts elements in other places. It loops over its result or its source."""
    source, result = op.operands[0], op.results[0]
    extents = _over(result if over_result else source)
    loops, dtype = tuple(extents), element_type(source)
    read = Operand("", dtype, loops, irregular=over_result)
    nest = Nest(kind, kind, loops, (read,), read._replace(irregular=not over_result))
    return Read(op, nest, extents, [source], [result])


def _fft(op: Any) -> Read:
    stage, *coefficients, real, imaginary = op.operands
    if (constant := maker(stage, "arith.constant")) is None:
        raise NotPorted("its FFT's stage is not a constant")
    loops = loops_over(real)
    parts = (Operand("", element_type(real), loops),) * 2
    nest = Nest(
        "fft",
        "fft",
        loops,
        parts,
        parts[0],
        cost=_BUTTERFLY_COST,
        sequential=() if coefficients else loops[-1:],
        more_outputs=parts[1:],
        butterfly=1 << constant.attributes["value"].value,
    )
    return Read(op, nest, _over(real), [real, imaginary], list(op.results))


def _winograd(op: Any, kind: Kind, to_tiles: bool) -> Read:
    """The transformed tensor's first two axes lie within a tile. They become the last loops."""
    source, result = op.operands[0], op.results[0]
    tiles = result if to_tiles else source
    loops = loops_over(tiles)
    axes = loops[-2:] + loops[:-2]
    read = Operand("", element_type(source), loops if to_tiles else axes, irregular=to_tiles)
    written = Operand("", element_type(result), axes if to_tiles else loops, irregular=not to_tiles)
    nest = Nest("winograd", kind, loops, (read,), written, cost=_WINOGRAD_COST)
    return Read(op, nest, extents_of(loops, [(tiles, axes)]), [source], [result])


READERS: dict[str, Callable[[Any], Read]] = {
    "iree_linalg_ext.scan": lambda op: _along_axis(op, "scan"),
    "iree_linalg_ext.arg_compare": lambda op: _along_axis(op, "argmax"),
    "iree_linalg_ext.sort": lambda op: _along_axis(op, "sort"),
    "iree_linalg_ext.topk": lambda op: _along_axis(op, "topk"),
    "iree_linalg_ext.topk_v2": lambda op: _along_axis(op, "topk"),
    "iree_linalg_ext.gather": lambda op: _indexed(op, "gather"),
    "iree_linalg_ext.scatter": lambda op: _indexed(op, "scatter"),
    "iree_linalg_ext.map_store": lambda op: _moved(op, "relayout", over_result=False),
    "iree_linalg_ext.map_load": lambda op: _moved(op, "gather", over_result=True),
    "iree_linalg_ext.im2col": lambda op: _moved(op, "gather", over_result=True),
    "linalg.pack": lambda op: _moved(op, "pack", over_result=True),
    "linalg.unpack": lambda op: _moved(op, "gather", over_result=True),
    "tensor.pad": lambda op: _moved(op, "pad", over_result=True),
    "iree_linalg_ext.fft": _fft,
    "iree_linalg_ext.winograd.input_transform": lambda op: _winograd(op, "winograd", True),
    "iree_linalg_ext.winograd.output_transform": lambda op: _winograd(op, "winograd", False),
    "iree_linalg_ext.winograd.filter_transform": lambda op: _winograd(op, "winograd_filter", True),
}
