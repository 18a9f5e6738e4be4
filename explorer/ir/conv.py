"""Two-dimensional convolution."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, NamedTuple

from iree_explorer.ir.dtypes import accumulator
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import SIZE, Choice, Size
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


@cache
def _axes(layout: str, grouped: bool) -> Mapping[str, tuple[str, ...]]:
    return {
        name: tuple(sys.intern(axis) for axis in axes.split() if axis != "g" or grouped)
        for name, axes in zip("xwy", _AXES[layout])
    }


class Slide(NamedTuple):
    """How the filter moves along one side of the image."""

    stride: int
    dilation: int
    pad: int

    def positions(self, size: int, window: int) -> int:
        return (size + 2 * self.pad - self.dilation * (window - 1) - 1) // self.stride + 1


_slide = lru_cache(maxsize=256)(Slide)  # there are few, and a sweep asks for each many times


@dataclass(frozen=True, kw_only=True, repr=False)
class Conv2d(Op):
    """All sizes are the forward convolution's: `h` and `w` before padding, `c` and `f` over all
    groups. `stride_w`, `dilation_w` and `pad_w` follow the height's unless given. The backward
    directions take the gradient of its result, `y`."""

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
    stride_w: Annotated[int | None, SIZE] = None
    dilation_w: Annotated[int | None, SIZE] = None
    pad_w: Annotated[int | None, Size(least=0)] = None

    def _check(self) -> None:
        for name in Slide._fields:
            self._follow(f"{name}_w", getattr(self, name))
        self._follow("out", accumulator(self.dtype))
        check_output_type(self.dtype, self.result_type)
        if self.c % self.groups or self.f % self.groups:
            raise InputError(
                f"c={self.c} and f={self.f} must be multiples of groups={self.groups}."
            )
        for side, window in (("h", self.kh), ("w", self.kw)):
            _, dilation, pad = self.slide(side)
            reach, size = dilation * (window - 1), getattr(self, side) + 2 * pad
            if reach >= size:
                raise InputError(
                    f"The filter spans {reach + 1}, and {side} is {size} with padding."
                )
            if self.direction == "backward_data" and pad > reach:
                raise InputError(f"backward_data needs pad to be at most dilation x (k{side} - 1).")

    def slide(self, side: str) -> Slide:
        if side == "h":
            return _slide(self.stride, self.dilation, self.pad)
        pad = self.pad if self.pad_w is None else self.pad_w
        return _slide(self.stride_w or self.stride, self.dilation_w or self.dilation, pad)

    @property
    def sizes(self) -> dict[str, int]:
        sizes = {**super().sizes, **self._given}
        return {name: size for name, size in sizes.items() if size is not None}

    @property
    def result_type(self) -> str:
        return self.out or accumulator(self.dtype)

    @property
    def extents(self) -> dict[str, int]:
        """The size of every axis that `axes` names."""
        return {
            "n": self.n,
            "h": self.h,
            "w": self.w,
            "g": self.groups,
            "c": self.c // self.groups,
            "f": self.f // self.groups,
            "kh": self.kh,
            "kw": self.kw,
            "oh": self.slide("h").positions(self.h, self.kh),
            "ow": self.slide("w").positions(self.w, self.kw),
        }

    @property
    def axes(self) -> Mapping[str, tuple[str, ...]]:
        """For the image `x`, the filter `w` and the forward result `y`."""
        return _axes(self.layout, self.groups > 1)

    @property
    def operands(self) -> str:
        """Which of x, w and y are the windowed input, the other input and the result."""
        return ("xwy", "ywx", "xyw")[DIRECTIONS.index(self.direction)]

    @property
    def flops(self) -> int:
        rows = self.slide("h").positions(self.h, self.kh) * self.kh
        columns = self.slide("w").positions(self.w, self.kw) * self.kw
        return 2 * self.n * rows * columns * self.f * (self.c // self.groups)

    def _operand(self, name: str, dtype: str) -> Tensor:
        axes = self.axes[name]
        return Tensor(name, tuple(map(self.extents.__getitem__, axes)), dtype, axes)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        return tuple(self._operand(name, self.dtype) for name in self.operands[:2])

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (self._operand(self.operands[2], self.result_type),)
