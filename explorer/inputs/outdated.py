"""Flags that the pinned compiler doesn't take, and what to write instead."""

from collections.abc import Iterable
lazy import difflib

from iree_explorer.inputs.flags import SWITCH_VALUES, known_flags, name_of, value_of
from iree_explorer.ir.errors import InputError
from iree_explorer.targets.known import IREE_VERSION

_TILE_AND_FUSE = "iree-codegen-llvmgpu-use-tile-and-fuse-matmul"
_RESPELLED = frozendict(
    {
        "iree-rocm-target-chip": "iree-rocm-target",
        "iree-codegen-llvmgpu-early-tile-and-fuse-matmul": _TILE_AND_FUSE,
        "iree-codegen-llvmgpu-test-tile-and-fuse-matmul": _TILE_AND_FUSE,
        "iree-opt-import-parameters": "iree-parameter-import",
    }
)
_GONE = ("iree-codegen-gpu-native-math-precision", "iree-hip-legacy-sync", "iree-rocm-link-bc")


def refuse_unknown(flags: Iterable[str]) -> None:
    """One message covers all the flags of a command, so that it can be mended in one go."""
    if fixes := [_fix(flag) for flag in flags if name_of(flag) not in known_flags()]:
        raise InputError(f"IREE {IREE_VERSION} doesn't take these flags. {' '.join(fixes)}")


def _fix(flag: str) -> str:
    name, value, known = name_of(flag), value_of(flag), known_flags()
    written = f"--{name[:100]}"
    if name == "iree-llvmgpu-enable-prefetch":
        stages = 2 if SWITCH_VALUES.get(value) else 0
        return f"{written} is now --iree-llvmgpu-prefetch-num-stages={stages}."
    moved = name.replace("iree-hip-", "iree-rocm-").replace("iree-flow-", "iree-dispatch-creation-")
    if (today := _RESPELLED.get(moved, moved)) in known:
        return f"{written} is now --{today}{value and '='}{value[:100]}."
    if name in _GONE:
        return f"{written} is gone: leave it out."
    close = difflib.get_close_matches(name[:100], known, n=1, cutoff=0.85)
    return f"{written} is unknown: " + (f"did you mean --{close[0]}?" if close else "leave it out.")
