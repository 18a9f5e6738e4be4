"""MIOpenDriver's command lines, and those of iree-turbine's BOO, which lack the program's name.

The defaults and meanings are each tool's own. They differ in two places: without -F MIOpenDriver
runs all three convolutions and BOO the forward one; and BOO takes a GEMM's --a_w for M and --a_h
for K, the reverse of MIOpenDriver.
"""

import re
from collections.abc import Sequence
from typing import Any

from iree_explorer.inputs.notations.arguments import Arguments
from iree_explorer.ir.conv import DIRECTIONS, Conv2d, Slide
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import Layernorm

COMMAND = re.compile(r"(conv|gemm|layernorm)(|fp16|bfp16|int8)")
_TYPES = {"": "f32", "fp16": "f16", "bfp16": "bf16", "int8": "i8"}
_CONV_OPTIONS = {
    "n": "batchsize",
    "c": "in_channels",
    "H": "in_h",
    "W": "in_w",
    "k": "out_channels",
    "y": "fil_h",
    "x": "fil_w",
    "p": "pad_h",
    "q": "pad_w",
    "u": "conv_stride_h",
    "v": "conv_stride_w",
    "l": "dilation_h",
    "j": "dilation_w",
    "Y": "trans_output_pad_h",
    "X": "trans_output_pad_w",
    "g": "group_count",
    "m": "mode",
    "z": "pad_mode",
    "b": "bias",
    "F": "forw",
    "I": "in_layout",
    "f": "fil_layout",
    "O": "out_layout",
    "_": "spatial_dim",
}
_GEMM_OPTIONS = {
    "m": "a_h",
    "k": "a_w",
    "n": "b_w",
    "u": "transA",
    "v": "transB",
    "b": "batch_count",
    "C": "isColMajor",
    "B": "beta",
    "F": "forw",
}
_NORM_OPTIONS = {"X": "input", "o": "normalized_dim", "F": "forw"}
_LAYOUTS = {"NCHW": "nchw_fchw", "NHWC": "nhwc_fhwc"}


def read_driver(words: Sequence[str], boo: bool, notes: set[str]) -> list[Op]:
    """`words` start with the command, such as convfp16."""
    command = COMMAND.fullmatch(words[0]) if words else None
    if command is None:
        raise InputError(
            f"MIOpenDriver's {shorten(' '.join(words[:1]))} is not read; conv, gemm and layernorm"
            " are, plain or ending in fp16, bfp16 or int8."
        )
    dtype = _TYPES[command[2]]
    types = {"dtype": dtype, "out": "i32" if dtype == "i8" else dtype}
    if command[1] == "conv":
        return _convolutions(Arguments(words[1:], _CONV_OPTIONS), types, boo, notes)
    if command[1] == "gemm":
        return [(_boo_gemm if boo else _gemm)(Arguments(words[1:], _GEMM_OPTIONS), types)]
    return [_layernorm(Arguments(words[1:], _NORM_OPTIONS), dtype)]


