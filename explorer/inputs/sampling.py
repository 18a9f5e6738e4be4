"""Random problems, for checking the port and the model against a compiler."""

from collections.abc import Callable
from random import Random
from typing import Any

from iree_explorer.ir.catalog import OPS
from iree_explorer.ir.conv import DIRECTIONS
from iree_explorer.ir.dtypes import FLOATS, FNUZ_F8, OCP_F8
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import Choice, DynamicSize
from iree_explorer.ir.op import Op

Fields = dict[str, Any]


def _size(rng: Random, largest: int) -> int:
    """Log-uniform, then often moved onto or next to the multiples that the rules test for."""
    size = int(largest ** rng.random())
    unit = rng.choice([1, 1, 4, 16, 32, 64, 128, 1 << size.bit_length() - 1])
    return size if size < unit else size // unit * unit + (rng.random() < 0.05)


def _sometimes(rng: Random, value: object, otherwise: object = None) -> object:
    return value if rng.random() < 0.25 else otherwise


def _matmul(rng: Random, f8: str) -> Fields:
    dtype = rng.choice([*FLOATS, "f16", "bf16", "i8", f8])
    sizes = {"m": _size(rng, 20_000), "n": _size(rng, 20_000), "k": _size(rng, 60_000)}
    batch = _sometimes(rng, _size(rng, 64), 1)
    other = (
        rng.choice([*FLOATS, "i8", *(FNUZ_F8 if f8 in FNUZ_F8 else OCP_F8)])
        if rng.random() < 0.15
        else None
    )
    return sizes | {"batch": batch, "dtype": dtype, "b_dtype": other, "out": _sometimes(rng, dtype)}


def _swiglu(rng: Random, f8: str) -> Fields:
    sizes = {"m": _size(rng, 20_000), "n": _size(rng, 30_000), "k": _size(rng, 20_000)}
    return sizes | {"dtype": rng.choice(["f16", "f16", "bf16", "f32", f8])}


def _scaled_matmul(rng: Random, f8: str) -> Fields:
    sizes = {"m": _size(rng, 20_000), "n": _size(rng, 20_000), "k": 32 * _size(rng, 1000)}
    return sizes | {"batch": _sometimes(rng, _size(rng, 16), 1)}


def _conv2d(rng: Random, f8: str) -> Fields:
    dtype, groups = rng.choice([*FLOATS, "f16", "bf16", "i8", f8]), rng.choice([1, 1, 1, 3, 4, 16])
    window = rng.choice([1, 1, 2, 3, 3, 3, 5, 7])
    return {
        "n": _size(rng, 64),
        "h": _size(rng, 200),
        "w": _size(rng, 200),
        "c": groups * _size(rng, 2000 // groups**2),
        "f": groups * _size(rng, 2000 // groups**2),
        "kh": _sometimes(rng, 1, window),
        "kw": window,
        "stride": _sometimes(rng, rng.randint(2, 3), 1),
        "dilation": _sometimes(rng, 2, 1),
        "pad": rng.choice([0, window // 2]),
        "stride_w": _sometimes(rng, rng.randint(1, 2)),
        "dilation_w": _sometimes(rng, 1),
        "pad_w": _sometimes(rng, window // 2),
        "groups": groups,
        "dtype": dtype,
        "out": _sometimes(rng, dtype),
        "direction": _sometimes(rng, rng.choice(DIRECTIONS[1:]), "forward"),
    }


def _attention(rng: Random, f8: str) -> Fields:
    def length() -> int:
        return rng.choice([_size(rng, 10_000), 16 * _size(rng, 600)])

    kv_heads, head = _size(rng, 16), rng.choice([64, 128, _size(rng, 300)])
    return {
        "batch": _size(rng, 8),
        "heads": kv_heads * rng.choice([1, 1, 3, 4, 8]),
        "kv_heads": kv_heads,
        "q_len": _sometimes(rng, 1, length()),
        "kv_len": length(),
        "head_dim": head,
        "v_dim": _sometimes(rng, 16 * _size(rng, 16)),
        "dtype": rng.choice(["f16", "f16", "bf16", "f32", f8]),
        "state": _sometimes(rng, True, False),
        "page_size": _sometimes(rng, rng.choice([1, 16, 16, 32, 128])),
        "kv_splits": _sometimes(rng, rng.choice([1, 2, 8]), 1),
    }


def _shaped(*axis_fields: str) -> Callable[[Random, str], Fields]:
    def draw(rng: Random, f8: str) -> Fields:
        rank = rng.choice([1, 2, 2, 2, 3, 3, 4])
        shape = [_size(rng, int(2 ** (26 / rank)) if rank > 1 else 100_000) for _ in range(rank)]
        shuffled = rng.sample(range(rank), rank)
        some = rng.choice([[rank - 1], shuffled[: rng.randint(1, rank)]])
        axes = {
            "axes": some,
            "axis": some[-1],
            "perm": shuffled,
            "broadcast": _sometimes(rng, some),
        }
        return {"shape": shape} | {name: axes[name] for name in axis_fields}

    return draw


FAMILIES: dict[str, Callable[[Random, str], Fields]] = {
    "matmul": _matmul,
    "scaled_matmul": _scaled_matmul,
    "swiglu": _swiglu,
    "conv2d": _conv2d,
    "attention": _attention,
    "reduce": _shaped("axes"),
    "softmax": _shaped("axis"),
    "layernorm": _shaped("axes"),
    "rmsnorm": _shaped("axes"),
    "elementwise": _shaped("broadcast"),
    "transpose": _shaped("perm"),
    "scan": _shaped("axis"),
}


def random_op(rng: Random, name: str, f8_types: tuple[str, ...]) -> Op:
    """Choices that the family leaves open are drawn evenly. Impossible draws are drawn again."""
    op = OPS[name]
    while True:
        fields = FAMILIES[name](rng, rng.choice(f8_types))
        for field, kind, _ in op.fields().values():
            if isinstance(kind, Choice):
                fields.setdefault(field, rng.choice(kind.options))
            elif isinstance(kind, DynamicSize) and rng.random() < 0.15:
                fields[field] = f"{rng.choice(kind.sizes)}/{rng.choice([1, 1, 4, 16, 64])}"
        try:
            return op(**fields)
        except InputError:
            continue
