"""Which flags leave an op's dispatches as the port forms them."""

import re
from collections.abc import Callable

from iree_explorer.inputs.flags import PIPELINE, name_of, passes_of, value_of
from iree_explorer.ir.op import Op

type Test = Callable[[Op], object]


def _named(*names: str) -> Test:
    return lambda op: op.name in names


def _never(op: Op) -> bool:
    return False


def _multiplies(op: Op) -> bool:
    """Whether IREE may see a contraction in it, as it does in a 1x1 convolution."""
    return op.name != "attention" and "shape" not in op.fields()


def _has_type(dtype: str) -> Test:
    return lambda op: any(x.dtype == dtype for x in (*op.arguments, *op.results))


# The ops that a flag or a preprocessing pass can change, by the start of its name.
# One that isn't listed may change any op.
_CHANGES: tuple[tuple[str, Test], ...] = (
    (
        r"iree-opt-(const-|strip-assertions|outer-dim-concat)|iree-(torch|parameter|input-type)",
        _never,
    ),
    (
        r"iree-flow-(canonicalize|trace|inline-constants)|builtin|util\.|func\.|cse|canonicalize",
        _never,
    ),
    (r"iree-input-demote-f64", _has_type("f64")),
    (r"iree-input-demote-i64", _never),
    (r"iree-codegen-block-dynamic", lambda op: op.dynamic_size),
    (r"iree-rocm-encoding|[\w-]*data-tiling", _multiplies),
    (
        r"iree-preprocessing-(transpose-convolution|backward-data-conv|convert-conv)",
        _named("conv2d"),
    ),
    (r"iree-preprocessing-pad-to-intrinsics\{pad-target-type=conv\}", _named("conv2d")),
    (r"iree-preprocessing-pad-to-intrinsics", _multiplies),
)


def changes(flag: str) -> list[Test]:
    """Tests on an op, one of which holds if this flag may change the op's dispatches."""
    names = passes_of(value_of(flag)) if name_of(flag) == PIPELINE else [name_of(flag)]
    tests = (next((test for start, test in _CHANGES if re.match(start, x)), bool) for x in names)
    return [test for test in tests if test is not _never]
