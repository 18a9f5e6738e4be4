"""The dispatches of a convolution: copies that prepare its operands, then the convolution."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from math import prod
from typing import NamedTuple

from iree_explorer.ir import costs
from iree_explorer.ir.conv import Conv2d
from iree_explorer.ir.dispatch import Dispatch, Group, LoopSizes
from iree_explorer.ir.dtypes import BITS, accumulator
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.nest import Kind, Loops, Nest, Operand, Window
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.forming import form, with_epilogue
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.lowering.rewrites import unit_loops, without
from iree_explorer.lowering.split import pieces_of

COPIED = Rule(
    "lowering.padding-copy",
    "TensorPadToTensorInsertSlicePass",
    "noted",
    "{tensor} is first copied into a larger tensor of zeros, by a kernel of its own.",
)
NO_WINDOW = Rule(
    "lowering.no-window",
    "ConvertStridedContractionToContractionPass",
    "noted",
    "No window slides, so this is no longer a convolution.",
)
FILTER_MOVED = Rule(
    "lowering.filter-last",
    "ConvertConvFilterToChannelsLastPass",
    "noted",
    "The filter's axes go from {before} to {after}, so that its input channels are innermost.",
)

_WORTH_MOVING = 384  # a 1x1 filter moves only if M, N and K all reach this


class _Axis(NamedTuple):
    """An axis of the windowed input is indexed by first * first_step + second * second_step."""

    axis: str
    first: str
    first_step: int
    second: str
    second_step: int
    size: int  # of the axis, with padding


def lower_conv(op: Conv2d, options: LoweringOptions, trace: Trace) -> list[Dispatch]:
    sizes, (image_name, other_name, result_name) = LoopSizes(op.extents), tuple(op.operands)
    axes = op.axes
    other_axes, result_axes = axes[other_name], axes[result_name]
    windows = [_axis(op, "h", "oh", "kh", sizes), _axis(op, "w", "ow", "kw", sizes)]
    stored = other_axes
    if options.filter_last and (moved := _channels_last(op, sizes)):
        trace(FILTER_MOVED, before=stored, after=moved)
        other_axes = moved
    loops = _loops(result_axes, other_axes)
    dropped = unit_loops({loop: sizes[loop] for loop in loops}, trace)
    image = _image(op, axes[image_name], windows, sizes)
    other = Operand(other_name, op.dtype, other_axes)
    if not image.windows:
        trace(NO_WINDOW)
    groups = _groups(loops, image, other, result_axes, op.out, dropped)

    before = []
    split = options.split_reduction and pieces_of(Dispatch(groups[0], sizes), options.hooks)
    grown = {window.axis: window.size for window in windows if window.size > sizes[window.axis]}
    if grown and split and options.fuse_padding and not (_is_spread(op) or image.sliced):
        # Each piece pads its own slice of the image. Upstream: FormSplitReductionDispatchesPass.
        groups = _groups(loops, image._replace(sliced=True), other, result_axes, op.out, dropped)
    elif (grown or _is_spread(op)) and (
        copy := _padding(op, grown, image, groups[0].root, sizes, options.fuse_padding)
    ):
        trace(COPIED, tensor=image.name)
        before.append(copy)
    if op.direction == "backward_data" and op.kh * op.kw > 1:
        flip, conv = _flip(other, dropped), groups[0].root
        if (
            options.aggressive_fusion
            and conv.spans(conv.inputs[1])
            and not split
            and stored == other_axes
        ):
            groups = (_after(flip, groups[0]), *groups[1:])
        else:
            before += form([flip], sizes, options, trace)
    elif stored != other_axes:
        before += form(_transposed(other, stored, dropped), sizes, options, trace)
    return before + form(groups, sizes, options, trace)


@cache
def _loops(result_axes: Loops, other_axes: Loops) -> Loops:
    return (*result_axes, *(axis for axis in other_axes if axis not in result_axes))


def _channels_last(op: Conv2d, sizes: LoopSizes) -> Loops | None:
    """The filter's axes under BOO's pipeline, if it moves them."""
    match op.direction, op.layout:
        case "forward", "nhwc_hwcf":
            made, summed, pixels = "f", "c", sizes["oh"] * sizes["ow"]
        case "backward_data", "nhwc_fhwc" | "nchw_fchw":
            made, summed, pixels = "c", "f", op.h * op.w
        case _:
            return None
    if op.kh == op.kw == 1 and min(op.n * pixels, sizes["c"], sizes["f"]) < _WORTH_MOVING:
        return None
    return (*["g"] * (op.groups > 1), made, "kh", "kw", summed)


@cache
def _transposed(weights: Operand, stored: Loops, dropped: Loops) -> tuple[Group, ...]:
    """The kernel that moves a filter's axes. There is none if only those of size 1 move."""
    source = Operand("stored", weights.dtype, stored)
    nest = without(Nest("transpose", "generic", weights.axes, (source,), weights), dropped)
    return () if nest.inputs[0].axes == nest.output.axes else (Group((nest,)),)


