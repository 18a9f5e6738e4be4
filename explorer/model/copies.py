"""How a workgroup's threads share the copying of an operand's tile into LDS."""

from collections.abc import Sequence
from math import prod

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Operand
from iree_explorer.model.work import Work
from iree_explorer.targets.known import LOAD_BITS


def unshared_inputs(work: Work) -> list[Operand]:
    """Those of attention's Q, K and V whose loads can't be dealt evenly to the threads."""
    threads = work.threads
    return [x for x in work.root.inputs[:3] if not _shares_out(copy_loads(work, x), threads)]


def copy_loads(work: Work, operand: Operand) -> list[int]:
    """How many loads copy an operand's tile, along each axis. Upstream: deriveThreadTileSizes."""
    shape, threads = [work.tile[axis] for axis in operand.axes], work.threads
    vector, (each, rest) = LOAD_BITS // BITS[operand.dtype], divmod(prod(shape), threads)
    if rest:
        return [*shape[:-1], -(-shape[-1] // vector)]
    vector = min(vector, each)
    if shape[-1] % vector == 0:
        return [*shape[:-1], shape[-1] // vector]
    for axis in reversed(range(len(shape))):  # a load may take several short rows whole
        if vector % shape[axis]:
            break
        vector, shape[axis] = vector // shape[axis], 1
    return shape


def _shares_out(loads: Sequence[int], threads: int) -> bool:
    """Along each axis, innermost first, its loads and the threads left must divide each other."""
    for count in reversed(loads):
        if threads % count and count % threads:
            return False
        threads = max(1, threads // count)
    return True
