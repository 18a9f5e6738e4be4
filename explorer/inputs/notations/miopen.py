"""MIOpenDriver's command lines, and those of iree-turbine's BOO, which lack the program's name.

The defaults and meanings are each tool's own. They differ in two places: without -F MIOpenDriver
runs all three convolutions and BOO the forward one; and BOO takes a GEMM's --a_w for M and --a_h
for K, the reverse of MIOpenDriver.
"""

import re
from collections.abc import Sequence
from typing import Any

from iree_explorer.inputs.notations.arguments import Arguments, options
from iree_explorer.ir.conv import DIRECTIONS, Conv2d, Slide
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import SHAPE
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import Layernorm

COMMAND = re.compile(r"(conv|gemm|layernorm)(|fp32|fp16|bfp16|int8)")
_TYPES = {"": "f32", "fp32": "f32", "fp16": "f16", "bfp16": "bf16", "int8": "i8"}
_SHARED = "forw,F iter,i verify,V time,t"
_OPTIONS = {
    "conv": f"""{_SHARED} in_layout,I out_layout,O fil_layout,f spatial_dim,_ batchsize,n
    in_channels,c in_d,! in_h,H in_w,W out_channels,k fil_d,@ fil_h,y fil_w,x conv_stride_d,#
    conv_stride_h,u conv_stride_w,v pad_d,$ pad_h,p pad_w,q pad_val,r trans_output_pad_d,%
    trans_output_pad_h,Y trans_output_pad_w,X verification_cache,C wall,w search,s printconv,P
    dump_output,o in_data,d weights,e bias,b mode,m pad_mode,z tensor_vect,Z vector_length,L
    dilation_d,^ dilation_h,l dilation_w,j in_bias,a group_count,g dout_data,D solution,S
    gpualloc,G in_cast_type,U out_cast_type,T wei_cast_type,R tuning_policy math_type""",
    "gemm": f"""{_SHARED} batch_count,b isColMajor,C a_h,m a_w,k b_w,n alpha,A beta,B transA,u
    transB,v""",
    # MIOpen's log writes a layernorm's sizes as -n -c -D -H -W, which the driver doesn't take.
    "layernorm": f"{_SHARED} input,X eps,e normalized_dim,o mode,m wall,w n c D H W",
}
_BOO_OPTIONS = """backend csv gpu-id splat-input-value verbose no-verbose verify-numerics cache-dir
use-aten input-permutation"""
_WALL_MODES = ("0", "1", "2")
_LAYOUTS = {"NCHW": "nchw_fchw", "NHWC": "nhwc_fhwc"}


def read_driver(
    words: Sequence[str], notes: set[str], boo: bool = False, logged: bool = False
) -> list[Op]:
    """`words` start with the command, such as convfp16. `logged` says that MIOpen wrote them."""
    command = COMMAND.fullmatch(words[0]) if words else None
    if command is None:
        raise InputError(
            f"MIOpenDriver's {shorten(' '.join(words[:1]))} is not read; conv, gemm and layernorm"
            " are, plain or ending in fp16, bfp16 or int8."
        )
    dtype = _TYPES[command[2]]
    types = {"dtype": dtype, "out": "i32" if dtype == "i8" else dtype}
    known = options(f"{_OPTIONS[command[1]]} {_BOO_OPTIONS * boo}")
    given = Arguments("BOO" if boo else "MIOpenDriver", words[1:], known)
    if given.get("wall", "0") not in _WALL_MODES:
        raise InputError("-w asks for wall-clock timing, and takes 0, 1 or 2. The width is -W.")
    if command[1] == "conv":
        return _convolutions(given, types, boo, logged, notes)
    if command[1] == "gemm":
        return [(_boo_gemm if boo else _gemm)(given, types)]
    return [_layernorm(given, dtype, notes)]


def _convolutions(
    given: Arguments, types: dict[str, Any], boo: bool, logged: bool, notes: set[str]
) -> list[Op]:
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
    fields["c"], fields["f"] = channels
    if mode == "trans":
        fields["c"] = _transposed_channels(channels[1], fields["groups"], logged, notes)
        fields["f"] = channels[0]
    for side, ending in (("h", ""), ("w", "_w")):
        size, window, slide = _side(given, side, mode == "trans")
        fields |= {side: size, f"k{side}": window}
        fields |= {
            name + ending: value
            for name, value in slide._asdict().items()
            if fields.get(name) != value
        }
    # A transposed convolution is the data gradient of an ordinary one, and the other way round.
    order = (1, 0, 2) if mode == "trans" else (0, 1, 2)
    chosen = [DIRECTIONS[x] for bit, x in enumerate(order) if (wanted or 7) >> bit & 1]
    return [Conv2d(**fields, direction=direction) for direction in chosen]


def _transposed_channels(k: int, groups: int, logged: bool, notes: set[str]) -> int:
    """MIOpen's log writes one group's channels as -k, and its driver reads -k as all of them."""
    if logged or k % groups:
        return k * groups
    if groups > 1:
        notes.add(
            "-k of a transposed convolution is taken as all groups' channels, as MIOpenDriver reads"
            " it. MIOpen's log means one group's: keep the log line's start to have it read so."
        )
    return k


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


def _layernorm(given: Arguments, dtype: str, notes: set[str]) -> Op:
    if given.size("forw", 1) != 1:
        raise InputError("Only the forward layernorm, -F 1, has a problem line.")
    if "input-permutation" in given:
        notes.add("A layernorm's --input-permutation is left out.")
    if logged := [given.size(name, 0) for name in "ncDHW" if name in given]:
        notes.add("MIOpen's log has no axes for a layernorm: it is taken to run over the last.")
        return Layernorm(shape=tuple(logged), dtype=dtype)
    op = Layernorm(shape=SHAPE.read("--input", given.get("input", "")), dtype=dtype)
    first = given.size("normalized_dim", 3)
    if first >= len(op.shape):
        raise InputError(f"--normalized_dim must be from 0 to {len(op.shape) - 1}, not {first}.")
    return op.changed(axes=range(first, len(op.shape)))
