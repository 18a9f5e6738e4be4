"""What the compiler made of many problems: one row for each kernel."""

import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.records import EXPORT_VERSION
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.present.files.data import as_cell
from iree_explorer.present.files.export import format_of
from iree_explorer.present.markup.blocks import Block, Grid, Note, Title
from iree_explorer.support.files import write_atomically
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted
from iree_explorer.toolchain.compilation import Compilation
from iree_explorer.toolchain.compiler import compiler_version

_SHOWN = 40
_FIGURES = ("lds_bytes", "vgprs", "sgprs", "spills", "waves_per_simd")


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
            **{name: getattr(kernel, name) for name in _FIGURES},
        )


def check_ending(path: Path) -> str:
    if (kind := format_of(path)) not in ("csv", "json"):
        raise InputError(f"Compiled figures are saved as .csv or .json, not .{kind}.")
    return kind


@dataclass(frozen=True, repr=False)
class CompiledTable(Displayable):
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

    def save(self, path: str | os.PathLike[str]) -> None:
        path, text = Path(path).expanduser(), io.StringIO()
        if check_ending(path) == "json":
            json.dump(self.to_dict(), text)
        else:
            settings = (self.target, " ".join(self.flags), compiler_version())
            writer = csv.writer(text, lineterminator="\n")
            writer.writerow((*CompiledRow._fields, "target", "flags", "compiler_version"))
            writer.writerows(map(as_cell, row + settings) for row in self.rows)
        write_atomically(path, text.getvalue().encode(errors="replace"))

    def blocks(self) -> Iterator[Block]:
        built = [row for row in self.rows if row.status == "ok"]
        failed = [row for row in self.rows if row.status != "ok"]
        kernels = counted(sum(row.kernel is not None for row in built), "compiled kernel")
        yield Title(kernels, ", ".join([self.target, *self.flags, f"IREE {compiler_version()}"]))
        header = ("Pipeline", "LDS, B", "VGPRs", "SGPRs", "Spills", "Waves", "Tag", "Problem")
        yield Grid(header, [_cells(row) for row in built[:_SHOWN]])
        for row in failed[:_SHOWN]:
            yield Note("error", f"{row.problem}: {row.diagnosis}")
        if more := max(0, len(built) - _SHOWN) + max(0, len(failed) - _SHOWN):
            yield Note("info", f"{counted(more, 'more row')}: save the table to see them all.")
        yield from self.remarks


def _cells(row: CompiledRow) -> list[str]:
    figures = ("" if (x := getattr(row, name)) is None else f"{x:,}" for name in _FIGURES)
    return [row.pipeline or "no kernel", *figures, row.tag, row.problem]
