"""A user's MLIR as dispatches. The compiler forms them, and stops short of any choice of ours."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Formation, Formed, Program, forming_flags
from iree_explorer.toolchain import compiler, sources
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.process import Limits

AnyOp = TypeVar("AnyOp", bound=Op)

IMPORT_TIMEOUT_S = 900.0

_LIMITS = Limits(IMPORT_TIMEOUT_S)
# With these off, choosing configs doesn't crash, and so every dispatch is reached.
SAFE_FLAGS = tuple(
    f"--iree-codegen-llvmgpu-use-{name}=false"
    for name in ("tile-and-fuse-matmul", "igemm", "vector-distribution")
)


def with_source(op: AnyOp, limits: Limits = _LIMITS) -> AnyOp:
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
) -> tuple[str, Formation]:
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
    kernels = tuple(_kernels(modules, configured, answers, assumed))
    if any(x.dispatch and x.dispatch.unknown for x in kernels):
        notes.append(
            f"Estimates take each loop of unknown size to run {assumed:,} times; dynamic=N"
            " changes that. No choice depends on it."
        )
    if re.search(r"\b(scf\.(for|while|if)|cf\.cond_br)\b", sources.host_code(configured)):
        notes.append("The program has loops or branches: each launch is counted once.")
    return source, Formation(target, forming_flags(flags), kernels, tuple(notes))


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


def _kernels(
    modules: Iterable[str], configured: str, answers: dict[str, CompiledKernel], assumed: int
) -> Iterator[Formed]:
    from iree.compiler import ir

    from iree_explorer.toolchain.importing.functions import is_dictated, read_function
    from iree_explorer.toolchain.importing.ops import NotPorted

    launches = Counter(sources.launches(sources.host_code(configured)))
    anywhere = set(sources.launches(configured))
    texts = sources.functions(configured)
    order = {name: place for place, name in enumerate(texts)}
    found = {}
    with ir.Context():
        for text in modules:
            module = ir.Module.parse(text)
            ops = list(_symbols(module.operation))
            scalar = {x.attributes["function_ref"].value for x in ops if _is_one_workgroup(x)}
            for op in ops:
                if op.name != "func.func" or not len(op.regions[0].blocks):
                    continue
                name = op.attributes["sym_name"].value
                count = launches[name] if name in anywhere else 1
                dispatch = None
                try:
                    if "iree_codegen.ukernel" in texts.get(name, ""):
                        raise NotPorted("it is handed to a ukernel")
                    dispatch = read_function(op, name in scalar, assumed)
                    if is_dictated(op):
                        raise NotPorted("its config is given, by the input or a tuning spec")
                    found[name] = Formed(name, count, dispatch)
                except NotPorted as reason:
                    answer = answers.get(name)
                    compiled = (answer.translation_info, *answer.lowering_configs) if answer else ()
                    found[name] = Formed(name, count, None, str(reason), compiled, dispatch)
    return iter(sorted(found.values(), key=lambda x: order.get(x.name, len(order))))


def _symbols(parent: Any) -> Iterator[Any]:
    for view in parent.regions[0].blocks[0].operations:
        op = view.operation
        if op.name in ("builtin.module", "hal.executable", "hal.executable.variant"):
            yield from _symbols(op)
        else:
            yield op


def _is_one_workgroup(op: Any) -> bool:
    if op.name != "iree_codegen.dispatch_config":
        return False
    *_, counts = op.regions[0].blocks[0].operations
    return all(str(x.owner).endswith("constant 1 : index") for x in counts.operands)
