"""Two-dimensional convolution."""

from dataclasses import dataclass
from typing import Annotated

from iree_explorer.ir.dtypes import accumulator
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import Choice, Size
from iree_explorer.ir.matmul import InputType, OutputType, check_output_type
from iree_explorer.ir.op import Extent, Op, Tensor

# The axes of the image, the filter and the forward result. `g` is there only with groups; `c` and
# `f` are then one group's.
_AXES = {
    "nhwc_fhwc": ("n h w g c", "g f kh kw c", "n oh ow g f"),
    "nhwc_hwcf": ("n h w g c", "kh kw c g f", "n oh ow g f"),
    "nchw_fchw": ("n g c h w", "g f c kh kw", "n g f oh ow"),
}
DIRECTIONS = ("forward", "backward_data", "backward_weight")


@dataclass(frozen=True, kw_only=True, repr=False)
class Conv2d(Op):
    """All sizes are the forward convolution's: `h` and `w` before padding, `c` and `f` over all
    groups. The backward directions take the gradient of its result, `y`."""

    name = "conv2d"
    example = "conv2d n=16 h=56 w=56 c=64 f=128 kh=3 kw=3 pad=1"
    main_size = "c"
    roundable = ("c", "f")

    n: Extent
    h: Extent
    w: Extent
    c: Extent
    f: Extent
    kh: Extent
    kw: Extent
    stride: Extent = 1
    dilation: Extent = 1
    pad: Annotated[int, Size(least=0)] = 0
    groups: Extent = 1
    dtype: InputType = "f16"
    out: OutputType = None
    layout: Annotated[str, Choice(tuple(_AXES))] = "nhwc_fhwc"
    direction: Annotated[str, Choice(DIRECTIONS)] = "forward"

    def _check(self) -> None:
        self._follow("out", accumulator(self.dtype))
        check_output_type(self.dtype, self.result_type)
        if self.c % self.groups or self.f % self.groups:
            raise InputError(
                f"c={self.c} and f={self.f} must be multiples of groups={self.groups}."
            )
        for side, window in (("h", self.kh), ("w", self.kw)):
            reach, size = self.dilation * (window - 1), getattr(self, side) + 2 * self.pad
            if reach >= size:
                raise InputError(
                    f"The filter spans {reach + 1}, and {side} is {size} with padding."
                )
            if self.direction == "backward_data" and self.pad > reach:
                raise InputError(f"backward_data needs pad to be at most dilation x (k{side} - 1).")

    @property
    def result_type(self) -> str:
        return self.out or accumulator(self.dtype)

    @property
    def extents(self) -> dict[str, int]:
        """The size of every axis that `axes` names."""
        span = 2 * self.pad + self.dilation - 1
        return {
            "n": self.n,
            "h": self.h,
            "w": self.w,
            "g": self.groups,
            "c": self.c // self.groups,
            "f": self.f // self.groups,
            "kh": self.kh,
            "kw": self.kw,
            "oh": (self.h + span - self.dilation * self.kh) // self.stride + 1,
            "ow": (self.w + span - self.dilation * self.kw) // self.stride + 1,
        }

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        """For the image `x`, the filter `w` and the forward result `y`."""
        return {
            name: tuple(axis for axis in axes.split() if axis != "g" or self.groups > 1)
            for name, axes in zip("xwy", _AXES[self.layout])
        }

    @property
    def operands(self) -> str:
        """Which of x, w and y are the windowed input, the other input and the result."""
        return ("xwy", "ywx", "xyw")[DIRECTIONS.index(self.direction)]

    @property
    def flops(self) -> int:
        size = self.extents
        return 2 * self.n * size["oh"] * size["ow"] * self.f * size["c"] * self.kh * self.kw

    def _operand(self, name: str, dtype: str) -> Tensor:
        axes = self.axes[name]
        return Tensor(name, tuple(map(self.extents.__getitem__, axes)), dtype, axes)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        return tuple(self._operand(name, self.dtype) for name in self.operands[:2])

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (self._operand(self.operands[2], self.result_type),)
