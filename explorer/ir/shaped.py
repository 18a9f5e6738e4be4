"""Ops on one tensor of a given shape: reductions, norms, elementwise ops, transposes and scans."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Annotated, ClassVar, Self

from iree_explorer.ir.dtypes import FLOATS, accumulator, is_integer
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import AXES, MAX_RANK, SHAPE, Choice
from iree_explorer.ir.op import Op, Tensor

Axes = Annotated[tuple[int, ...], AXES]
OptionalAxes = Annotated[tuple[int, ...] | None, AXES]
AnyType = Annotated[str, Choice((*FLOATS, "i8", "i32"))]
FloatType = Annotated[str, Choice(FLOATS)]
SIDES = tuple([sys.intern(f"d{axis}") for axis in range(MAX_RANK)])


@dataclass(frozen=True, kw_only=True, repr=False)
class Shaped(Op):
    """The sizes of `shape` are named d0, d1 and so on."""

    main_size = "d0"
    flops_per_element: ClassVar[int] = 1

    shape: Annotated[tuple[int, ...], SHAPE]
    dtype: AnyType = "f16"

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(SIDES, self.shape))

    def with_sizes(self, sizes: Mapping[str, int]) -> Self:
        return self.changed(shape=tuple((self.sizes | dict(sizes)).values()))

    def line_with(self, sizes: Mapping[str, str]) -> str:
        sides = (sizes.get(name, str(size)) for name, size in self.sizes.items())
        return super().line_with({"shape": "x".join(sides)})

    @property
    def flops(self) -> int:
        return self.flops_per_element * prod(self.shape)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        return (Tensor("x", self.shape, self.dtype),)

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (Tensor("result", self.shape, self.dtype),)

    def shape_without(self, axes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(size for axis, size in enumerate(self.shape) if axis not in axes)

    def _settle_axes(self, name: str, *, single: bool = False, ordered: bool = False) -> None:
        """Check a field of axes against the shape, and count them all from the front."""
        given, rank = getattr(self, name), len(self.shape)
        if given is None:
            return
        if not all(-rank <= axis < rank for axis in given):
            raise InputError(f"{name} must be from 0 to {rank - 1} for this shape.")
        axes = [axis % rank for axis in given]
        if len(set(axes)) < len(axes):
            raise InputError(f"{name} names an axis twice.")
        if single and len(axes) > 1:
            raise InputError(f"{name} takes one axis here, not {len(axes)}.")
        object.__setattr__(self, name, tuple(axes if ordered else sorted(axes)))


@dataclass(frozen=True, kw_only=True, repr=False)
class Reduce(Shaped):
    """A sum is in the accumulator's type. `argmax` gives the maximum and its first i32 index."""

    name = "reduce"
    example = "reduce shape=512x4096 axes=1"

    axes: Axes
    kind: Annotated[str, Choice(("sum", "max", "argmax"))] = "sum"

    def _check(self) -> None:
        self._settle_axes("axes", single=self.kind == "argmax")

    @property
    def results(self) -> tuple[Tensor, ...]:
        dtype = accumulator(self.dtype) if self.kind == "sum" else self.dtype
        result = Tensor("result", self.shape_without(self.axes), dtype)
        return (
            (result, Tensor("index", result.shape, "i32")) if self.kind == "argmax" else (result,)
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class AlongAxis(Shaped):
    """`axis` is the last unless given."""

    axis: OptionalAxes = None

    def _check(self) -> None:
        self._settle_axes("axis", single=True)
        self._follow("axis", (len(self.shape) - 1,))

    @property
    def along(self) -> int:
        return self.axis[0] if self.axis else len(self.shape) - 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Softmax(AlongAxis):
    name = "softmax"
    example = "softmax shape=32x4096"
    flops_per_element = 5

    dtype: FloatType = "f16"


@dataclass(frozen=True, kw_only=True, repr=False)
class Scan(AlongAxis):
    """An inclusive running sum, in the tensor's own type."""

    name = "scan"
    example = "scan shape=4096x256"


@dataclass(frozen=True, kw_only=True, repr=False)
class Norm(Shaped):
    """Over `axes`, the last unless given, with a learned scale of their shape."""

    epsilon: ClassVar[float] = 1e-5

    dtype: FloatType = "f16"
    axes: OptionalAxes = None

    def _check(self) -> None:
        self._settle_axes("axes")
        self._follow("axes", (len(self.shape) - 1,))

    @property
    def over(self) -> tuple[int, ...]:
        return self.axes or (len(self.shape) - 1,)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        scale = Tensor("scale", tuple(self.shape[axis] for axis in self.over), self.dtype)
        return (*super().arguments, scale)


@dataclass(frozen=True, kw_only=True, repr=False)
class Layernorm(Norm):
    name = "layernorm"
    example = "layernorm shape=512x4096"
    flops_per_element = 7


@dataclass(frozen=True, kw_only=True, repr=False)
class Rmsnorm(Norm):
    name = "rmsnorm"
    example = "rmsnorm shape=512x4096"
    flops_per_element = 4


@dataclass(frozen=True, kw_only=True, repr=False)
class Elementwise(Shaped):
    """`broadcast` lists the axes that the second operand of `add` or `mul` lacks."""

    name = "elementwise"
    example = "elementwise shape=4096x512"

    fn: Annotated[str, Choice(("add", "mul", "gelu"))] = "add"
    broadcast: OptionalAxes = None

    def _check(self) -> None:
        self._settle_axes("broadcast")
        if self.fn == "gelu" and self.broadcast:
            raise InputError("fn=gelu has no second operand to broadcast.")
        if self.fn == "gelu" and is_integer(self.dtype):
            raise InputError(f"fn=gelu needs a floating-point dtype, not {self.dtype}.")

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        other = Tensor("y", self.shape_without(self.broadcast or ()), self.dtype)
        return super().arguments if self.fn == "gelu" else (*super().arguments, other)


@dataclass(frozen=True, kw_only=True, repr=False)
class Transpose(Shaped):
    """Axis i of the result is axis perm[i] of the input, whose shape is `shape`."""

    name = "transpose"
    example = "transpose shape=4096x512 perm=1,0"

    perm: Axes

    def _check(self) -> None:
        self._settle_axes("perm", ordered=True)
        if len(self.perm) != len(self.shape):
            raise InputError(f"perm must name each of the shape's {len(self.shape)} axes.")

    @property
    def results(self) -> tuple[Tensor, ...]:
        return (Tensor("result", tuple(self.shape[axis] for axis in self.perm), self.dtype),)
