"""Importing a program: the compiler runs until its dispatches are formed, and they are read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from threading import Lock

from iree_explorer.inputs.flags import Flags, with_roles
from iree_explorer.inputs.programs import embedded_target, unspecialized
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.imported import Imported
from iree_explorer.ir.program import Problem, Program
from iree_explorer.support.waiting import waiting
from iree_explorer.toolchain import compiler, sources
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.importing.bytecode import bytecode_as_mlir
from iree_explorer.toolchain.process import Limits
lazy from iree_explorer.toolchain.importing.kept import kept_module
lazy from iree_explorer.toolchain.importing.onnx_files import onnx_as_mlir

IMPORT_TIMEOUT_S = 900.0

_LIMITS = Limits(IMPORT_TIMEOUT_S)
_MOST_KEPT = 8
_recent: dict[tuple[str, str, Flags], tuple[str, Imported]] = {}  # by source, target and flags
_recent_lock = Lock()
# Flags under which the compiler looks at the target before it chooses any config.
_FORMS_BY_TARGET = re.compile(r"intrinsics|data-tiling|encoding|tuning|ukernels|pdl|transform")
# With these off, choosing configs doesn't crash, and so every dispatch is reached.
SAFE_FLAGS = tuple(
    f"--iree-codegen-llvmgpu-use-{name}=false"
    for name in ("tile-and-fuse-matmul", "igemm", "vector-distribution")
)


def with_source(program: Program, limits: Limits = _LIMITS) -> Program:
    """An ONNX file or bytecode becomes MLIR text when that is first needed."""
    if program.source:
        return program
    if not (program.bytecode or program.path):
        raise InputError(
            f"The study holds the kernels that {program.label} had for its target and flags, and"
            " not its MLIR. For this, give the file itself."
        )
    convert = bytecode_as_mlir if program.bytecode else onnx_as_mlir
    return replace(program, source=convert(program, limits))


def source_of(problem: Problem) -> str:
    """The MLIR that the compiler is given."""
    return with_source(problem).source if isinstance(problem, Program) else emit(problem)


def import_program(
    program: Program, target: str, flags: Flags, limits: Limits = _LIMITS
) -> Program:
    """The program with its dispatches under these flags."""
    program = with_source(program, limits)
    key = program.source, target, (*flags, *compiler.by_content(flags))
    if not (found := _recent.get(key)):
        try:
            with waiting(f"IREE is forming the dispatches of {program.label}"):
                found = _import(program, target, flags, limits)
        except InputError as error:
            raise InputError(f"{program.label}: {error}") from None
        with _recent_lock:
            _recent[key] = found
            if len(_recent) > _MOST_KEPT:
                del _recent[next(iter(_recent))]
    source, imported = found
    return replace(program, source=source, imported=imported)


def dispatched(
    source: str, flags: Flags, limits: Limits
) -> tuple[compiler.Output, dict[str, CompiledKernel]]:
    """A compile that stops at the configs, and the compiler's own answer for each kernel."""
    flags = unspecialized(flags)
    output = compiler.invoke(source, flags, "dispatches", limits)
    answers = {kernel.name: kernel for kernel in output.kernels}
    if output.status in ("crash", "error"):
        safe = compiler.invoke(source, (*flags, *SAFE_FLAGS), "dispatches", limits)
        output = safe if safe.status == "ok" else output
    return output, answers


def _import(program: Program, target: str, flags: Flags, limits: Limits) -> tuple[str, Imported]:
    notes, source = [], program.source
    # What a dump was made for is the only target that the compiler can configure it for.
    all_flags = hip_flags(program, embedded_target(source) or target, flags)
    if kernel_level := sources.is_kernel_level(source):
        source, rejected = _accepted(sources.chunks(source), all_flags, limits)
        notes += [f"Left out, since IREE rejects it: {text}" for text in rejected]
    output, answers = dispatched(source, all_flags, limits)
    if output.status != "ok":
        raise InputError(" ".join(output.diagnosis.splitlines()[:2]))
    configured, modules, _ = sources.stages(output.binary)
    if kernel_level:
        parsed = compiler.invoke(source, all_flags, "parse", limits)
        modules = parsed.binary.decode(errors="replace").split(sources.SEPARATOR)
    imported = kept_module(configured, modules, answers, source)
    any_target = bool(embedded_target(source)) or not (
        any(map(_FORMS_BY_TARGET.search, with_roles(flags, "forms")))
        or "iree_encoding" in source
        or any(kernel.compiled for kernel in imported.kernels)
    )
    imported = replace(imported, target=target, flags=flags, notes=tuple(notes))
    return source, replace(imported, any_target=any_target)


def _accepted(chunks: list[str], flags: Sequence[str], limits: Limits) -> tuple[str, list[str]]:
    """A test file's parts that parse, as one source; and what is wrong with the others."""

    def fault(parts: list[str]) -> str:
        output = compiler.invoke(sources.joined(parts), flags, "parse", limits)
        return "" if output.status == "ok" else output.diagnosis.splitlines()[1]

    whole = fault(chunks)
    faults = [fault([chunk]) if whole else "" for chunk in chunks]
    if all(faults):
        raise InputError(whole)
    kept = [chunk for chunk, wrong in zip(chunks, faults) if not wrong]
    return sources.joined(kept), [f"part {i}: {x}" for i, x in enumerate(faults, 1) if x]
