"""Attention: the plain op, or the online one where its running state is wanted."""

from collections.abc import Sequence

from iree_explorer.ir.attention import Attention
from iree_explorer.toolchain.emit.builder import (
    Function,
    Indexed,
    Scalar,
    Value,
    affine_maps,
    operands,
)


def emit_attention(op: Attention) -> str:
    f = Function(op, op.dynamic_axis)
    inputs: list[Indexed] = [(x, tensor.axes) for x, tensor in zip(f.arguments, op.arguments)]
    if op.page_size:
        table, _ = inputs.pop()
        inputs[1:3] = [_gathered(f, pool, table) for pool in inputs[1:3]]
    if op.mask == "causal":
        inputs.append(_causal_mask(f, op))
    rows, split = op.row_axes, ("kv_splits",) * (op.kv_splits > 1)
    *row_shape, width = f.shape(op.results[0])
    loops = (*rows, *split, "value_dim", "head_dim", *op.key_axes[len(split) :])
    if not (op.state or split):
        output = (f.empty((*row_shape, width), op.result_type), (*rows, "value_dim"))
        return f.finish(*_attend(f, op, "attention", loops, inputs, [output]))

    shape, axes = (*row_shape, *[op.kv_splits] * len(split)), (*rows, *split)
    outputs = [
        (f.zeros((*shape, width), "f32"), (*axes, "value_dim")),
        (f.filled(shape, f.lowest("f32")), axes),
        (f.zeros(shape, "f32"), axes),
    ]
    weighted, maximum, total = _attend(f, op, "online_attention", loops, inputs, outputs)
    if split:
        result, maximum, total = _merged(f, op, weighted, maximum, total)
        result = f.converted(result, op.result_type)
    else:
        out = (*rows, "value_dim")
        result = f.generic(
            out,
            [(weighted, out), (total, rows)],
            (f.empty(weighted.shape, op.result_type), out),
            lambda x, total, _: f.cast(f.apply("arith.divf", x, total), op.result_type),
        )
    return f.finish(result, maximum, total) if op.state else f.finish(result)


def _gathered(f: Function, pool: Indexed, table: Value) -> Indexed:
    value, (_, *axes) = pool
    head = f"iree_linalg_ext.gather dimension_map = [0] ins({operands(value, table)})"
    pages = f.structured(head, f.empty(table.shape + value.shape[1:], value.dtype))
    return pages, ("batch", "pages", *axes)


def _attend(
    f: Function,
    op: Attention,
    name: str,
    loops: tuple[str, ...],
    inputs: list[Indexed],
    outputs: Sequence[Indexed],
) -> list[Value]:
    """In the generic op form, which every release from 3.10 on parses."""
    scale = f.constant(op.head_dim**-0.5, "f32")
    listed = [(x.ssa, x.type, axes) for x, axes in (*inputs, *outputs)]
    listed.insert(3, (scale.ssa, scale.dtype, ()))
    names, types, indices = zip(*listed)
    maps = affine_maps(loops, *indices).replace(">, ", ">,\n      ")
    head = f'"iree_linalg_ext.{name}"({", ".join(names)}) <{{indexing_maps = {maps}}}> ({{'
    results = f.several(head, *(x for x, _ in outputs))
    f.region(["f32"], lambda score: score, "iree_linalg_ext.yield")
    f.line(f"}}) : ({', '.join(types)}) -> ({', '.join(x.type for x in results)})")
    return results


def _causal_mask(f: Function, op: Attention) -> Indexed:
    """Computed from indices, as torch's is_causal is."""
    axes = ("q_len", *op.key_axes)
    dynamic = op.dynamic_axis and op.dynamic_axis.size
    shape = ["%size" if axis == dynamic else getattr(op, axis) for axis in axes]

    def size(name: str) -> Scalar:
        return (
            Scalar("%size", "index") if name == dynamic else f.constant(getattr(op, name), "index")
        )

    keys = f.multiply(size("pages"), size("page_size")) if op.page_size else size("kv_len")
    surplus = f.apply("arith.subi", keys, size("q_len"))
    offset = f.apply("arith.maxsi", surplus, f.constant(0, "index"))

    def visible(_: Scalar) -> Scalar:
        key = f.index(len(axes) - 1)
        if len(op.key_axes) > 1:
            key = f.add(key, f.multiply(f.index(1), size(op.key_axes[-1])))
        return f.apply("arith.cmpi sle,", key, f.add(f.index(0), offset))._replace(dtype="i1")

    return f.generic(axes, [], (f.empty(shape, "i1"), axes), visible), axes


def _merged(
    f: Function, op: Attention, weighted: Value, maximum: Value, total: Value
) -> tuple[Value, Value, Value]:
    """The result, maximum and sum over all keys, from the splits' states."""
    rows, parts = op.row_axes, (*op.row_axes, "kv_splits")
    shape = maximum.shape[:-1]
    overall = f.generic(
        parts,
        [(maximum, parts)],
        (f.filled(shape, f.lowest("f32")), rows),
        lambda x, best: f.apply("arith.maximumf", x, best),
    )

    def weight(own: Scalar, best: Scalar) -> Scalar:
        return f.apply("math.exp2", f.apply("arith.subf", own, best))

    maxima = [(maximum, parts), (overall, rows)]
    total = f.generic(
        parts,
        [(total, parts), *maxima],
        (f.zeros(shape, "f32"), rows),
        lambda x, own, best, sum_: f.multiply_add(x, weight(own, best), sum_),
    )

    def add_share(x: Scalar, own: Scalar, best: Scalar, whole: Scalar, sum_: Scalar) -> Scalar:
        return f.multiply_add(x, f.apply("arith.divf", weight(own, best), whole), sum_)

    inputs = [(weighted, (*parts, "value_dim")), *maxima, (total, rows)]
    output = (f.zeros((*shape, weighted.shape[-1]), "f32"), (*rows, "value_dim"))
    return f.generic((*rows, "value_dim", "kv_splits"), inputs, output, add_share), overall, total
