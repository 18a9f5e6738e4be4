"""Data-tiled contractions, read so that their loops count elements and not packed tiles."""

import re
from collections.abc import Sequence
from typing import Any

from iree_explorer.ir.nest import Nest, Operand, TileLayout
from iree_explorer.lowering.rewrites import renamed
from iree_explorer.toolchain.importing.values import NotPorted, Read, element_type, extents_of

INNER_TILED = "iree_codegen.inner_tiled"


def read_inner_tiled(op: Any) -> Read:
    kind = str(op.attributes["kind"])
    found = re.match(r"#iree_gpu\.data_tiled_\w+<intrinsic = (\w+?(\d+)x(\d+)x(\d+)\w*)", kind)
    if found is None:
        raise NotPorted("it has an inner_tiled op that data tiling did not make")
    counts = {key: int(n) for key, n in re.findall(r"\b(\w+_[mnk]) = (\d+)", kind)}

    def each(what: str) -> tuple[int, int, int]:
        return counts.get(f"{what}_m", 1), counts.get(f"{what}_n", 1), counts.get(f"{what}_k", 1)

    layout = TileLayout(found[1], each("intrinsics"), each("subgroups"))
    values, maps = list(op.operands), [x.value for x in op.attributes["indexing_maps"]]
    indices = [tuple(map(str, x.results)) for x in maps]
    loops = tuple(f"d{i}" for i in range(maps[0].n_dims))
    *inputs, output = (Operand("", element_type(x), axes) for x, axes in zip(values, indices))
    nest = Nest("matmul", "data_tiled", loops, tuple(inputs), output, layout=layout)
    _, m, n, k = nest.roles
    if not (m and n and k):
        raise NotPorted("it is a data-tiled product of a matrix and a vector")
    sides = map(int, found.groups()[1:])
    rows, columns, depth = (a * b * c for a, b, c in zip(sides, *layout[1:]))
    factors = {m[-1]: rows, n[-1]: columns, k[-1]: depth}
    if len(inputs) > 2:  # scales: K is blocks of 32 elements
        factors |= {k[0]: depth // 32, k[-1]: 32}
    extents = extents_of(loops, zip(values, indices))
    extents = {loop: x._replace(factor=factors.get(loop, 1)) for loop, x in extents.items()}
    return Read(op, nest, extents, values[:-1], list(op.results), values[-1])


def in_elements(reads: Sequence[Read]) -> list[Read]:
    """Ops on a data-tiled contraction's packed tensors lose their loops within a tile too."""
    found = list(reads)
    factors: dict[Any, list[int]] = {}  # for each packed tensor, of its outer axes

    def note(read: Read) -> None:
        for operand, value in zip(read.nest.operands, read.inputs + read.outputs):
            factors.setdefault(value, [read.extents[loop].factor for loop in operand.axes])

    for start in (index for index, read in enumerate(reads) if read.nest.layout):
        note(reads[start])
        for index in (*range(start + 1, len(reads)), *reversed(range(start))):
            nest, values = reads[index].nest, reads[index].inputs + reads[index].outputs
            packed = [(x, factors[v]) for x, v in zip(nest.operands, values) if v in factors]
            if packed := [pair for pair in packed if nest.spans(pair[0])] or packed:
                found[index] = _outer_loops(reads[index], *packed[0])
                note(found[index])
    return found


def _outer_loops(read: Read, packed: Operand, factors: Sequence[int]) -> Read:
    nest = read.nest
    if nest.kind != "generic" or nest.reduced or not nest.spans(packed):
        raise NotPorted(f"a {nest.name} is fused with its data-tiled contraction")
    extents = {x: read.extents[x]._replace(factor=n) for x, n in zip(packed.axes, factors)}
    inner = packed.axes[len(factors) :]
    return read._replace(nest=renamed(nest, dict.fromkeys(inner, ())), extents=extents)
