"""IREE's command-line flags, read into a policy."""

import re
from copy import replace

from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.inputs.flags import (
    BOO_PIPELINE,
    DIRECT_LOAD,
    FUSE_PADDING,
    OPT_LEVEL,
    SPLIT_REDUCTION,
    SWITCH_VALUES,
    Flags,
    name_of,
    value_of,
)
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.lowering.options import LoweringOptions

_PREFETCH = "iree-llvmgpu-prefetch-num-stages"
_GENERALIZE = "iree-opt-generalize-matmul"
_PAD_CONVOLUTION = "iree-codegen-llvmgpu-igemm-pad-convolution"
_HORIZONTAL = "iree-dispatch-creation-enable-fuse-horizontal-contractions"
_UKERNELS = "iree-rocm-enable-ukernels"
_TENSOR_UKERNELS = "iree-rocm-enable-tensor-ukernels"
SPECIALIZE = "iree-rocm-specialize-dispatches"
WAVES_PER_EU = "iree-rocm-waves-per-eu"

# The strategies that each of these switches turns off.
_STRATEGIES = {
    "iree-codegen-llvmgpu-use-tile-and-fuse-matmul": ("mma",),
    "iree-codegen-llvmgpu-use-igemm": ("implicit-gemm",),
    "iree-codegen-llvmgpu-use-vector-distribution": (
        "distributed-mma",
        "attention-mma",
        "attention-lanes",
    ),
    "iree-codegen-llvmgpu-use-reduction-vector-distribution": ("reduction",),
    "iree-codegen-llvmgpu-enable-outer-reduction-tile-and-fuse": ("outer-reduction",),
}

# The flags whose effect on a problem line the port computes itself.
PORTED = frozenset(
    {OPT_LEVEL, SPLIT_REDUCTION, FUSE_PADDING, DIRECT_LOAD, WAVES_PER_EU, SPECIALIZE, _HORIZONTAL}
    | {_GENERALIZE, _PREFETCH, _PAD_CONVOLUTION, _UKERNELS, _TENSOR_UKERNELS, *_STRATEGIES}
)


def is_ported(flag: str) -> bool:
    return name_of(flag) in PORTED or flag == BOO_PIPELINE


class Values(dict[str, str]):
    """The value of each flag, by its name. The last of a name counts, as it does for IREE."""

    def __init__(self, flags: Flags) -> None:
        super().__init__((name_of(flag), value_of(flag)) for flag in flags)

    def switch(self, name: str, default: bool) -> bool:
        if name in self and self[name] not in SWITCH_VALUES:
            raise InputError(f"--{name} takes true or false, not {shorten(self[name])}.")
        return SWITCH_VALUES[self[name]] if name in self else default

    def number(self, name: str) -> int | None:
        if name in self and not re.fullmatch("[0-9]{1,2}", self[name]):
            raise InputError(f"--{name} takes a number from 0 to 99, not {shorten(self[name])}.")
        return int(self[name]) if name in self else None


def policy_for(flags: Flags) -> Policy:
    """The policy under these flags. One that isn't ported has no part in it."""
    given = Values(flags)
    switch, level = given.switch, given.get(OPT_LEVEL, "O0")
    if level not in ("O0", "O1", "O2", "O3"):
        raise InputError(f"--{OPT_LEVEL} takes O0, O1, O2 or O3, not {shorten(level)}.")
    off = [name for flag, names in _STRATEGIES.items() if not switch(flag, True) for name in names]
    ukernels = given.get(_UKERNELS, "").split(",")
    return replace(
        DEFAULT_POLICY,
        disabled=frozenset(off),
        pad_convolution=switch(_PAD_CONVOLUTION, True),
        lowering=LoweringOptions(
            generalize_matmul=switch(_GENERALIZE, level >= "O2"),
            aggressive_fusion=level >= "O2",
            split_reduction=switch(SPLIT_REDUCTION, False),
            fuse_horizontal=switch(_HORIZONTAL, False),
            fuse_padding=switch(FUSE_PADDING, False),
            filter_last=BOO_PIPELINE in flags,
        ),
        direct_load=switch(DIRECT_LOAD, True),
        prefetch_stages=given.number(_PREFETCH),
        tensor_ukernels=switch(_TENSOR_UKERNELS, False),
        ukernels=frozenset(
            x for x in ("argmax", "multi_mma") if ukernels == ["all"] or x in ukernels
        ),
        specialize=switch(SPECIALIZE, False),
    )
