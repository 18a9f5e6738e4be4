"""The compiler's command line for each thing that is wanted of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from iree_explorer.inputs.flags import DEVICE, Flags, name_of, role_of
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem, Program
from iree_explorer.toolchain import sources

type Goal = Literal[
    "parse",
    "configs",
    "dispatches",  # the IR at three stages, which `sources.stages` reads
    "resources",  # the kernels, built and read
    "assembly",  # those, and their assembly, for which LLVM's back end runs a second time
    "kernels",  # those, and the binary
    "binary",
]

BUILDING = ("resources", "assembly", "kernels")
KEEP_F64 = "--iree-input-demote-f64-to-f32=false"
_READABLE = ("--mlir-print-local-scope", "--mlir-elide-elementsattrs-if-larger=16")


def hip_flags(problem: Problem, target: str, flags: Sequence[str]) -> Flags:
    """The whole command line for an AMD target, but for its input and output.

    A line's f64 means f64. A user's own MLIR is compiled with the user's flags alone.
    """
    own = [f"--iree-rocm-target={target}"]
    if all(name_of(flag) != DEVICE for flag in flags):
        own.insert(0, f"--{DEVICE}=hip")
    return (*own, *flags) if isinstance(problem, Program) else (*own, KEEP_F64, *flags)


def for_program(program: str, flags: Sequence[str], goal: Goal, folder: Path) -> list[str]:
    configs = ("--compile-to=executable-configurations", *_READABLE)
    built = (
        f"--dump-compilation-phases-to={folder}",
        f"--iree-hal-dump-executable-binaries-to={folder}",
        "--pass-remarks-analysis=kernel-resource-usage",
        *_READABLE,
    )
    listed = (*built, f"--iree-hal-dump-executable-intermediates-to={folder}")
    extra = {
        "parse": ("--compile-to=start",),
        "configs": configs,
        "dispatches": (
            *configs,
            f"--mlir-print-ir-before={sources.SELECT}",
            f"--mlir-print-ir-tree-dir={folder / 'before'}",
            f"--iree-hal-dump-executable-sources-to={folder / 'before' / 'executables'}",
        ),
        "resources": (*built, "--compile-to=hal"),
        "assembly": (*listed, "--compile-to=hal"),
        "kernels": listed,
        "binary": (),
    }[goal]
    return [program, *flags, *extra]


def for_kernels(program: str, flags: Sequence[str], goal: Goal, folder: Path) -> list[str]:
    """Functions that are kernels already get their configs from `iree-opt`, as in IREE's tests."""
    if goal in (*BUILDING, "binary"):
        raise InputError("These functions are kernels, not a program: they only get configs.")
    command = [str(Path(program).with_name("iree-opt")), "--split-input-file", *_READABLE]
    for flag in flags:
        if flag.startswith("--iree-rocm-target="):
            command.append(f"--iree-gpu-test-target={flag.partition('=')[2]}@hip")
        elif role_of(flag) == "chooses":
            command.append(flag)
    return command + [f"--pass-pipeline=builtin.module({sources.SELECT})"] * (goal != "parse")
