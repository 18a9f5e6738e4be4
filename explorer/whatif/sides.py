"""One side of a diff: the port under flags and patches, or a real compiler."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from iree_explorer.heuristics.binding import bind, instruction_name
from iree_explorer.heuristics.flags import PORTED, as_flags
from iree_explorer.heuristics.meaning import Meaning, meaning_of
from iree_explorer.heuristics.policy import Patch
from iree_explorer.ir.errors import Failure, InputError
from iree_explorer.ir.op import Op
from iree_explorer.lowering import lower
from iree_explorer.sweeps.prediction import Prediction
from iree_explorer.sweeps.predictor import Predictor
from iree_explorer.sweeps.rows import Row, row_of
from iree_explorer.workloads.entries import Entry

if TYPE_CHECKING:
    from iree_explorer.toolchain.compiler import Output

INSTALLED = "installed"
# Besides keeping errors short, a printing flag keeps a compile out of the cache. It must be:
# a developer's build changes behind an iree-compile that doesn't.
_UNCACHED = "--mlir-print-op-on-diagnostic=false"


class Side(NamedTuple):
    """What sets a side apart. `compiler` is the path of an iree-compile, or "installed"."""

    patches: Iterable[Patch] = ()
    flags: Iterable[str] = ()
    target: str | None = None
    compiler: str | os.PathLike[str] | None = None


class Answer(NamedTuple):
    row: Row
    prediction: Prediction  # of a compiler's side: its configs on the port's nests, if they fit
    read: Sequence[Meaning] | None = None  # from a compiler

    @property
    def meanings(self) -> Sequence[Meaning]:
        if self.read is not None:
            return self.read
        kernels = self.prediction.dispatches
        return [meaning_of(x.translation_info, x.lowering_configs) for x in kernels]

    @property
    def overflows(self) -> bool:
        limit = self.prediction.target.arch.lds_bytes
        return any(kernel.lds_bytes > limit for kernel in self.prediction.dispatches)


class Port:
    def __init__(self, target: str, flags: Sequence[str], patches: Iterable[Patch]) -> None:
        self.predictor = Predictor(target, flags, patches)

    def __call__(self, entry: Entry, cancel: Event | None) -> Answer:
        prediction = self.predictor(entry.op, record=False)
        return Answer(row_of(prediction, entry.tag, entry.repeats), prediction)


class Program(NamedTuple):
    path: str
    version: str
    flags: tuple[str, ...]
    target_flag: str


def find_program(given: str | os.PathLike[str]) -> Program:
    from iree_explorer.toolchain import compiler
    from iree_explorer.toolchain.process import Limits, run_child

    if given == INSTALLED:
        return Program(compiler.compiler_path(), compiler.compiler_version(), (), "rocm")
    path = shutil.which(os.path.expanduser(given))
    if path is None:
        raise InputError(f"{given} is not a program. Give the path of an iree-compile.")
    log = run_child([path, "--version"], Limits()).log
    version = re.search(r"IREE compiler version (\S+)", log)
    if "IREE" not in log:
        raise InputError(f"{given} is not an iree-compile: --version doesn't name IREE.")
    options = run_child([path, "--help"], Limits()).log
    names = [name for name in ("rocm", "hip") if f"--iree-{name}-target=" in options]
    if not names:
        raise InputError(f"{given} has no AMD GPU backend, or is older than 3.10.")
    return Program(
        os.path.abspath(path), version[1] if version else "unversioned", (_UNCACHED,), names[0]
    )


class Compiler:
    """Choices are the compiler's. The model estimates them, and foresees failures after them."""

    def __init__(
        self, target: str, flags: Sequence[str], program: Program, full: bool, timeout_s: float
    ) -> None:
        ported = [x for x in flags if x.lstrip("-").partition("=")[0] in PORTED]
        self.predictor = Predictor(target, ported)
        self.flags, self.program, self.full, self.timeout_s = (
            as_flags(flags),
            program,
            full,
            timeout_s,
        )

    def _compile(self, op: Op, cancel: Event | None) -> "Output":
        from iree_explorer.toolchain import compiler
        from iree_explorer.toolchain.emit import emit
        from iree_explorer.toolchain.process import Limits

        program, limits = self.program, Limits(self.timeout_s, None, cancel)
        own = compiler.hip_flags(self.predictor.target.name)
        flags = [x.replace("-rocm-target=", f"-{program.target_flag}-target=") for x in own]
        flags += (*self.flags, *program.flags)
        goal: compiler.Goal = "kernels" if self.full else "configs"
        output = compiler.invoke(emit(op), flags, goal, limits, program=program.path)
        if "Unknown command line argument" in output.diagnosis:
            raise InputError(output.diagnosis.splitlines()[1])
        return output

    def __call__(self, entry: Entry, cancel: Event | None) -> Answer:
        predictor, output = self.predictor, self._compile(entry.op, cancel)
        read = [meaning_of(x.translation_info, x.lowering_configs) for x in output.kernels]
        dispatches = lower(entry.op, predictor.policy.lowering)
        configs = [bind(x, y, predictor.target.arch) for x, y in zip(read, dispatches)]
        fits = len(read) == len(dispatches) and all(configs)
        pairs = [(x, config) for x, config in zip(dispatches, configs) if fits and config]
        checked = [predictor.checked("compiled", x, config, ()) for x, config in pairs]
        failure = None if self.full else next((x for _, x in checked if x), None)
        if output.status != "ok":
            cause = " ".join(output.diagnosis.splitlines()[:2])
            if output.status in ("error", "crash"):
                failure = Failure("error" if output.status == "error" else "crash", cause, "")
            else:
                failure = Failure("hang", cause, "")
        kernels = tuple(kernel for kernel, _ in checked)
        prediction = Prediction(
            entry.op, predictor.target, self.flags, kernels, failure, (), predictor
        )
        row = row_of(prediction, entry.tag, entry.repeats)
        if read and not fits:
            row = _unestimated(row, read)
        return Answer(row, prediction, read)


def _unestimated(row: Row, read: Sequence[Meaning]) -> Row:
    """It describes the kernel that has a matrix instruction, or else the last."""
    names = [instruction_name(x.configs[-1]) if x.configs else None for x in read]
    main, name = max(zip(reversed(read), reversed(names)), key=lambda pair: bool(pair[1]))
    pipeline = main.translation.get("pipeline")
    return row._replace(kernels=len(read), pipeline=pipeline, intrinsic=name, latency_us=None)
