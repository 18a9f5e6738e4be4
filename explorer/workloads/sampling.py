"""Random problems, for checking the port and the model against a compiler."""

from collections.abc import Callable
from random import Random

from iree_explorer.ir.dtypes import FLOATS, is_integer
from iree_explorer.ir.matmul import EPILOGUES, Matmul
from iree_explorer.ir.op import Op


def _size(rng: Random, largest: int) -> int:
    """Log-uniform, then often moved onto or next to the multiples that the rules test for."""
    size = int(largest ** rng.random())
    unit = rng.choice([1, 1, 4, 16, 32, 64, 128, 1 << size.bit_length() - 1])
    return size if size < unit else size // unit * unit + (rng.random() < 0.05)


def _matmul(rng: Random, f8: str) -> Op:
    dtype = rng.choice([*FLOATS, "f16", "bf16", "i8", f8])
    epilogues = [x for x in EPILOGUES if not (x == "bias_gelu" and is_integer(dtype))]
    return Matmul(
        m=_size(rng, 20_000),
        n=_size(rng, 20_000),
        k=_size(rng, 60_000),
        batch=_size(rng, 64) if rng.random() < 0.4 else 1,
        dtype=dtype,
        layout=rng.choice(["nn", "nt", "tn", "tt"]),
        out=rng.choice([None, None, dtype]),
        epilogue=rng.choice(["none", "none", *epilogues]),
    )


FAMILIES: dict[str, Callable[[Random, str], Op]] = {"matmul": _matmul}


def random_op(rng: Random, family: str, f8_types: tuple[str, ...]) -> Op:
    return FAMILIES[family](rng, rng.choice(f8_types))
