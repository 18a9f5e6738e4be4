"""The public calls that need IREE itself."""

import os
from collections.abc import Iterable
from dataclasses import replace
from threading import Event

from iree_explorer.compare.verification import Verification
from iree_explorer.heuristics.flags import as_flags
from iree_explorer.inputs.lines import as_op
from iree_explorer.inputs.programs import FILE_LINE
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import ASSUMED_SIZE, SIZE
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program
from iree_explorer.predict.predictor import predict
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import find_device, run_op
from iree_explorer.support.files import as_text
from iree_explorer.targets.known import find_target
from iree_explorer.toolchain import sources
from iree_explorer.toolchain.compilation import Compilation, compile_op
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.importing import IMPORT_TIMEOUT_S, formed, with_source
from iree_explorer.toolchain.process import TIMEOUT_S, Limits


def limits_for(timeout_s: float, memory_bytes: int | None, cancel: Event | None) -> Limits:
    if not timeout_s > 0 or (memory_bytes is not None and not memory_bytes > 0):
        raise InputError("The time limit and the memory cap must be above zero.")
    return Limits(timeout_s, memory_bytes, cancel)


def to_mlir(op: Op | str) -> str:
    """The op as a module with one function."""
    return emit(with_source(as_op(op)))


def from_mlir(
    text: str | bytes | os.PathLike[str],
    target: str,
    flags: Iterable[str] = (),
    *,
    kernels: bool = False,
    dynamic: int = ASSUMED_SIZE,
    timeout_s: float = IMPORT_TIMEOUT_S,
    cancel: Event | None = None,
) -> Program:
    """MLIR text, or an .mlir or .onnx file, as a problem. The compiler forms its dispatches.

    With `kernels`, its functions are taken as kernels already, even if nothing in them says so.
    Estimates take each loop of unknown size to run `dynamic` times.
    """
    names_file = isinstance(text, str) and len(text) < 5000 and FILE_LINE.fullmatch(text)
    if isinstance(text, os.PathLike) or names_file:
        program = as_op(text)  # type: ignore[arg-type]
    else:
        program = Program(label="MLIR", source=as_text(text, "The MLIR") or "\n")
    if not isinstance(program, Program):
        raise InputError(f"{program} is not an .mlir or .onnx file.")
    if dynamic != ASSUMED_SIZE:
        program = replace(program, assumed=SIZE.check("dynamic", dynamic))
    if kernels:
        program = replace(program, source=sources.joined([program.source]))
    limits = limits_for(timeout_s, None, cancel)
    return formed(program, find_target(target).name, as_flags(flags), limits)


def compile(
    op: Op | str,
    target: str,
    flags: Iterable[str] = (),
    *,
    config_only: bool = False,
    timeout_s: float = TIMEOUT_S,
    memory_bytes: int | None = None,
    cancel: Event | None = None,
) -> Compilation:
    """Compile for an AMD target, with any of IREE's flags. No GPU is needed."""
    limits = limits_for(timeout_s, memory_bytes, cancel)
    op = with_source(as_op(op))
    return compile_op(op, find_target(target), as_flags(flags), config_only, limits)


def verify(
    op: Op | str,
    target: str,
    flags: Iterable[str] = (),
    *,
    full: bool = False,
    timeout_s: float = TIMEOUT_S,
    memory_bytes: int | None = None,
    cancel: Event | None = None,
) -> Verification:
    """Compare the port with the compiler. `full` builds the kernel, for its grid and resources."""
    prediction = predict(op, target, flags)
    limits = limits_for(timeout_s, memory_bytes, cancel)
    compilation = compile_op(prediction.op, prediction.target, prediction.flags, not full, limits)
    return Verification(prediction, compilation)


def run(
    op: Op | str,
    target: str,
    flags: Iterable[str] = (),
    *,
    device: str | None = None,
    timeout_s: float = TIMEOUT_S,
    memory_bytes: int | None = None,
    cancel: Event | None = None,
) -> Measurement:
    """Check and time the op on `device`, or the best present: HIP, else CUDA, else the CPU."""
    limits = limits_for(timeout_s, memory_bytes, cancel)
    return run_op(as_op(op), find_target(target), as_flags(flags), limits, find_device(device))
