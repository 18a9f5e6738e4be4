"""What the compiler made of many problems: one row for each kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.records import EXPORT_VERSION
from iree_explorer.ir.errors import unknown
from iree_explorer.support.result import Note, Result
from iree_explorer.toolchain.compilation import Compilation
from iree_explorer.toolchain.compiler import compiler_version

FIGURES = ("lds_bytes", "vgprs", "sgprs", "spills", "waves_per_simd")


class CompiledRow(NamedTuple):
    """A problem that fails, or needs no kernel, has one row without a kernel."""

    problem: str
    tag: str
    repeats: int
    status: str
    diagnosis: str | None
    kernel: str | None = None
    pipeline: str | None = None
    grid: str | None = None
    lds_bytes: int | None = None
    vgprs: int | None = None
    sgprs: int | None = None
    spills: int | None = None
    waves_per_simd: int | None = None
    translation_info: str | None = None
    lowering_configs: str | None = None


def rows_for(compilation: Compilation, entry: Entry) -> Iterator[CompiledRow]:
    diagnosis = " ".join(compilation.diagnosis.splitlines()[:2]) or None
    row = CompiledRow(str(entry.op), entry.tag, entry.repeats, compilation.status, diagnosis)
    if not (compilation.ok and compilation.kernels):
        yield row
        return
    for kernel in compilation.kernels:
        yield row._replace(
            kernel=kernel.name,
            pipeline=kernel.pipeline,
            grid="x".join(map(str, kernel.grid or ())) or None,
            translation_info=kernel.translation_info,
            lowering_configs=" ".join(kernel.lowering_configs),
            **{name: getattr(kernel, name) for name in FIGURES},
        )


@dataclass(frozen=True, repr=False)
class CompiledTable(Result):
    """Every figure is the compiler's. `table["vgprs"]` is a column; iterating gives rows."""

    rows: Sequence[CompiledRow]
    target: str
    flags: tuple[str, ...]
    remarks: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[CompiledRow]:
        return iter(self.rows)

    def __getitem__(self, column: str) -> list[Any]:
        if column not in CompiledRow._fields:
            raise KeyError(str(unknown("column", column, CompiledRow._fields)))
        return [getattr(row, column) for row in self.rows]

    @property
    def ok(self) -> bool:
        return all(row.status == "ok" for row in self.rows)

    def to_dict(self) -> dict[str, object]:
        return {
            "format": "iree-explorer compile",
            "format_version": EXPORT_VERSION,
            "compiler_version": compiler_version(),
            "target": self.target,
            "flags": self.flags,
            "rows": [row._asdict() for row in self.rows],
        }
