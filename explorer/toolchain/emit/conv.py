"""A convolution as iree-turbine's BOO writes it: one generic op, whatever the direction.

The data gradient convolves the padded, zero-stuffed gradient with the flipped filter. The weight
gradient convolves the image with the gradient, stride and dilation having changed places.
"""

from iree_explorer.ir.conv import Conv2d
from iree_explorer.ir.dtypes import accumulator
from iree_explorer.ir.op import Tensor
from iree_explorer.toolchain.emit.builder import Function, Scalar, Value


def emit_conv(op: Conv2d) -> str:
    f = Function(op)
    (image, other), [result] = op.arguments, op.results
    x, y = f.arguments
    slides = {side: op.slide(side) for side in "hw"}
    if op.direction == "backward_data":
        x, y = _spread_gradient(f, op, x, image), _flipped(f, y, other)
        windows = {f"o{s}": f"{s} + k{s} * {slides[s].dilation}" for s in "hw"}
    else:
        x = _padded(f, x, [slides[axis].pad if axis in slides else 0 for axis in image.axes])
        windows = {s: f"o{s} * {slides[s].stride} + k{s} * {slides[s].dilation}" for s in "hw"}
    loops = (*result.axes, *(axis for axis in other.axes if axis not in result.axes))
    inputs = [(x, [windows.get(axis, axis) for axis in image.axes]), (y, other.axes)]
    output = (f.zeros(result.shape, accumulator(op.dtype)), result.axes)
    return f.finish(f.converted(f.generic(loops, inputs, output, f.multiply_add), result.dtype))


def _padded(f: Function, x: Value, pads: list[int]) -> Value:
    if not any(pads):
        return x
    zero = f.constant(0, x.dtype)
    result = x._replace(shape=tuple(int(size) + 2 * pad for size, pad in zip(x.shape, pads)))
    name = f.assign(f"tensor.pad {x.ssa} low{pads} high{pads} {{")
    f.region(["index"] * len(pads), lambda *_: zero, "tensor.yield")
    f.line(f"}} : {x.type} to {result.type}")
    return result._replace(ssa=name)


def _spread_gradient(f: Function, op: Conv2d, gradient: Value, tensor: Tensor) -> Value:
    slides = {"oh": op.slide("h"), "ow": op.slide("w")}
    reach = {"oh": slides["oh"].dilation * (op.kh - 1), "ow": slides["ow"].dilation * (op.kw - 1)}
    offsets = [reach[axis] - slides[axis].pad if axis in reach else 0 for axis in tensor.axes]
    strides = [slides[axis].stride if axis in reach else 1 for axis in tensor.axes]
    if max(strides) == 1:
        return _padded(f, gradient, offsets)
    spread = {"oh": op.h + reach["oh"], "ow": op.w + reach["ow"]}
    zeros = f.zeros([spread.get(x, size) for x, size in zip(tensor.axes, tensor.shape)], op.dtype)
    place = f"{zeros.ssa}{offsets} {list(tensor.shape)} {strides}"
    text = f"tensor.insert_slice {gradient.ssa} into {place} : {gradient.type} into {zeros.type}"
    return zeros._replace(ssa=f.assign(text))


def _flipped(f: Function, weights: Value, tensor: Tensor) -> Value:
    sizes = dict(zip(tensor.axes, tensor.shape))
    if sizes["kh"] == sizes["kw"] == 1:
        return weights

    def mirrored(_: Scalar) -> Scalar:
        indices = [
            f.apply("arith.subi", f.constant(size - 1, "index"), f.index(place))
            if axis in ("kh", "kw") and size > 1
            else f.index(place)
            for place, (axis, size) in enumerate(sizes.items())
        ]
        at = f"{weights.ssa}[{', '.join(index.ssa for index in indices)}]"
        return Scalar(f.assign(f"tensor.extract {at} : {weights.type}"), weights.dtype)

    return f.generic(tensor.axes, [], (f.empty(tensor.shape, weights.dtype), tensor.axes), mirrored)
