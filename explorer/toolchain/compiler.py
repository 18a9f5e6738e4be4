"""One call of `iree-compile`, through the cache."""

import errno
import hashlib
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from functools import cache as memoize
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

lazy from iree.compiler.tools.binaries import find_tool

from iree_explorer.inputs.flags import Flags, known_flags, name_of, role_of, value_of
from iree_explorer.ir.errors import Failure, InputError
from iree_explorer.support.files import MAX_BYTES, check_not_output
from iree_explorer.targets.known import IREE_VERSION
from iree_explorer.toolchain import cache, dumps, sources
from iree_explorer.toolchain.carried import as_shell, written_to
from iree_explorer.toolchain.command_lines import (
    BUILDING,
    Goal,
    for_kernels,
    for_program,
)
from iree_explorer.toolchain.diagnosis import diagnose
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.process import Limits, Status, run_child

_LEAST_FREE_BYTES = 2**20
_NO_ROCM = "Unknown command line argument '--iree-rocm-target"


class Output(NamedTuple):
    status: Status
    kernels: tuple[CompiledKernel, ...]
    binary: bytes
    diagnosis: str  # empty on success
    seconds: float
    cached: bool = False


def failure_of(output: Output) -> Failure:
    """A compile that went wrong, in the form in which failures are predicted."""
    cause = " ".join(output.diagnosis.splitlines()[:2])
    if output.status in ("error", "crash"):
        return Failure("error" if output.status == "error" else "crash", cause, "")
    return Failure("hang", cause, "")


@memoize
def compiler_version() -> str:
    return metadata.version("iree-base-compiler")


@memoize
def compiler_path() -> str:
    """The native program: the `iree-compile` on PATH is a Python wrapper, four times slower.

    IREE's own search loads all of its Python bindings, so the usual place is tried first.
    """
    folder = metadata.distribution("iree-base-compiler").locate_file("iree/compiler/_mlir_libs")
    usual = "IREE_TOOL_PATH" not in os.environ and shutil.which(f"{folder}/iree-compile")
    return usual or str(find_tool("iree-compile"))


def version_warning() -> str | None:
    if compiler_version() == IREE_VERSION:
        return None
    return (
        f"The installed compiler is {compiler_version()}, and the port follows {IREE_VERSION}. To"
        " see where they differ: iree-explorer diff PROBLEMS --compiler installed"
    )


def system_library_flags() -> tuple[str, ...]:
    """Link CPU code as a library that may call libm, with IREE's own linker."""
    linker = shlex.quote(str(Path(compiler_path()).with_name("iree-lld")))
    return (
        "--iree-llvmcpu-link-embedded=false",
        f"--iree-llvmcpu-system-linker-path={linker} -flavor gnu",
    )


def reproducer(source: str, flags: Sequence[str]) -> str:
    """A shell command that repeats a compile with nothing but IREE installed."""
    command = shlex.join(["iree-compile", "-", *flags, "-o", "out.vmfb"])
    return f"{as_shell(flags)}{command} <<'MLIR'\n{source}MLIR"


def invoke(
    source: str, flags: Sequence[str], goal: Goal, limits: Limits, host: str = "", program: str = ""
) -> Output:
    """`host` sets apart results that depend on the machine, as code for its own CPU does.

    `program` is another `iree-compile` than the installed one.
    """
    program = program or compiler_path()
    key = key_for(source, flags, goal, host, program)
    if not (output := recall(key)):
        output, _ = run_compiler(program, source, flags, goal, limits)
        remember(key, output)
    return output


def key_for(
    source: str, flags: Sequence[str], goal: Goal, host: str = "", program: str = ""
) -> str | None:
    """None if a flag asks for a side effect, which a cached result wouldn't have."""
    if any(re.match(r"-+[\w-]*(dump|print|export|splat)", flag) for flag in flags):
        return None
    program = program or compiler_path()
    file = os.stat(program)
    identity = (compiler_version(), program, file.st_size, file.st_mtime_ns)
    return cache.key_of(CompiledKernel._fields, source, by_content(flags), goal, identity, host)


