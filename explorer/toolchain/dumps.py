"""Reading what the compiler wrote: configs and grids from its IR, resources from the HSACO."""

import re
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
lazy from elftools.elf.elffile import ELFFile
lazy from elftools.elf.sections import NoteSection

from iree_explorer.ir.attribute_reader import find_attributes, read_attributes
from iree_explorer.toolchain import sources


class CompiledKernel(NamedTuple):
    """What the compiler did. Everything after the configs needs a full compile."""

    name: str
    translation_info: str
    lowering_configs: tuple[str, ...]
    grid: tuple[int, ...] | None = None  # also None if it depends on a dynamic size
    lds_bytes: int | None = None
    vgprs: int | None = None  # accumulation registers included
    sgprs: int | None = None
    spills: int | None = None  # vector registers
    scratch_bytes: int | None = None
    waves_per_simd: int | None = None
    assembly: str = ""
    fallbacks: tuple[tuple[Any, ...], ...] = ()  # the fields of each variant after the first

    @property
    def variants(self) -> list[CompiledKernel]:
        """If it is specialized, in the order in which the host tries them. Else just itself."""
        return [self, *starmap(CompiledKernel, self.fallbacks)]

    @property
    def pipeline(self) -> str:
        return str(read_attributes(self.translation_info, ()).translation.get("pipeline", "none"))


def configured_kernels(ir: str) -> list[CompiledKernel]:
    """From IR at `executable-configurations`, printed in local scope.

    There is one for each launch, since equal dispatches share an executable; or, if nothing
    launches them, one for each function.
    """
    kernels = {}
    for name, function in sources.functions(ir).items():
        info = next(find_attributes(function, "translation_info"), "")
        configs = tuple(dict.fromkeys(find_attributes(function, "lowering_config")))
        kernels[name] = CompiledKernel(name, info, configs)
    for name, later in reversed(list(_fallbacks(ir))):
        kernels[name] = kernels[name]._replace(fallbacks=tuple(kernels[later].variants))
    return [kernels[name] for name in sources.launches(ir) or kernels if name in kernels]


def _fallbacks(ir: str) -> Iterator[tuple[str, str]]:
    """Each specialized variant, and the one to which the host goes on if it doesn't apply."""
    for export in ir.split("hal.executable.export public @")[1:]:
        if found := re.search(r"fallback\(@([\w$.]+)\)", export):
            yield export.partition(" ")[0], found[1]


def with_resources(
    kernels: list[CompiledKernel], translated_ir: str, binaries: Path, log: str
) -> list[CompiledKernel]:
    notes = {note[".name"]: note for path in binaries.glob("*.hsaco") for note in _notes(path)}
    waves = dict(re.findall(r"Function Name: (\S+).*?\[waves/SIMD\]: (\d+)", log, re.DOTALL))
    listing = "".join(path.read_text("utf-8") for path in binaries.glob("*.rocmasm"))
    bodies = dict(re.findall(r"^([\w$]+):\n(.*?)^\.Lfunc_end", listing, re.DOTALL | re.MULTILINE))
    return [
        kernel._replace(
            grid=_grid(translated_ir, kernel.name),
            lds_bytes=note[".group_segment_fixed_size"],
            vgprs=note[".vgpr_count"],
            sgprs=note[".sgpr_count"],
            spills=note[".vgpr_spill_count"],
            scratch_bytes=note[".private_segment_fixed_size"],
            waves_per_simd=int(waves[kernel.name]) if kernel.name in waves else None,
            assembly=bodies.get(kernel.name, ""),
            fallbacks=tuple(with_resources(kernel.variants[1:], translated_ir, binaries, log))
            if kernel.fallbacks
            else (),
        )
        if (note := notes.get(kernel.name))
        else kernel
        for kernel in kernels
    ]


def _grid(ir: str, name: str) -> tuple[int, ...] | None:
    region = re.search(rf"export public @{re.escape(name)} (.*?)hal\.return ([^:]*)", ir, re.DOTALL)
    if region is None:
        return None
    constants = dict(re.findall(r"(%\w+) = arith\.constant (\d+) : index", region[1]))
    counts = re.findall(r"%\w+", region[2])
    return tuple(int(constants[c]) for c in counts) if set(counts) <= set(constants) else None


def _notes(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for section in ELFFile(file).iter_sections():
            if isinstance(section, NoteSection):
                for note in section.iter_notes():
                    if note["n_name"] == "AMDGPU":
                        yield from msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]
