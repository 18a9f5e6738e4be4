"""Importing a program: the compiler runs until its dispatches are formed, and they are read."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from iree_explorer.inputs.flags import Flags
from iree_explorer.inputs.programs import embedded_target
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Imported, Problem, Program
from iree_explorer.toolchain import compiler, sources
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.process import Limits
lazy from iree_explorer.toolchain.importing.kernels import read_kernels
lazy from iree_explorer.toolchain.importing.onnx_files import onnx_as_mlir

IMPORT_TIMEOUT_S = 900.0

_LIMITS = Limits(IMPORT_TIMEOUT_S)
# With these off, choosing configs doesn't crash, and so every dispatch is reached.
SAFE_FLAGS = tuple(
    f"--iree-codegen-llvmgpu-use-{name}=false"
    for name in ("tile-and-fuse-matmul", "igemm", "vector-distribution")
)


def with_source(program: Program, limits: Limits = _LIMITS) -> Program:
    """An ONNX file becomes MLIR when that is first needed."""
    return program if program.source else replace(program, source=onnx_as_mlir(program, limits))


def source_of(problem: Problem) -> str:
    """The MLIR that the compiler is given."""
    return with_source(problem).source if isinstance(problem, Program) else emit(problem)


def import_program(
    program: Program, target: str, flags: Flags, limits: Limits = _LIMITS
) -> Program:
    """The program with its dispatches under these flags."""
    program = with_source(program, limits)
    try:
        source, imported = _import(program, target, flags, limits)
    except InputError as error:
        raise InputError(f"{program.label}: {error}") from None
    program = replace(program, source=source, imported=imported)
    return replace(program, only=program.kernels[0].name) if program.only else program


def dispatched(
    source: str, flags: Flags, limits: Limits
) -> tuple[compiler.Output, dict[str, CompiledKernel]]:
    """A compile that stops at the configs, and the compiler's own answer for each kernel."""
    output = compiler.invoke(source, flags, "dispatches", limits)
    answers = {kernel.name: kernel for kernel in output.kernels}
    if output.status in ("crash", "error"):
        safe = compiler.invoke(source, (*flags, *SAFE_FLAGS), "dispatches", limits)
        output = safe if safe.status == "ok" else output
    return output, answers


@lru_cache(maxsize=4)
def _import(program: Program, target: str, flags: Flags, limits: Limits) -> tuple[str, Imported]:
    notes, source, assumed = [], program.source, program.assumed
    # What a dump was made for is the only target that the compiler can configure it for.
    all_flags = hip_flags(program, embedded_target(source) or target, flags)
    if kernel_level := sources.is_kernel_level(source):
        source, rejected = _accepted(sources.chunks(source), all_flags, limits)
        notes += [f"Left out, since IREE rejects it: {text}" for text in rejected]
    output, answers = dispatched(source, all_flags, limits)
    if output.status != "ok":
        raise InputError(" ".join(output.diagnosis.splitlines()[:2]))
    configured, *modules = output.binary.decode(errors="replace").split("\0")
    if kernel_level:
        parsed = compiler.invoke(source, all_flags, "parse", limits)
        modules = parsed.binary.decode(errors="replace").split(sources.SEPARATOR)
    kernels = tuple(read_kernels(modules, configured, answers, assumed, source))
    if any(x.dispatch and x.dispatch.unknown for x in kernels):
        notes.append(
            f"Estimates take each loop of unknown size to run {assumed:,} times; dynamic=N"
            " changes that. No choice depends on it."
        )
    if re.search(r"\b(scf\.(for|while|if)|cf\.cond_br)\b", sources.host_code(configured)):
        notes.append("The program has loops or branches: each launch is counted once.")
    return source, Imported(target, flags, kernels, tuple(notes))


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
