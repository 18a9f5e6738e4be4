"""What the compiler made of problems, alone and beside the port's answer."""

from collections.abc import Iterator

from iree_explorer.compare.batches import Verifications
from iree_explorer.compare.compiled_table import FIGURES, CompiledRow, CompiledTable
from iree_explorer.compare.refinement import RefinedKernel, Refinement
from iree_explorer.compare.verification import Verification
from iree_explorer.predict.kernel import Kernel
from iree_explorer.present.describe.prediction import bars_of, latency_rows, occupancy_rows
from iree_explorer.present.markup.blocks import Block, Code, Facts, Grid, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration
from iree_explorer.toolchain.carried import CarriedFile
from iree_explorer.toolchain.compilation import Compilation
from iree_explorer.toolchain.compiler import compiler_version, version_warning
from iree_explorer.toolchain.dumps import CompiledKernel

_MOST_ROWS, _MOST_MISMATCHES = 40, 10
_RESOURCES = {"lds_bytes": "LDS, B", "vgprs": "Registers", "waves_per_simd": "Waves per SIMD"}


def _title(compilation: Compilation) -> Title:
    took = "from the cache" if compilation.cached else f"{compilation.seconds:.2f} s"
    return Title(
        str(compilation.op), f"{compilation.target}, IREE {compilation.compiler_version}, {took}"
    )


def compilation_blocks(compilation: Compilation) -> Iterator[Block]:
    yield _title(compilation)
    if warning := version_warning():
        yield Note("warning", warning)
    if not compilation.ok:
        yield Note("error", compilation.diagnosis)
        yield Code("Reproducer", compilation.reproducer)
        return
    for kernel in compilation.kernels:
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
        yield "Occupancy", f"{counted(kernel.waves_per_simd, 'wave')} per SIMD"


def compiled_table_blocks(table: CompiledTable) -> Iterator[Block]:
    built = [row for row in table.rows if row.status == "ok"]
    failed = [row for row in table.rows if row.status != "ok"]
    kernels = counted(sum(row.kernel is not None for row in built), "compiled kernel")
    yield Title(kernels, ", ".join([table.target, *table.flags, f"IREE {compiler_version()}"]))
    header = ("Pipeline", "LDS, B", "VGPRs", "SGPRs", "Spills", "Waves", "Tag", "Problem")
    yield Grid(header, [_cells(row) for row in built[:_MOST_ROWS]])
    for row in failed[:_MOST_ROWS]:
        yield Note("error", f"{row.problem}: {row.diagnosis}")
    if more := max(0, len(built) - _MOST_ROWS) + max(0, len(failed) - _MOST_ROWS):
        yield Note("info", f"{counted(more, 'more row')}: save the table to see them all.")
    yield from table.remarks


def _cells(row: CompiledRow) -> list[str]:
    figures = ("" if (x := getattr(row, name)) is None else f"{x:,}" for name in FIGURES)
    return [row.pipeline or "no kernel", *figures, row.tag, row.problem]


def verification_blocks(check: Verification) -> Iterator[Block]:
    compilation, failure = check.compilation, check.prediction.failure
    yield _title(compilation)
    if compilation.status == "cancelled":
        yield Note("warning", "The compile was cancelled.")
        return
    if warning := version_warning():
        yield Note("warning", warning)
    if any(isinstance(flag, CarriedFile) for flag in compilation.flags):
        yield Note("info", "The compiler was given the changed configs in a tuning spec.")
    if check.differences:
        yield Note("error", "The port and the compiler differ.")
        yield Grid(("Field", "Ported", "Compiled"), check.differences)
    elif not check.compared:
        yield Note("error", "Nothing was compared: the port has no kernel of this problem.")
    elif compilation.ok:
        grids = "" if compilation.config_only else " and the grid"
        yield Note("good", f"The port matches the compiler in every attribute{grids}.")
    left = check.prediction.not_ported
    if left or check.prediction.parts:
        count = len(check.prediction.parts or (*check.prediction.dispatches, *left))
        yield Note("info", f"{count - len(left):,} of {counted(count, 'kernel')} compared.")
        yield from (Note("warning", f"{x.name} is not ported: {x.reason}.") for x in left)
    if failure:
        yield Note("warning", f"Predicted: {failure}")
    if not compilation.ok:
        yield Note("error", compilation.diagnosis)
        yield Code("Reproducer", compilation.reproducer)
    elif not compilation.config_only:
        for ours, theirs in zip(check.prediction.dispatches, check.compiled):
            yield Grid((ours.name, "Estimated", "Compiled"), list(_resources(ours, theirs)))


def _resources(ours: Kernel, theirs: CompiledKernel) -> Iterator[tuple[str, str, str]]:
    for name, label in _RESOURCES.items():
        yield label, f"{getattr(ours, name):,}", f"{getattr(theirs, name) or 0:,}"
    yield "Spilled registers", "likely" if ours.estimate.likely_spills else "0", str(theirs.spills)


def verifications_blocks(checks: Verifications) -> Iterator[Block]:
    for check in checks.mismatches[:_MOST_MISMATCHES]:
        yield from verification_blocks(check)
    text = f"{checks.count - len(checks.mismatches):,} of {checks.count:,} problems match"
    if checks.failed_as_predicted:
        text += f"; on {checks.failed_as_predicted:,} the compiler fails, as predicted"
    if checks.not_ported:
        text += f"; not ported, and so not compared: {counted(checks.not_ported, 'kernel')}"
    seed = "" if checks.seed is None else f" (seed {checks.seed})"
    yield Note("good" if checks.ok else "error", f"{text}{seed}.")
    yield from checks.remarks


def refinement_blocks(refinement: Refinement) -> Iterator[Block]:
    yield from verification_blocks(refinement.verification)
    flops = refinement.verification.prediction.op.flops if len(refinement.kernels) == 1 else None
    for kernel in refinement:
        yield from _refined(kernel, flops)
        yield Code("Main loop" if kernel.loop.is_loop else "Assembly", kernel.loop.text)


def _refined(kernel: RefinedKernel, flops: int | None) -> Iterator[Block]:
    mix = ", ".join(f"{n:,} {kind}" for kind, n in kernel.loop.mix._asdict().items() if n)
    rows = [*occupancy_rows(kernel.occupancy, kernel.next_step)]
    rows.append(("Main loop" if kernel.loop.is_loop else "Instructions", mix))
    yield Facts(kernel.compiled.name, "compiled", rows)
    rows = [*latency_rows(kernel.predicted, kernel.latency_us, kernel.terms, flops)]
    rows.append(("Before compiling", duration(kernel.predicted.latency_us)))
    yield Facts(f"Refined, on {kernel.load.gpu.name}", "estimated", rows)
    yield bars_of(kernel.terms)
