"""Matrix multiplication."""

from dataclasses import dataclass
from typing import Annotated

from iree_explorer.ir.dtypes import F8, FLOATS, accumulator, is_integer
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import Choice
from iree_explorer.ir.op import Extent, Op, Tensor

InputType = Annotated[str, Choice((*FLOATS, "i8", *F8))]
OutputType = Annotated[str | None, Choice((*FLOATS, "i32", "i8", *F8))]
EPILOGUES = ("none", "bias", "bias_gelu", "residual", "accumulate")


@dataclass(frozen=True, kw_only=True, repr=False)
class Matmul(Op):
    """C = A x B, row-major. `layout` names A (n: MxK, t: KxM), then B (n: KxN, t: NxK).

    `out` is the accumulator's type unless given. A bias or a residual has the output's type;
    `accumulate` adds into an existing accumulator.
    """

    name = "matmul"
    example = "matmul m=512 n=8192 k=28672 layout=nt"
    main_size = "m"

    m: Extent
    n: Extent
    k: Extent
    batch: Extent = 1
    dtype: InputType = "f16"
    layout: Annotated[str, Choice(("nn", "nt", "tn", "tt"))] = "nn"
    out: OutputType = None
    epilogue: Annotated[str, Choice(EPILOGUES)] = "none"

    def _check(self) -> None:
        self._follow("out", accumulator(self.dtype))
        if self.epilogue == "bias_gelu" and is_integer(self.dtype):
            raise InputError(f"epilogue=bias_gelu needs a floating-point dtype, not {self.dtype}.")
        if is_integer(self.result_type) != is_integer(self.dtype):
            raise InputError(
                f"out={self.out} doesn't go with dtype={self.dtype}:"
                " both must be integers, or both floating-point."
            )

    @property
    def result_type(self) -> str:
        return self.out or accumulator(self.dtype)

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    def _tensor(self, name: str, rows: int, columns: int, dtype: str) -> Tensor:
        return Tensor(name, (self.batch,) * (self.batch > 1) + (rows, columns), dtype)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        m, n, k = self.m, self.n, self.k
        a = self._tensor("a", *((m, k) if self.layout[0] == "n" else (k, m)), self.dtype)
        b = self._tensor("b", *((k, n) if self.layout[1] == "n" else (n, k)), self.dtype)
        match self.epilogue:
            case "bias" | "bias_gelu":
                return a, b, Tensor("bias", (n,), self.result_type)
            case "residual":
                return a, b, self._tensor("residual", m, n, self.result_type)
            case "accumulate":
                return a, b, self._tensor("c", m, n, accumulator(self.dtype))
        return a, b

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (self._tensor("result", self.m, self.n, self.result_type),)
