"""Compiling an op for an AMD target, and the result as people read it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from iree_explorer.ir.op import Op
from iree_explorer.present.markup.blocks import Block, Code, Facts, Note, Title
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted
from iree_explorer.targets.known import Target
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.process import Limits, Status


@dataclass(frozen=True, repr=False)
class Compilation(Displayable):
    """What the installed compiler made of an op. A failure is a status, never an exception."""

    op: Op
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
        return compiler.reproducer(emit(self.op), (*hip_flags(self.target), *self.flags))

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

    def title(self) -> Title:
        took = "from the cache" if self.cached else f"{self.seconds:.2f} s"
        return Title(str(self.op), f"{self.target}, IREE {self.compiler_version}, {took}")

    def blocks(self) -> Iterator[Block]:
        yield self.title()
        if warning := compiler.version_warning():
            yield Note("warning", warning)
        if not self.ok:
            yield Note("error", self.diagnosis)
            yield Code("Reproducer", self.reproducer)
            return
        for kernel in self.kernels:
            yield Facts(kernel.name, "compiled", list(_facts(kernel)))
            yield Code(
                "IREE's attributes", "\n".join([kernel.translation_info, *kernel.lowering_configs])
            )


def _facts(kernel: CompiledKernel) -> Iterator[tuple[str, str]]:
    yield "Pipeline", kernel.pipeline
    if kernel.grid:
        yield "Grid", "x".join(map(str, kernel.grid))
    if kernel.lds_bytes is not None:
        yield "LDS", f"{kernel.lds_bytes:,} B"
        yield "Registers", f"{kernel.vgprs} VGPRs, {kernel.sgprs} SGPRs, {kernel.spills} spilled"
    if kernel.waves_per_simd is not None:
        yield "Occupancy", f"{counted(kernel.waves_per_simd, 'wave')} a SIMD"


def compile_op(
    op: Op, target: Target, flags: Sequence[str], config_only: bool, limits: Limits
) -> Compilation:
    all_flags = (*hip_flags(target.name), *flags)
    output = compiler.invoke(emit(op), all_flags, "configs" if config_only else "kernels", limits)
    return Compilation(
        op, target.name, tuple(flags), config_only, compiler.compiler_version(), **output._asdict()
    )
