"""Compiling one problem for an AMD target."""

from collections.abc import Sequence
from dataclasses import dataclass

from iree_explorer.ir.program import Problem
from iree_explorer.support.result import Result
from iree_explorer.targets.known import Target
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.importing.programs import source_of
from iree_explorer.toolchain.process import Limits, Status


@dataclass(frozen=True, repr=False)
class Compilation(Result):
    """What the installed compiler made of an op. A failure is a status, never an exception."""

    op: Problem
    target: str
    flags: tuple[str, ...]
    config_only: bool
    compiler_version: str
    status: Status
    kernels: tuple[CompiledKernel, ...]  # after a failure: those that were configured before it
    binary: bytes  # the .vmfb
    diagnosis: str
    seconds: float
    cached: bool

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def reproducer(self) -> str:
        return compiler.reproducer(source_of(self.op), hip_flags(self.op, self.target, self.flags))

    def to_dict(self) -> dict[str, object]:
        return {
            "problem": str(self.op),
            "target": self.target,
            "flags": self.flags,
            "compiler_version": self.compiler_version,
            "status": self.status,
            "diagnosis": self.diagnosis or None,
            "reproducer": self.reproducer,
            "compiled": [kernel._asdict() for kernel in self.kernels],
        }


def compile_op(
    op: Problem, target: Target, flags: Sequence[str], config_only: bool, limits: Limits
) -> Compilation:
    all_flags = hip_flags(op, target.name, flags)
    output = compiler.invoke(
        source_of(op), all_flags, "configs" if config_only else "kernels", limits
    )
    return Compilation(
        op, target.name, tuple(flags), config_only, compiler.compiler_version(), **output._asdict()
    )
