"""An op as the plain data that the portable runner is given."""

import json

from iree_explorer.ir.conv import Conv2d
from iree_explorer.ir.op import Op
from iree_explorer.runtime.portable.job import Problem

# What the NumPy references read of an op besides its fields, where the op has it.
_DERIVED = (
    "axes",
    "extents",
    "operands",
    "key_heads",
    "group",
    "value_dim",
    "along",
    "over",
    "epsilon",
)


def problem_of(op: Op) -> Problem:
    data = {name: getattr(op, name) for name in (*op.fields(), *_DERIVED) if hasattr(op, name)}
    data |= {"name": op.name, "line": str(op), "flops": op.flops}
    for role, tensors in (("arguments", op.arguments), ("results", op.results)):
        data[role] = [(x.name, x.shape, x.dtype, x.bytes) for x in tensors]
    if isinstance(op, Conv2d):
        data["slides"] = {side: op.slide(side)._asdict() for side in "hw"}
    return Problem(json.loads(json.dumps(data)))
