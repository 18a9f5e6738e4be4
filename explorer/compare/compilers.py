"""Any iree-compile from 3.10 on, as a side of a diff."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import lru_cache
from threading import Event, Lock
from typing import NamedTuple

from iree_explorer.compare.sides import Answer, Port
from iree_explorer.heuristics.flags import is_ported
from iree_explorer.heuristics.given import bind, instruction_name
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.flags import Flags, known_flags, name_of, role_of
from iree_explorer.ir.attribute_reader import KernelAttributes, read_attributes
from iree_explorer.ir.errors import CompilerFault, Failure, InputError
from iree_explorer.ir.program import Problem, Program
from iree_explorer.predict.choices import Choice, kernels_of
from iree_explorer.predict.dispatches import dispatches_of, imported
from iree_explorer.predict.outcome import Outcome, is_cold
from iree_explorer.predict.rows import Row, row_of
from iree_explorer.predict.setup import Setup
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.command_lines import Goal, hip_flags
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.process import Limits, run_child

INSTALLED = "installed"
# Besides keeping errors short, a printing flag keeps a compile out of the cache. It must be:
# a developer's build changes behind an iree-compile that doesn't.
_UNCACHED = ("--mlir-print-op-on-diagnostic=false",)
_TARGET_FLAGS = ("--iree-rocm-target=", "--iree-hip-target=")  # the second is 3.10's


class Build(NamedTuple):
    path: str
    version: str
    flags: tuple[str, ...] = ()
    target_flag: str = _TARGET_FLAGS[0]


def find_build(given: str | os.PathLike[str]) -> Build:
    if given == INSTALLED:
        return Build(compiler.compiler_path(), compiler.compiler_version())
    path = shutil.which(os.path.expanduser(given))
    if path is None:
        raise InputError(f"{given} is not a program. Give the path of an iree-compile.")
    about = run_child([path, "--version"], Limits()).log
    if "IREE" not in about:
        raise InputError(f"{given} is not an iree-compile: --version doesn't name IREE.")
    options = run_child([path, "--help"], Limits()).log
    flag = next((flag for flag in _TARGET_FLAGS if flag in options), None)
    if flag is None:
        raise InputError(f"{given} has no AMD GPU backend, or is older than 3.10.")
    version = re.search(r"IREE compiler version (\d\S+)", about)
    return Build(os.path.abspath(path), version[1] if version else "(unversioned)", _UNCACHED, flag)


class Compiler(Port):
    """Choices are the compiler's. The model estimates them, and foresees failures after them."""

    def __init__(self, setup: Setup, build: Build, full: bool, timeout_s: float) -> None:
        # Another build may have flags that the pinned one lacks, or that the port can't follow.
        known = [
            x
            for x in setup.flags
            if is_ported(x) or (role_of(x) == "forms" and name_of(x) in known_flags())
        ]
        super().__init__(Setup.of(setup, known))
        self.flags, self.build, self.full, self.timeout_s = (
            setup.quiet_flags,
            build,
            full,
            timeout_s,
        )
        self._compile_once, self._lock = lru_cache(maxsize=2)(self._compile), Lock()

    def _flags(self, problem: Problem) -> Flags:
        flags = hip_flags(problem, self.setup.target.name, (*self.flags, *self.build.flags))
        return tuple(x.replace(_TARGET_FLAGS[0], self.build.target_flag) for x in flags)

    def _compile(self, source: str, flags: Flags, cancel: Event | None) -> compiler.Output:
        goal: Goal = "kernels" if self.full else "configs"
        limits = Limits(self.timeout_s, None, cancel)
        output = compiler.invoke(source, flags, goal, limits, program=self.build.path)
        if "Unknown command line argument" in output.diagnosis:
            raise InputError(output.diagnosis.splitlines()[1])
        return output._replace(binary=b"")

    def answers(self, entries: Sequence[Entry], cancel: Event | None) -> list[Answer]:
        return [self._answer(entry, cancel) for entry in entries]

    def _answer(self, entry: Entry, cancel: Event | None) -> Answer:
        op, setup = self.setup.own(entry.op), self.setup
        if isinstance(op, Program):
            with self._lock:  # a model's kernels share one compile
                op = imported(op, setup)
                output = self._compile_once(op.source, self._flags(op), cancel)
            compiled = _kernels_of(op, output.kernels)
        else:
            output = self._compile(emit(op), self._flags(op), cancel)
            compiled = list(output.kernels)
        read = [read_attributes(x.translation_info, x.lowering_configs) for x in compiled]
        try:
            dispatches, _ = dispatches_of(op, setup)
        except CompilerFault:  # the pinned compiler's, which this one need not share
            dispatches = []
        configs = [bind(x, y, setup.target.arch) for x, y in zip(read, dispatches)]
        fits = len(read) == len(dispatches) and all(configs)
        pairs = [(x, config) for x, config in zip(dispatches, configs) if fits and config]
        kernels = kernels_of([Choice("compiled", *pair, is_cold(op)) for pair in pairs], setup)
        foreseen = None if self.full else next((x.failure for x in kernels if x.failure), None)
        failure = foreseen if output.status == "ok" else compiler.failure_of(output)
        prediction = Outcome(op, setup, tuple(kernels), failure)
        row = row_of(prediction, entry.tag, entry.repeats)
        return Answer(row if fits else _unestimated(row, failure, read), prediction, read)


def _kernels_of(program: Program, compiled: Sequence[CompiledKernel]) -> list[CompiledKernel]:
    """Releases differ in what they put after a dispatch's number."""

    def stem(name: str) -> str:
        return re.sub(r"(_dispatch_\d+)_.*", r"\1", name)

    by_stem = {stem(kernel.name): kernel for kernel in compiled}
    if not program.only:
        return list(by_stem.values())
    return [by_stem[stem(x.name)] for x in program.kernels if stem(x.name) in by_stem]


def _unestimated(row: Row, failure: Failure | None, read: Sequence[KernelAttributes]) -> Row:
    """It describes the last kernel that has a matrix instruction, or else the last."""
    status, cause = (failure.kind, str(failure)) if failure else ("ok", None)
    row = Row(row.op, row.tag, row.repeats, status, cause, len(read))
    for attributes in read:
        name = instruction_name(attributes.configs[-1]) if attributes.configs else None
        if name or not row.intrinsic:
            row = row._replace(pipeline=attributes.translation.get("pipeline"), intrinsic=name)
    return row
