"""Each op in NumPy. Inputs arrive widened to f32 or f64, and results are not yet rounded."""

import itertools
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from .job import Problem

type Array = npt.NDArray[Any]

_QUERIES_AT_ONCE = 256  # keeps attention's scores small


def _gelu(x: Array) -> Array:
    """NumPy has no erf. Interpolated from the standard library's, to 1e-7."""
    points = np.linspace(-6, 6, 2**14 + 1)
    erf = np.interp(x / math.sqrt(2), points, [math.erf(point) for point in points])
    return np.asarray(x * (1 + erf) / 2)


def _matmul(op: Problem, a: Array, b: Array, *addends: Array) -> list[Array]:
    product = (a.mT if op.layout[0] == "t" else a) @ (b.mT if op.layout[1] == "t" else b)
    for addend in addends:
        product += addend
    return [_gelu(product) if op.epilogue == "bias_gelu" else product]


def _scaled_matmul(op: Problem, a: Array, b: Array, *scales: Array) -> list[Array]:
    def values(stored: Array, scale: Array) -> Array:
        if op.dtype == "f4E2M1FN":
            packed = stored.astype(np.int8).view(np.uint8)
            halves = np.stack([packed & 15, packed >> 4], -1).reshape(*scale.shape, -1)
            stored = halves.view(ml_dtypes.float4_e2m1fn).astype(scale.dtype)
        return np.asarray(stored * scale[..., None]).reshape(*scale.shape[:-1], -1)

    return [values(a, scales[0]) @ values(b, scales[1]).mT]


def _swiglu(op: Problem, x: Array, *weights: Array) -> list[Array]:
    gate, up = (x @ (each.T if op.layout == "nt" else each) for each in weights)
    return [gate / (1 + np.exp(-gate)) * up]


def _conv(op: Problem, first: Array, second: Array) -> list[Array]:
    """Every direction from the forward definition, one filter position at a time."""
    size, down, across = op.extents, *(SimpleNamespace(**op.slides[side]) for side in "hw")
    orders = {
        "x": ("n", "g", "c", "h", "w"),
        "w": ("g", "f", "c", "kh", "kw"),
        "y": ("n", "g", "f", "oh", "ow"),
    }
    tensors = {
        name: np.zeros([size[a] for a in order], first.dtype) for name, order in orders.items()
    }

    def as_stored(name: str) -> Array:
        """A view in the op's own layout."""
        axes = op.axes[name]
        order = [orders[name].index(axis) for axis in (axes if "g" in axes else ("g", *axes))]
        view = tensors[name].transpose(order)
        return view if "g" in axes else view[0]

    as_stored(op.operands[0])[...], as_stored(op.operands[1])[...] = first, second
    x = np.pad(tensors["x"], [(0, 0)] * 3 + [(down.pad,) * 2, (across.pad,) * 2])
    w, y = tensors["w"], tensors["y"]
    for i, j in itertools.product(range(op.kh), range(op.kw)):
        patch = x[..., i * down.dilation :: down.stride, j * across.dilation :: across.stride]
        patch = patch[..., : size["oh"], : size["ow"]]
        if op.direction == "forward":
            y += np.einsum("ngchw,gfc->ngfhw", patch, w[..., i, j], optimize=True)
        elif op.direction == "backward_data":
            patch += np.einsum("ngfhw,gfc->ngchw", y, w[..., i, j], optimize=True)
        else:
            w[..., i, j] = np.einsum("ngchw,ngfhw->gfc", patch, y, optimize=True)
    tensors["x"] = x[..., down.pad : down.pad + op.h, across.pad : across.pad + op.w]
    return [as_stored(op.operands[2])]


def _attention(op: Problem, q: Array, k: Array, v: Array, *mask: Array) -> list[Array]:
    """Plain attention over all keys, whatever `kv_splits` is."""
    heads = op.batch * op.key_heads
    if op.page_size:
        table, mask = mask[-1].astype(int), mask[:-1]
        k, v = k[table].swapaxes(1, 2), v[table].swapaxes(1, 2)
    k, v = k.reshape(heads, op.kv_len, -1), v.reshape(heads, op.kv_len, -1)
    q = q.reshape(heads, op.group * op.q_len, -1)
    result = np.empty((*q.shape[:2], op.value_dim), q.dtype)
    maximum, total = np.empty((2, *q.shape[:2]), q.dtype)
    for head, start in itertools.product(range(heads), range(0, q.shape[1], _QUERIES_AT_ONCE)):
        rows = np.arange(start, min(start + _QUERIES_AT_ONCE, q.shape[1]))
        scores = q[head, rows] @ k[head].T / math.sqrt(op.head_dim)
        if mask:
            scores += mask[0].reshape(op.q_len, -1)[rows % op.q_len]
        elif op.mask == "causal":
            last = rows % op.q_len + max(op.kv_len - op.q_len, 0)
            scores[np.arange(op.kv_len) > last[:, None]] = -np.inf
        maximum[head, rows] = scores.max(1)
        weights = np.exp(scores - maximum[head, rows, None])
        total[head, rows] = weights.sum(1)
        result[head, rows] = weights @ v[head] / total[head, rows, None]
    found = (result, maximum * math.log2(math.e), total)
    return [array.reshape(tensor.shape) for array, tensor in zip(found, op.results)]


def _reduce(op: Problem, x: Array) -> list[Array]:
    if op.kind == "sum":
        return [x.sum(op.axes, np.float64)]
    return [x.max(op.axes), *([x.argmax(op.axes[0])] if op.kind == "argmax" else [])]


def _softmax(op: Problem, x: Array) -> list[Array]:
    weights = np.exp(x - x.max(op.along, keepdims=True))
    return [weights / weights.sum(op.along, keepdims=True)]


def _norm(op: Problem, x: Array, scale: Array) -> list[Array]:
    if op.name == "layernorm":
        x = x - x.mean(op.over, keepdims=True)
    others = [axis for axis in range(x.ndim) if axis not in op.over]
    spread = np.sqrt((x * x).mean(op.over, keepdims=True) + op.epsilon)
    return [x / spread * np.expand_dims(scale, others)]


def _elementwise(op: Problem, x: Array, *other: Array) -> list[Array]:
    if op.fn == "gelu":
        return [_gelu(x)]
    y = np.expand_dims(other[0], op.broadcast or ())
    return [x + y if op.fn == "add" else x * y]


REFERENCES: dict[str, Callable[..., list[Array]]] = {
    "matmul": _matmul,
    "scaled_matmul": _scaled_matmul,
    "swiglu": _swiglu,
    "conv2d": _conv,
    "attention": _attention,
    "reduce": _reduce,
    "softmax": _softmax,
    "layernorm": _norm,
    "rmsnorm": _norm,
    "elementwise": _elementwise,
    "transpose": lambda op, x: [x.transpose(op.perm)],
    "scan": lambda op, x: [x.cumsum(op.along)],
}
