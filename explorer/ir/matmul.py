"""Matrix multiplication, plain and scaled."""

from dataclasses import dataclass
from math import lcm
from typing import Annotated

from iree_explorer.ir.dtypes import F4, F8, FLOATS, MX_SCALE, OCP_F8, accumulator, is_integer
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import Choice, Dynamic, DynamicSize
from iree_explorer.ir.op import Extent, Op, Tensor

_INPUT_TYPES = (*FLOATS, "i8", *F8)
InputType = Annotated[str, Choice(_INPUT_TYPES)]
Layout = Annotated[str, Choice(("nn", "nt", "tn", "tt"))]
OutputType = Annotated[str | None, Choice((*FLOATS, "i32", "i8", *F8))]
EPILOGUES = ("none", "bias", "bias_gelu", "residual", "accumulate")

MX_BLOCK = 32


def in_blocks(dynamic: Dynamic | None, size: str, axis: str, block: int) -> Dynamic | None:
    """If `size` is the dynamic one, what is known of the `axis` that counts its blocks."""
    if dynamic is None or dynamic.size != size:
        return dynamic
    return Dynamic(axis, lcm(dynamic.multiple, block) // block)


def _batch_axes(batch: int, dynamic: Dynamic | None) -> tuple[str, ...]:
    return ("batch",) if batch > 1 or (dynamic and dynamic.size == "batch") else ()


def check_output_type(dtype: str, out: str) -> None:
    if is_integer(out) != is_integer(dtype):
        raise InputError(
            f"out={out} doesn't go with dtype={dtype}:"
            " both must be integers, or both floating-point."
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Matmul(Op):
    """C = A x B, row-major. `layout` names A (n: MxK, t: KxM), then B (n: KxN, t: NxK).

    B has the type `b_dtype` if that is given, and `out` is the accumulator's type unless given.
    A bias or a residual has the output's type; `accumulate` adds into an existing accumulator.
    """

    name = "matmul"
    example = "matmul m=512 n=8192 k=28672 layout=nt"
    main_size = "m"
    roundable = ("m", "n", "k")

    m: Extent
    n: Extent
    k: Extent
    batch: Extent = 1
    dtype: InputType = "f16"
    b_dtype: Annotated[str | None, Choice(_INPUT_TYPES)] = None
    layout: Layout = "nn"
    out: OutputType = None
    epilogue: Annotated[str, Choice(EPILOGUES)] = "none"
    dynamic: Annotated[Dynamic | None, DynamicSize(("m", "n", "k", "batch"))] = None

    def _check(self) -> None:
        self._follow("b_dtype", self.dtype)
        self._follow("out", self.sum_type)
        if self.epilogue == "bias_gelu" and is_integer(self.sum_type):
            raise InputError(f"epilogue=bias_gelu needs a floating-point dtype, not {self.dtype}.")
        check_output_type(self.b_type if is_integer(self.dtype) else self.dtype, self.result_type)

    @property
    def b_type(self) -> str:
        return self.b_dtype or self.dtype

    @property
    def sum_type(self) -> str:
        """The accumulator's type: of the two that A and B would have, the one that holds more."""
        own = accumulator(self.dtype)
        if self.b_dtype is None:
            return own
        return max(own, accumulator(self.b_dtype), key=("i32", "f32", "f64").index)

    @property
    def result_type(self) -> str:
        return self.out or self.sum_type

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def batch_axes(self) -> tuple[str, ...]:
        return _batch_axes(self.batch, self.dynamic)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        batch = self.batch_axes
        a = self._tensor("a", self.dtype, (*batch, *("mk" if self.layout[0] == "n" else "km")))
        b = self._tensor("b", self.b_type, (*batch, *("kn" if self.layout[1] == "n" else "nk")))
        match self.epilogue:
            case "bias" | "bias_gelu":
                return a, b, self._tensor("bias", self.result_type, "n")
            case "residual":
                return a, b, self.results[0]._replace(name="residual")
            case "accumulate":
                return a, b, self.results[0]._replace(name="c", dtype=self.sum_type)
        return a, b

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (self._tensor("result", self.result_type, (*self.batch_axes, "m", "n")),)


@dataclass(frozen=True, kw_only=True, repr=False)
class Swiglu(Op):
    """silu(X x Gate) * (X x Up), the first half of a gated feed-forward layer.

    X is MxK. Both weights are NxK in layout nt, and KxN in layout nn. The products are summed in
    f32. The result has the inputs' type, or f32 if that is an f8.
    """

    name = "swiglu"
    example = "swiglu m=1024 n=14336 k=4096"
    main_size = "m"

    m: Extent
    n: Extent
    k: Extent
    dtype: Annotated[str, Choice(("f16", "bf16", "f32", *F8))] = "f16"
    layout: Annotated[str, Choice(("nt", "nn"))] = "nt"
    dynamic: Annotated[Dynamic | None, DynamicSize(("m",))] = None

    @property
    def result_type(self) -> str:
        return "f32" if self.dtype in F8 else self.dtype

    @property
    def flops(self) -> int:
        return 4 * self.m * self.n * self.k

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        axes = "nk" if self.layout == "nt" else "kn"
        weights = (self._tensor(name, self.dtype, axes) for name in ("gate", "up"))
        return self._tensor("x", self.dtype, "mk"), *weights

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (self._tensor("result", self.result_type, "mn"),)


@dataclass(frozen=True, kw_only=True, repr=False)
class ScaledMatmul(Op):
    """A matmul of MX formats, in layout nt: each 32 elements along K share a power-of-two scale.

    Four-bit elements arrive two to a byte, the first in the low half.
    """

    name = "scaled_matmul"
    example = "scaled_matmul m=512 n=8192 k=8192"
    main_size = "m"

    m: Extent
    n: Extent
    k: Extent
    batch: Extent = 1
    dtype: Annotated[str, Choice((F4, *OCP_F8))] = F4
    dynamic: Annotated[Dynamic | None, DynamicSize(("m", "n", "k", "batch"))] = None

    def _check(self) -> None:
        if self.k % MX_BLOCK:
            raise InputError(f"k must be a multiple of the MX block of {MX_BLOCK}, not {self.k}.")

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def blocks(self) -> int:
        return self.k // MX_BLOCK

    @property
    def stored_block(self) -> int:
        """The elements in which one block is stored."""
        return MX_BLOCK // 2 if self.dtype == F4 else MX_BLOCK

    @property
    def batch_axes(self) -> tuple[str, ...]:
        return _batch_axes(self.batch, self.dynamic)

    @property
    def dynamic_axis(self) -> Dynamic | None:
        """As `dynamic`, but for K it is the number of blocks that is unknown."""
        return in_blocks(self.dynamic, "k", "blocks", MX_BLOCK)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        stored = "i8" if self.dtype == F4 else self.dtype
        a, b = ((*self.batch_axes, side, "blocks") for side in "mn")
        return (
            self._tensor("a", stored, (*a, "stored_block")),
            self._tensor("b", stored, (*b, "stored_block")),
            self._tensor("a_scale", MX_SCALE, a),
            self._tensor("b_scale", MX_SCALE, b),
        )

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (self._tensor("result", "f32", (*self.batch_axes, "m", "n")),)
