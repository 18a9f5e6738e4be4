"""A user's MLIR as dispatches. The compiler forms them, and stops short of any choice of ours."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Imported, Program, forming_flags
from iree_explorer.toolchain import compiler, sources
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.process import Limits
lazy from iree_explorer.toolchain.importing.kernels import read_kernels

AnyOp = TypeVar("AnyOp", bound=Op)

IMPORT_TIMEOUT_S = 900.0

_LIMITS = Limits(IMPORT_TIMEOUT_S)
# With these off, choosing configs doesn't crash, and so every dispatch is reached.
SAFE_FLAGS = tuple(
    f"--iree-codegen-llvmgpu-use-{name}=false"
    for name in ("tile-and-fuse-matmul", "igemm", "vector-distribution")
)


def with_source[AnyOp: Op](op: AnyOp, limits: Limits = _LIMITS) -> AnyOp:
    """An ONNX file becomes MLIR when that is first needed."""
    if not isinstance(op, Program) or op.source:
        return op
    from iree_explorer.toolchain.importing.onnx_files import onnx_as_mlir

    return replace(op, source=onnx_as_mlir(op, limits))


def formed(
    program: Program, target: str, flags: Sequence[str], limits: Limits = _LIMITS
) -> Program:
    """The program with its dispatches under these flags."""
    program = with_source(program, limits)
    try:
        source, formation = _form(program.source, program.assumed, target, tuple(flags), limits)
    except InputError as error:
        raise InputError(f"{program.label}: {error}") from None
    program = replace(program, source=source, formation=formation)
    return replace(program, only=program.kernels[0].name) if program.only else program


@lru_cache(maxsize=4)
def _form(
    source: str, assumed: int, target: str, flags: tuple[str, ...], limits: Limits
) -> tuple[str, Imported]:
    notes = []
    # What a dump was made for is the only target that the compiler can configure it for.
    target = sources.embedded_target(source) or target
    all_flags = (*hip_flags(target), *flags)
    if kernel_level := sources.is_kernel_level(source):
        source, rejected = _accepted(sources.chunks(source), all_flags, limits)
        notes += [f"Left out, since IREE rejects it: {text}" for text in rejected]
    output = compiler.invoke(source, all_flags, "dispatches", limits)
    answers = {kernel.name: kernel for kernel in output.kernels}
    if output.status in ("crash", "error"):
        safe = compiler.invoke(source, (*all_flags, *SAFE_FLAGS), "dispatches", limits)
        output = safe if safe.status == "ok" else output
    if output.status != "ok":
        raise InputError(" ".join(output.diagnosis.splitlines()[:2]))
    configured, *modules = output.binary.decode(errors="replace").split("\0")
    if kernel_level:
        parsed = compiler.invoke(source, all_flags, "parse", limits)
        modules = parsed.binary.decode(errors="replace").split(sources.SEPARATOR)
    kernels = tuple(read_kernels(modules, configured, answers, assumed))
    if any(x.dispatch and x.dispatch.unknown for x in kernels):
        notes.append(
            f"Estimates take each loop of unknown size to run {assumed:,} times; dynamic=N"
            " changes that. No choice depends on it."
        )
    if re.search(r"\b(scf\.(for|while|if)|cf\.cond_br)\b", sources.host_code(configured)):
        notes.append("The program has loops or branches: each launch is counted once.")
    return source, Imported(target, forming_flags(flags), kernels, tuple(notes))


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