def recall(key: str | None) -> Output | None:
    if not (stored := key and cache.load(key)):
        return None
    status, kernels, binary, diagnosis, seconds, _ = stored
    kernels = tuple(CompiledKernel(*fields) for fields in kernels)
    return Output(status, kernels, binary, diagnosis, seconds, cached=True)


def remember(key: str | None, output: Output) -> None:
    """No failure is kept: even a crash may be the machine's doing, as under a ulimit."""
    if key and output.status == "ok":
        cache.store(key, output)


def by_content(flags: Sequence[str]) -> Flags:
    """The flags as a cache's key, which changes when a file that they name does."""
    return (*map(str, flags), digest_of_files(flags))


def digest_of_files(flags: Sequence[str]) -> str:
    """Of the files that the flags name, such as a tuning spec. It is empty if they name none."""
    contents = [_contents(path) for flag in flags for path in _files_named_by(flag)]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:32] if contents else ""


def _files_named_by(flag: str) -> list[Path]:
    """A path may be part of a value, as in `scope=w.irpa`, `spec.mlir@entry` or a pipeline."""
    if known_flags().get(name_of(flag), "=text") != "=text" or role_of(flag) in ("host", "aside"):
        return []
    value = value_of(flag)
    parts = (
        value,
        value.partition("=")[2],
        value.partition("@")[0],
        *re.split(r"[\s=,@;{}()]", value),
    )
    paths = [Path(part) for part in dict.fromkeys(parts) if os.path.exists(part)]
    if name_of(flag).endswith(("-dir", "-from", "-search-path")):
        paths += [x for path in paths if path.is_dir() for x in sorted(path.iterdir())]
    return list(filter(Path.is_file, paths))


def _contents(path: Path) -> object:
    check_not_output(path)
    if (status := path.stat()).st_size > MAX_BYTES:  # weights, too large to read for each compile
        return status.st_size, status.st_mtime_ns
    return hashlib.sha256(path.read_bytes()).digest()


def run_compiler(
    program: str, source: str, flags: Sequence[str], goal: Goal, limits: Limits
) -> tuple[Output, str]:
    """Past the cache. Also gives the IR with its configs, if the compile got that far."""
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as name:
        folder = Path(name)
        (folder / "input.mlir").write_text(source)
        result, flags = folder / "output", written_to(folder, flags)
        kernel_level = sources.is_kernel_level(source)
        command = (for_kernels if kernel_level else for_program)(program, flags, goal, folder)
        command += [str(folder / "input.mlir"), "-o", str(result)]
        finished = run_child(command, limits, folder)
        if _NO_ROCM in finished.log:
            raise InputError(
                "This iree-compile has no ROCm back end, as IREE's wheel for macOS has none, so it"
                " can't compile for an AMD GPU. Problem lines are still predicted; to compile or to"
                " import MLIR, use Linux."
            )
        if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:  # so its files may be cut short
            raise OSError(
                errno.ENOSPC, "The disk is full; TMPDIR names another", str(folder.parent)
            )

        def phase(ending: str) -> str:
            return "".join(path.read_text() for path in folder.glob(f"*.{ending}.mlir"))

        ok = finished.status == "ok"
        binary = result.read_bytes() if ok and result.exists() else b""
        stops = goal in ("configs", "dispatches")
        ir = binary.decode(errors="replace") if stops else phase("executable-configurations")
        kernels = dumps.configured_kernels(ir)
        if ok and goal in BUILDING:
            translated = phase("executable-targets")
            kernels = dumps.with_resources(kernels, translated, folder, finished.log)
        if ok and goal == "dispatches":
            before = [path.read_bytes() for path in sorted(folder.glob("before/**/*.mlir"))]
            binary = b"\0".join([binary, *before])
        elif goal in ("configs", "resources", "assembly"):
            binary = b""
        diagnosis = "" if ok else diagnose("iree-compile", finished)
        return Output(finished.status, tuple(kernels), binary, diagnosis, finished.seconds), ir
