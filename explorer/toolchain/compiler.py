"""One call of `iree-compile`, through the cache."""

import hashlib
import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from functools import cache as memoize
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import forming_flags
from iree_explorer.targets.known import IREE_VERSION
from iree_explorer.toolchain import cache, dumps, sources
from iree_explorer.toolchain.diagnosis import diagnose
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.process import Limits, Status, run_child

# How far to go: parsing; the choice of configs; that, with the IR after it and each kernel's from
# before it as the binary, between NULs; a binary with its kernels read; or a binary alone.
Goal = Literal["parse", "configs", "dispatches", "kernels", "binary"]

KEEP_F64 = "--iree-input-demote-f64-to-f32=false"
_READABLE = ("--mlir-print-local-scope", "--mlir-elide-elementsattrs-if-larger=16")


class Output(NamedTuple):
    status: Status
    kernels: tuple[CompiledKernel, ...]
    binary: bytes
    diagnosis: str  # empty on success
    seconds: float
    cached: bool = False


@memoize
def compiler_version() -> str:
    return metadata.version("iree-base-compiler")


@memoize
def compiler_path() -> str:
    """The native program: the `iree-compile` on PATH is a Python wrapper, four times slower."""
    from iree.compiler.tools.binaries import find_tool

    return str(find_tool("iree-compile"))


def version_warning() -> str | None:
    if compiler_version() == IREE_VERSION:
        return None
    return (
        f"The installed compiler is {compiler_version()}, and the port follows {IREE_VERSION}. To"
        " see where they differ: iree-explorer diff PROBLEMS --compiler installed"
    )


def hip_flags(target: str) -> tuple[str, ...]:
    return ("--iree-hal-target-device=hip", f"--iree-rocm-target={target}", KEEP_F64)


def system_library_flags() -> tuple[str, ...]:
    """Link CPU code as a library that may call libm, with IREE's own linker."""
    linker = shlex.quote(str(Path(compiler_path()).with_name("iree-lld")))
    return (
        "--iree-llvmcpu-link-embedded=false",
        f"--iree-llvmcpu-system-linker-path={linker} -flavor gnu",
    )


def reproducer(source: str, flags: Sequence[str]) -> str:
    """A shell command that repeats a compile with nothing but IREE installed."""
    return f"{shlex.join(['iree-compile', '-', *flags, '-o', 'out.vmfb'])} <<'MLIR'\n{source}MLIR"


def invoke(
    source: str, flags: Sequence[str], goal: Goal, limits: Limits, host: str = "", program: str = ""
) -> Output:
    """`host` sets apart results that depend on the machine, as code for its own CPU does.

    `program` is another `iree-compile` than the installed one.
    """
    program = program or compiler_path()
    if any(re.match(r"-+[\w-]*(dump|print)", flag) for flag in flags):
        return _compile(program, source, flags, goal, limits)  # the user wants the side effect
    file = Path(program).stat()
    identity = (compiler_version(), program, file.st_size, file.st_mtime_ns)
    key = cache.key_of(CompiledKernel._fields, source, _by_content(flags), goal, identity, host)
    if stored := cache.load(key):
        status, kernels, binary, diagnosis, seconds, _ = stored
        kernels = tuple(CompiledKernel(*fields) for fields in kernels)
        return Output(status, kernels, binary, diagnosis, seconds, cached=True)
    output = _compile(program, source, flags, goal, limits)
    # Errors are not kept: they come quickly, and may be the machine's doing, such as a full disk.
    if output.status in ("ok", "crash"):
        cache.store(key, output)
    return output


def _by_content(flags: Sequence[str]) -> list[str]:
    """A file that a flag names, such as a tuning spec, counts by its contents and not its place."""
    keys = []
    for flag in flags:
        value = flag.partition("=")[2] or flag.removeprefix("@")
        if os.path.isfile(value):
            flag = flag.removesuffix(value) + hashlib.sha256(Path(value).read_bytes()).hexdigest()
        keys.append(flag)
    return keys


def _compile_command(program: str, flags: Sequence[str], goal: Goal, folder: Path) -> list[str]:
    configs = ("--compile-to=executable-configurations", *_READABLE)
    extra = {
        "parse": ("--compile-to=start",),
        "configs": configs,
        "dispatches": (
            *configs,
            f"--mlir-print-ir-before={sources.SELECT}",
            f"--mlir-print-ir-tree-dir={folder / 'before'}",
        ),
        "kernels": (
            f"--dump-compilation-phases-to={folder}",
            f"--iree-hal-dump-executable-binaries-to={folder}",
            f"--iree-hal-dump-executable-intermediates-to={folder}",
            "--pass-remarks-analysis=kernel-resource-usage",
            *_READABLE,
        ),
        "binary": (),
    }[goal]
    return [program, *flags, *extra]


def _opt(program: str, flags: Sequence[str], goal: Goal, folder: Path) -> list[str]:
    """Functions that are kernels already get their configs from `iree-opt`, as in IREE's tests."""
    if goal in ("kernels", "binary"):
        raise InputError("These functions are kernels, not a program: they only get configs.")
    command = [str(Path(program).with_name("iree-opt")), "--split-input-file", *_READABLE]
    for flag in flags:
        if flag.startswith("--iree-rocm-target="):
            command.append(f"--iree-gpu-test-target={flag.partition('=')[2]}@hip")
        elif flag not in hip_flags("") and not forming_flags([flag]):
            command.append(flag)
    return command + [f"--pass-pipeline=builtin.module({sources.SELECT})"] * (goal != "parse")


def _compile(program: str, source: str, flags: Sequence[str], goal: Goal, limits: Limits) -> Output:
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as name:
        folder = Path(name)
        (folder / "input.mlir").write_text(source, encoding="utf-8")
        result = folder / "output"
        kernel_level = sources.is_kernel_level(source)
        command = (_opt if kernel_level else _compile_command)(program, flags, goal, folder)
        finished = run_child([*command, str(folder / "input.mlir"), "-o", str(result)], limits)

        def phase(ending: str) -> str:
            return "".join(path.read_text("utf-8") for path in folder.glob(f"*.{ending}.mlir"))

        kernels = dumps.configured_kernels(phase("executable-configurations"))
        if finished.status != "ok":
            diagnosis = diagnose("iree-compile", finished)
            return Output(finished.status, tuple(kernels), b"", diagnosis, finished.seconds)
        binary = result.read_bytes() if result.exists() else b""
        if goal in ("configs", "dispatches"):
            kernels = dumps.configured_kernels(binary.decode(errors="replace"))
            before = [path.read_bytes() for path in sorted(folder.glob("before/**/*.mlir"))]
            binary = b"\0".join([binary, *before]) if goal == "dispatches" else b""
        elif goal == "kernels":
            kernels = dumps.with_resources(
                kernels, phase("executable-targets"), folder, finished.log
            )
        return Output("ok", tuple(kernels), binary, "", finished.seconds)