def _axis(op: Conv2d, side: str, position: str, within: str, sizes: Mapping[str, int]) -> _Axis:
    stride, dilation, pad = op.slide(side)
    if op.direction == "backward_data":
        size = sizes[side] + dilation * (sizes[within] - 1)
        return _Axis(position, side, 1, within, dilation, size)
    return _Axis(side, position, stride, within, dilation, sizes[side] + 2 * pad)


def _image(op: Conv2d, axes: Loops, windows: list[_Axis], sizes: Mapping[str, int]) -> Operand:
    """The windowed input, once a loop of size 1 has fallen out of each index that has one."""
    sliding, sliced, irregular = [], False, False
    for axis, first, first_step, second, second_step, size in windows:
        swaps, place = op.direction == "backward_weight", axes.index(axis)
        pair, step = ((second, first), first_step) if swaps else ((first, second), second_step)
        axes = (*axes[:place], *pair, *axes[place + 1 :])
        one, two = sizes[first], sizes[second]
        if one > 1 and two > 1:
            reach = (one - 1) * first_step + (two - 1) * second_step
            sliding.append(
                Window(*pair, first_step == second_step == 1, reach + 1 < size, step > 1)
            )
        elif one == two:
            irregular = irregular or size > 1
        elif (first_step if one > 1 else second_step) > 1:
            sliced = True
        elif one * two != size:
            cause = (
                "it drops a loop of size 1, and then rejects the input rows that no window reads."
            )
            raise CompilerFault(
                Failure("error", cause, "Crop those rows and columns off the input.")
            )
    return Operand(op.operands[0], op.dtype, axes, tuple(sliding), sliced, irregular)


@cache
def _groups(
    loops: Loops,
    image: Operand,
    other: Operand,
    axes: Loops,
    out: str | None,
    dropped: Loops,
) -> tuple[Group, ...]:
    sums = Operand("sums", accumulator(image.dtype), axes)
    kind: Kind = "generic" if image.irregular else "convolution" if image.windows else "contraction"
    conv = without(
        Nest("conv", kind, loops, (image, other), sums, cost=1 + image.irregular), dropped
    )
    if image.sliced and not conv.reduced:  # only contractions get their strides sliced
        inputs = (conv.inputs[0]._replace(irregular=True), conv.inputs[1])
        conv = replace(conv, inputs=inputs)
    if out is None:
        return (Group((conv,)),)
    convert = Nest("convert", "generic", axes, (sums,), Operand("result", out, axes))
    return with_epilogue(conv, without(convert, dropped))


@cache
def _flip(weights: Operand, dropped: Loops) -> Group:
    source = weights._replace(name="unflipped", irregular=True)
    flip = Nest("flip", "generic", weights.axes, (), weights, cost=costs.LOOKUP, lookups=(source,))
    return Group((without(flip, dropped),))


@cache
def _after(producers: Group, group: Group) -> Group:
    """From O2 on, an operand is computed in its reader's kernel if each element is read once."""
    return Group(producers.nests + group.nests, computes_input=group.root.kind == "contraction")


def _is_spread(op: Conv2d) -> bool:
    """Whether the gradient is written with strides, which takes a kernel even if nothing grows."""
    return op.direction == "backward_data" and any(op.slide(side).stride > 1 for side in "hw")


def _padding(
    op: Conv2d, grown: Mapping[str, int], image: Operand, conv: Nest, sizes: LoopSizes, fuse: bool
) -> Dispatch | None:
    """The kernel that makes the windowed input, whose `grown` axes are larger than the tensor's."""
    axes = op.axes[image.name]
    zeroed = prod([grown.get(axis, sizes[axis]) for axis in axes]) * BITS[op.dtype] // 8
    if _is_spread(op):
        kept = tuple(axis for axis in axes if sizes[axis] > 1)
        strided = any(op.slide(side).stride > 1 and f"o{side}" in kept for side in "hw")
        return Dispatch(_copy(op.dtype, kept, strided), sizes, zeroed=zeroed)
    kept = tuple(axis for axis in axes if sizes[axis] > 1 or axis in grown)
    if fuse and not (image.sliced and conv.reduced):  # the pad stays an op, next to its consumer
        if conv.kind == "convolution":
            return None
        padded = {axis: grown.get(axis, sizes[axis]) for axis in kept}
        slabs = (padded | {axis: (size - sizes[axis]) // 2} for axis, size in grown.items())
        return Dispatch(
            _pad(op.dtype, kept), sizes, borders=tuple(tuple(x.values()) for x in slabs)
        )
    if all(sizes[axis] == 1 for axis in kept[: max(map(kept.index, grown))]):
        return None  # the tensor lands in one contiguous piece, which is a plain transfer
    return Dispatch(_copy(op.dtype, kept), sizes, zeroed=zeroed)


@cache
def _copy(dtype: str, axes: Loops, strided: bool = False) -> Group:
    source = Operand("source", dtype, axes)
    padded = source._replace(name="padded", sliced=strided)
    return Group((Nest("pad", "copy", axes, (source,), padded),))


@cache
def _pad(dtype: str, axes: Loops) -> Group:
    source, padded = Operand("source", dtype, axes), Operand("padded", dtype, axes, irregular=True)
    return Group((Nest("pad", "relayout", axes, (source,), padded),))
