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


def refuse_outdated(flags: Iterable[str]) -> None:
    """For a compile, where a flag that is merely unknown may be a newer compiler's."""
    refuse_unknown(flag for flag in flags if _outdated(flag))


def refuse_unknown(flags: Iterable[str]) -> None:
    """One message covers all the flags of a command, so that it can be mended in one go."""
    unknown = (flag for flag in flags if name_of(flag) not in known_flags())
    if fixes := [_outdated(flag) or _misspelt(flag) for flag in unknown]:
        raise InputError(f"IREE {IREE_VERSION} doesn't take these flags. {' '.join(fixes)}")


def _outdated(flag: str) -> str | None:
    name, value = name_of(flag), value_of(flag)
    if name == "iree-llvmgpu-enable-prefetch":
        stages = 2 if SWITCH_VALUES.get(value) else 0
        return f"--{name} is now --iree-llvmgpu-prefetch-num-stages={stages}."
    moved = name.replace("iree-hip-", "iree-rocm-").replace("iree-flow-", "iree-dispatch-creation-")
    if (today := _RESPELLED.get(moved, moved)) != name and today in known_flags():
        return f"--{name} is now --{today}{value and '='}{value[:100]}."
    return f"--{name} is gone: leave it out." if name in _GONE else None


def _misspelt(flag: str) -> str:
    name = name_of(flag)[:100]
    close = difflib.get_close_matches(name, known_flags(), n=1, cutoff=0.85)
    return f"--{name} is unknown: " + (f"did you mean --{close[0]}?" if close else "leave it out.")