def _convolutions(given: Arguments, types: dict[str, Any], boo: bool, notes: set[str]) -> list[Op]:
    layouts = {given.get(f"{x}_layout", "NCHW").upper() for x in ("in", "fil", "out")}
    if given.size("spatial_dim", 2) != 2 or any(len(layout) != 4 for layout in layouts):
        raise InputError("Only 2-D convolutions have a problem line. Import this one as MLIR.")
    if len(layouts) > 1 or not layouts <= _LAYOUTS.keys():
        raise InputError("--in_layout, --fil_layout and --out_layout must all be NCHW or all NHWC.")
    if (mode := given.get("mode", "conv")) not in ("conv", "trans"):
        raise unknown("--mode", mode, ("conv", "trans"))
    if (wanted := given.size("forw", 1 if boo else 0)) > (6 if boo else 7):
        raise InputError(f"-F {wanted} is not read. Add up 1 (forward), 2 (data) and 4 (weight).")
    if given.size("bias", 0):
        notes.add("A convolution's bias is left out.")

    fields: dict[str, Any] = types | {
        "layout": _LAYOUTS[layouts.pop()],
        "n": given.size("batchsize", 100),
    }
    fields["groups"] = max(1, given.size("group_count", 1))
    channels = given.size("in_channels", 3), given.size("out_channels", 32)
    fields["c"], fields["f"] = channels[::-1] if mode == "trans" else channels
    for side, ending in (("h", ""), ("w", "_w")):
        size, window, slide = _side(given, side, mode == "trans")
        fields |= {side: size, f"k{side}": window}
        fields |= {name + ending: value for name, value in slide._asdict().items()}
    # A transposed convolution is the data gradient of an ordinary one, and the other way round.
    order = (1, 0, 2) if mode == "trans" else (0, 1, 2)
    chosen = [DIRECTIONS[x] for bit, x in enumerate(order) if (wanted or 7) >> bit & 1]
    return [Conv2d(**fields, direction=direction) for direction in chosen]


def _side(given: Arguments, side: str, transposed: bool) -> tuple[int, int, Slide]:
    size, window = given.size(f"in_{side}", 32), given.size(f"fil_{side}", 3)
    stride, dilation = given.size(f"conv_stride_{side}", 1), given.size(f"dilation_{side}", 1)
    pad = given.size(f"pad_{side}", 0)
    dilated = max(given.size(f"dilation_{x}", 1) for x in "hw") > 1
    pointwise = max(given.size(f"fil_{x}", 3) for x in "hw") == 1
    if transposed:
        size = (size - 1) * stride - 2 * pad + dilation * (window - 1) + 1
        size += given.size(f"trans_output_pad_{side}", 0)
    elif stride and (pointwise or not dilated):
        same = max(0, window - (size % stride or stride)) // 2
        pad = {"same": same, "valid": 0}.get(given.get("pad_mode", ""), pad)
    return size, window, Slide(stride, dilation, pad)


def _gemm(given: Arguments, types: dict[str, Any]) -> Op:
    m, k, n = (given.size(name, 256) for name in ("a_h", "a_w", "b_w"))
    layout = _gemm_layout(given)
    if given.size("isColMajor", 0):
        m, n, layout = n, m, layout[::-1]
    epilogue = "residual" if given.is_nonzero("beta") else "none"
    batch = given.size("batch_count", 1)
    return Matmul(m=m, n=n, k=k, batch=batch, layout=layout, epilogue=epilogue, **types)


def _boo_gemm(given: Arguments, types: dict[str, Any]) -> Op:
    m, k, n = (given.size(name, 256) for name in ("a_w", "a_h", "b_w"))
    layout = _gemm_layout(given)
    a, b = ("t" if x == "n" else "n" for x in layout)  # a gradient transposes the other operand
    match given.size("forw", 1):
        case 1:
            return Matmul(m=m, n=n, k=k, layout=layout, **types)
        case 2:
            return Matmul(m=m, n=k, k=n, layout=f"n{b}", **types)
        case 3:
            return Matmul(m=k, n=n, k=m, layout=f"{a}n", **types)
    raise InputError("A GEMM's -F is 1 (forward), 2 (A's gradient) or 3 (B's).")


def _gemm_layout(given: Arguments) -> str:
    return "".join("t" if given.size(name, 0) else "n" for name in ("transA", "transB"))


def _layernorm(given: Arguments, dtype: str) -> Op:
    if given.size("forw", 1) != 1:
        raise InputError("Only the forward layernorm, -F 1, has a problem line.")
    op = Layernorm(shape=given.get("input", ""), dtype=dtype)  # type: ignore[arg-type]
    first = given.size("normalized_dim", 3)
    if first >= len(op.shape):
        raise InputError(f"--normalized_dim must be from 0 to {len(op.shape) - 1}, not {first}.")
    return op.changed(axes=range(first, len(op.shape)))
