"""BOO's aten lines: an op, then its inputs' sizes, types, strides and values, as profiled."""

import json
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from iree_explorer.ir import dtypes
from iree_explorer.ir.attention import Attention
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import Reduce, Softmax

_FORM = """aten::mm "[[M, K], [K, N]]" "['float', 'float']" "[[K, 1], [N, 1]]" "['', '']\""""


class _Input(NamedTuple):
    shape: list[int]
    dtype: str
    strides: list[int]
    value: str


def read_aten(line: str) -> Op:
    name = line.split()[0]
    if name not in _READERS:
        raise unknown("aten op", name, _READERS)
    try:
        lists = [json.loads(text.replace("'", '"')) for text in shlex.split(line)[1:]]
        inputs = [_Input(*parts) for parts in zip(*lists, strict=True)]
        return _READERS[name](*inputs)
    except InputError:
        raise
    except ValueError, TypeError, LookupError, AttributeError, RecursionError:
        raise InputError(f"The inputs don't suit {name}. A line is written: {_FORM}") from None


def _letter(matrix: _Input) -> str:
    """Transposition is in the strides. That of a side of size 1 says nothing."""
    (rows, columns), (down, across) = matrix.shape[-2:], matrix.strides[-2:]
    if across == 1 and (down >= columns or rows == 1):
        return "n"
    if down == 1 or rows == 1:
        return "t"
    if across == 1 or columns == 1:
        return "n"
    raise InputError(f"Neither side of a matrix with strides {matrix.strides} is contiguous.")


def _product(a: _Input, b: _Input, epilogue: str = "none") -> Op:
    *batch, m, k = a.shape
    if b.shape[:-1] != [*batch, k] or len(batch) > 1 or a.dtype != b.dtype:
        raise InputError(f"Can't multiply {a.shape} of {a.dtype} by {b.shape} of {b.dtype}.")
    sizes = {"m": m, "n": b.shape[-1], "k": k, "batch": batch[0] if batch else 1}
    fields: dict[str, Any] = sizes | {"layout": _letter(a) + _letter(b), "epilogue": epilogue}
    return Matmul(**fields, dtype=a.dtype, out=a.dtype)


def _added_product(addend: _Input, a: _Input, b: _Input, *scalars: _Input) -> Op:
    if scalars and float(scalars[0].value) == 0:
        return _product(a, b)
    one_row = len(addend.shape) < 2 or addend.shape[-2] == 1 or addend.strides[-2] == 0
    return _product(a, b, "bias" if one_row else "residual")


def _attention(q: _Input, k: _Input, v: _Input, *rest: _Input) -> Op:
    """The rest are the mask, the dropout, and whether it is causal."""
    batch, heads, q_len, head_dim = [1, 1, *q.shape][-max(4, len(q.shape)) :]
    kv_heads, kv_len, v_dim = [1, *v.shape][-3:]
    if k.shape != [*v.shape[:-1], head_dim]:
        raise InputError(f"K is {k.shape}, which doesn't go with Q, {q.shape}, and V, {v.shape}.")
    causal = len(rest) > 2 and rest[2].value == "True"
    return Attention(
        batch=batch,
        heads=heads,
        kv_heads=None if kv_heads == heads else kv_heads,
        q_len=q_len,
        kv_len=kv_len,
        head_dim=head_dim,
        v_dim=None if v_dim == head_dim else v_dim,
        dtype=dtypes.canonical(q.dtype),
        mask="causal" if causal else "dense" if rest and rest[0].shape else "none",
    )


def _argmax(x: _Input, axis: _Input, *_: _Input) -> Op:
    return Reduce(shape=tuple(x.shape), axes=(int(axis.value),), kind="argmax", dtype=x.dtype)


def _softmax(x: _Input, axis: _Input, *_: _Input) -> Op:
    return Softmax(shape=tuple(x.shape), axis=(int(axis.value),), dtype=x.dtype)


_READERS: dict[str, Callable[..., Op]] = {
    "aten::mm": lambda a, b: _product(a, b),
    "aten::bmm": lambda a, b: _product(a, b),
    "aten::addmm": _added_product,
    "aten::baddbmm": _added_product,
    "aten::scaled_dot_product_attention": _attention,
    "aten::argmax": _argmax,
    "aten::softmax": _softmax,
    "aten::_softmax": _softmax,
}
