"""IREE's command-line flags, read into a policy."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.lowering.options import LoweringOptions

_OPT_LEVEL = "iree-opt-level"
_DIRECT_LOAD = "iree-llvmgpu-use-direct-load"
_PREFETCH = "iree-llvmgpu-prefetch-num-stages"
_SPLIT = "iree-dispatch-creation-enable-split-reduction"
_FUSE_PADDING = "iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops"
_GENERALIZE = "iree-opt-generalize-matmul"
_PAD_CONVOLUTION = "iree-codegen-llvmgpu-igemm-pad-convolution"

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

PORTED = (
    _OPT_LEVEL,
    _SPLIT,
    _FUSE_PADDING,
    _GENERALIZE,
    _DIRECT_LOAD,
    _PREFETCH,
    _PAD_CONVOLUTION,
    *_STRATEGIES,
)

# These report on a compile and leave its result alone.
_REPORTING = re.compile(r"mlir-(print|timing|elide|disable-threading)|(iree-\w+-)?dump-")

SPLIT_REDUCTION = f"--{_SPLIT}"

PRESETS: dict[str, tuple[str, ...]] = {
    "default": (),
    "O3": (f"--{_OPT_LEVEL}=O3",),
    "BOO": (f"--{_OPT_LEVEL}=O3", SPLIT_REDUCTION, f"--{_FUSE_PADDING}"),
    "no DMA": (f"--{_DIRECT_LOAD}=false",),
}


def as_flags(flags: Iterable[str]) -> tuple[str, ...]:
    """A list of flags, or one string of them with spaces between."""
    listed = tuple(flags.split() if isinstance(flags, str) else flags)
    for flag in listed:
        if not (isinstance(flag, str) and flag.startswith("-") and flag.isprintable()):
            raise InputError(f"A flag is written --name or --name=value, not {shorten(flag)}.")
    return listed


def is_ported(flag: str) -> bool:
    return flag.lstrip("-").partition("=")[0] in PORTED


@lru_cache(maxsize=256)
def policy_for(flags: tuple[str, ...]) -> Policy:
    """The policy under these flags. Any that isn't ported and could matter is refused."""
    given = _read(flags)

    def switch(name: str, default: bool) -> bool:
        if name not in given:
            return default
        if given[name] in ("", "1", "true", "True", "TRUE"):
            return True
        if given[name] in ("0", "false", "False", "FALSE"):
            return False
        raise InputError(f"--{name} takes true or false, not {shorten(given[name])}.")

    level = given.get(_OPT_LEVEL, "O0")
    if level not in ("O0", "O1", "O2", "O3"):
        raise InputError(f"--{_OPT_LEVEL} takes O0, O1, O2 or O3, not {shorten(level)}.")
    stages = given.get(_PREFETCH)
    if stages is not None and not re.fullmatch("[0-9]{1,2}", stages):
        raise InputError(f"--{_PREFETCH} takes a number from 0 to 99, not {shorten(stages)}.")
    off = [name for flag, names in _STRATEGIES.items() if not switch(flag, True) for name in names]
    return replace(
        DEFAULT_POLICY,
        disabled=frozenset(off),
        pad_convolution=switch(_PAD_CONVOLUTION, True),
        lowering=LoweringOptions(
            generalize_matmul=switch(_GENERALIZE, level >= "O2"),
            aggressive_fusion=level >= "O2",
            split_reduction=switch(_SPLIT, False),
            fuse_padding=switch(_FUSE_PADDING, False),
        ),
        direct_load=switch(_DIRECT_LOAD, True),
        prefetch_stages=None if stages is None else int(stages),
    )


def _read(flags: Sequence[str]) -> dict[str, str]:
    given = {}
    for flag in flags:
        name, _, value = flag.lstrip("-").partition("=")
        if name in PORTED:
            given[name] = value
        elif not _REPORTING.match(name):
            raise InputError(
                f"The flag {shorten(flag, 100)} is not ported, and could change IREE's choice."
                " It still works for compile and run."
            )
    return given
