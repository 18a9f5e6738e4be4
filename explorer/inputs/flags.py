"""What each flag of iree-compile can change, and which flags are safe to take from a file.

flag_names.txt lists every flag of the pinned compiler. `=` follows one that takes a value, and
`=text` one whose value is free text, such as a path.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Literal
lazy from importlib import resources

from iree_explorer.ir.errors import InputError, shorten

type Flags = tuple[str, ...]
type Role = Literal[
    "forms",  # changes which dispatches reach the heuristics
    "chooses",  # changes the config that a dispatch gets
    "host",  # changes only the code around the kernels
    "builds",  # acts after the configs are chosen, as LLVM's flags do
    "aside",  # reports on the compile, or is for another back end
]

OPT_LEVEL = "iree-opt-level"
DIRECT_LOAD = "iree-llvmgpu-use-direct-load"
SPLIT_REDUCTION = "iree-dispatch-creation-enable-split-reduction"
FUSE_PADDING = "iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops"
PIPELINE = "iree-preprocessing-pass-pipeline"
DEVICE = "iree-hal-target-device"
BOO_PIPELINE = f"--{PIPELINE}=builtin.module(iree-preprocessing-backward-data-conv-pipeline)"

PRESETS: Mapping[str, Flags] = frozendict(
    {
        "default": (),
        "O3": (f"--{OPT_LEVEL}=O3",),
        "BOO": (f"--{OPT_LEVEL}=O3", f"--{SPLIT_REDUCTION}", f"--{FUSE_PADDING}", BOO_PIPELINE),
        "no DMA": (f"--{DIRECT_LOAD}=false",),
    }
)

# The first pattern that matches the start of a flag's name gives its role.
_ROLES: tuple[tuple[Role, str], ...] = (
    (
        "aside",
        r".*(dump|print|remarks|statistics|listing|export-param|export-bench|splat|constraints|-to$|view-|-log|-file$)"
        r"|mlir-|log-|stats|time-|debug|color|iree-(parameter-(export|encoder)|list|consteval)"
        r"|iree-(cuda|llvmcpu|metal|spirv|vmvx|vulkan|hal-local|hal-list|gpu-test|experimental)",
    ),
    (
        "chooses",
        r"iree-(codegen-llvmgpu|codegen-transform|codegen-debug|llvmgpu-debug|llvmgpu-prefetch"
        r"|llvmgpu-use-direct|llvmgpu-test-combine|hal-preprocess|hal-substitute|load-plugin"
        r"|rocm-waves-per-eu)|load$",
    ),
    (
        "forms",
        r"iree-(opt|input|preprocessing|global-opt|dispatch-creation|flow|torch|parameter|stream-emulate"
        r"|rocm-(enable-(tensor-)?ukernels|specialize|encoding)"
        r"|codegen-(tuning-spec|enable-default-tuning|block-dynamic))",
    ),
    (
        "host",
        r"iree-(stream|scheduling|execution|vm-|native|tflite|util|plugin"
        r"|hal-(target-device|default-device|memoiz|indirect|force|external))",
    ),
)

# Switches that people spell out at the value that they have anyway, whatever the level.
_OFF = """iree-opt-data-tiling iree-global-opt-data-tiling iree-dispatch-creation-data-tiling
iree-dispatch-creation-enable-fuse-horizontal-contractions iree-rocm-enable-tensor-ukernels
iree-codegen-llvmgpu-use-direct-convolution iree-codegen-llvmgpu-vectorize-pipeline
iree-codegen-llvmgpu-test-tile-and-fuse-vectorize iree-llvmgpu-debug-patch-func-ops"""
_DEFAULTS = frozendict.fromkeys(_OFF.split(), False) | {
    "iree-llvmgpu-test-combine-layout-transformation": True,
    "iree-codegen-llvmgpu-use-tile-and-fuse-convolution": True,
}
SWITCH_VALUES = frozendict.fromkeys(("", "1", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "false", "False", "FALSE"), False
)

# Passes that only rewrite the program. Others can write files or run programs.
_REWRITING_PASS = re.compile(
    r"(builtin\.module|util\.func|func\.func|any|canonicalize|cse|symbol-dce|iree-flow-canonicalize"
    r"|(iree-(preprocessing|global-opt|dispatch-creation)|linalg)"
    r"-(?![\w-]*(pdl|interpreter|dump))[\w-]+)"
    r"(\{( *[\w-]+(=[\w-]+)?)* *\})?"
)


def name_of(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]


def value_of(flag: str) -> str:
    return flag.partition("=")[2]


@cache
def known_flags() -> Mapping[str, str]:
    """Each flag's name, with what it takes: "" for a switch, "=" for a value, or "=text"."""
    lines = resources.files(__package__).joinpath("flag_names.txt").read_text().split()
    return {name_of(line): line.removeprefix(name_of(line)) for line in lines}


def role_of(flag: str) -> Role:
    name = name_of(flag)
    if name in _DEFAULTS and _DEFAULTS[name] == SWITCH_VALUES.get(value_of(flag)):
        return "host"
    return next((role for role, pattern in _ROLES if re.match(pattern, name)), "builds")


def with_roles(flags: Iterable[str], *roles: Role) -> Flags:
    return tuple(flag for flag in flags if role_of(flag) in roles)


def without_side_effects(flags: Iterable[str]) -> Flags:
    """The flags for a compile that the explorer makes on its own account: none writes a file."""
    return tuple(flag for flag in flags if role_of(flag) != "aside")


def passes_of(pipeline: str) -> list[str]:
    """Each pass that a textual pipeline names, with its options, and each op that it nests on."""
    return [
        part.strip() for part in re.findall(r"(?:[^(),{]|\{[^}]*\}?)+", pipeline) if part.strip()
    ]


def as_data(flags: Iterable[str]) -> Flags:
    """Flags from a file or a link, which must never write a file, or load or run a program.

    Those that might and can't change a config are left out. Those that might and can are refused.
    """
    kept = []
    for flag in flags:
        name, role = name_of(flag), role_of(flag)
        if role != "aside" and name.startswith("iree-") and _is_harmless(name, value_of(flag)):
            kept.append(flag)
        elif role in ("forms", "chooses"):
            raise InputError(
                f"{shorten(flag, 100)} can load or run code, so it is not taken from a file or a"
                " link. If you trust it, give the flags yourself."
            )
    return tuple(kept)


def _is_harmless(name: str, value: str) -> bool:
    if name == PIPELINE:
        return all(map(_REWRITING_PASS.fullmatch, passes_of(value)))
    if name in (
        DEVICE,
        "iree-input-type",
        "iree-rocm-enable-ukernels",
        "iree-rocm-encoding-layout-resolver",
    ):
        return bool(re.fullmatch(r"[\w,=\[\]]*", value))
    return known_flags().get(name) != "=text"
