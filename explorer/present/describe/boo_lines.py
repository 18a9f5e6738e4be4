"""A problem as a line for iree-turbine's BOO driver, by which upstream's reviews name shapes."""

from iree_explorer.inputs.notations.miopen import read_driver
from iree_explorer.ir.conv import DIRECTIONS, Conv2d
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.program import Problem

_TYPES = {"f32": "", "f16": "fp16", "bf16": "bfp16"}


def boo_line(op: Problem) -> str | None:
    """None unless the line means just this op: BOO's result has its inputs' type, for one."""
    if not isinstance(op, Conv2d | Matmul) or op.dtype not in _TYPES:
        return None
    if isinstance(op, Matmul):
        line = f"gemm{_TYPES[op.dtype]} --a_w {op.m} --a_h {op.k} --b_w {op.n} -F 1"
        line += "".join(f" --trans{name} 1" for name, x in zip("AB", op.layout) if x == "t")
    else:
        wide = [
            getattr(op, name) if (x := getattr(op, f"{name}_w")) is None else x
            for name in ("pad", "stride", "dilation")
        ]
        values = [op.n, op.c, op.h, op.w, op.f, op.kh, op.kw, op.pad, wide[0], op.stride, wide[1]]
        values += [op.dilation, wide[2], op.groups, 1 << DIRECTIONS.index(op.direction)]
        line = f"conv{_TYPES[op.dtype]}" + "".join(map(" -{} {}".format, "ncHWkyxpquvljgF", values))
        if op.layout == "nhwc_fhwc":
            line += " --in_layout NHWC --fil_layout NHWC --out_layout NHWC"
    try:
        return line if read_driver(line.split(), set(), boo=True) == [op] else None
    except InputError:
        return None
