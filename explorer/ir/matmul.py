"""Matrix multiplication, plain and scaled."""

from dataclasses import dataclass
from typing import Annotated

from iree_explorer.ir.dtypes import F4, F8, FLOATS, MX_SCALE, OCP_F8, accumulator, is_integer
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import Choice, Dynamic, DynamicSize
from iree_explorer.ir.op import Extent, Op, Tensor

InputType = Annotated[str, Choice((*FLOATS, "i8", *F8))]
OutputType = Annotated[str | None, Choice((*FLOATS, "i32", "i8", *F8))]
EPILOGUES = ("none", "bias", "bias_gelu", "residual", "accumulate")

MX_BLOCK = 32


def check_output_type(dtype: str, out: str) -> None:
    if is_integer(out) != is_integer(dtype):
        raise InputError(
            f"out={out} doesn't go with dtype={dtype}:"
            " both must be integers, or both floating-point."
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Matmul(Op):
    """C = A x B, row-major. `layout` names A (n: MxK, t: KxM), then B (n: KxN, t: NxK).

    `out` is the accumulator's type unless given. A bias or a residual has the output's type;
    `accumulate` adds into an existing accumulator.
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
    layout: Annotated[str, Choice(("nn", "nt", "tn", "tt"))] = "nn"
    out: OutputType = None
    epilogue: Annotated[str, Choice(EPILOGUES)] = "none"
    dynamic: Annotated[Dynamic | None, DynamicSize(("m", "n", "k", "batch"))] = None

    def _check(self) -> None:
        self._follow("out", accumulator(self.dtype))
        if self.epilogue == "bias_gelu" and is_integer(self.dtype):
            raise InputError(f"epilogue=bias_gelu needs a floating-point dtype, not {self.dtype}.")
        check_output_type(self.dtype, self.result_type)

    @property
    def result_type(self) -> str:
        return self.out or accumulator(self.dtype)

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def batch_axes(self) -> tuple[str, ...]:
        dynamic = self.dynamic and self.dynamic.size == "batch"
        return ("batch",) if self.batch > 1 or dynamic else ()

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        batch = self.batch_axes
        a = self._tensor("a", self.dtype, (*batch, *("mk" if self.layout[0] == "n" else "km")))
        b = self._tensor("b", self.dtype, (*batch, *("kn" if self.layout[1] == "n" else "nk")))
        match self.epilogue:
            case "bias" | "bias_gelu":
                return a, b, self._tensor("bias", self.result_type, "n")
            case "residual":
                return a, b, self.results[0]._replace(name="residual")
            case "accumulate":
                return a, b, self.results[0]._replace(name="c", dtype=accumulator(self.dtype))
        return a, b

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (self._tensor("result", self.result_type, (*self.batch_axes, "m", "n")),)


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
    dtype: Annotated[str, Choice((F4, *OCP_F8))] = F4

    def _check(self) -> None:
        if self.k % MX_BLOCK:
            raise InputError(f"k must be a multiple of the MX block of {MX_BLOCK}, not {self.k}.")

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * self.k

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        blocks = self.k // MX_BLOCK
        width, stored = (MX_BLOCK // 2, "i8") if self.dtype == F4 else (MX_BLOCK, self.dtype)
        return (
            Tensor("a", (self.m, blocks, width), stored),
            Tensor("b", (self.n, blocks, width), stored),
            Tensor("a_scale", (self.m, blocks), MX_SCALE),
            Tensor("b_scale", (self.n, blocks), MX_SCALE),
        )

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (Tensor("result", (self.m, self.n), "f32"),)
