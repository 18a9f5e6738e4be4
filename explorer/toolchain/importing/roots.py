"""Which of a kernel's ops IREE chooses the config for. Upstream: initGPULaunchConfig."""

from collections.abc import Iterator, Sequence
from typing import Any

from iree_explorer.toolchain.importing.values import NotPorted, maker

FILL, GENERIC, PAD = "linalg.fill", "linalg.generic", "tensor.pad"
MAP_STORE, SCATTER = "iree_linalg_ext.map_store", "iree_linalg_ext.scatter"

# Any other op, and a generic one that reduces, outranks all of these.
_RANKS = {GENERIC: 3, "linalg.pack": 2, "linalg.unpack": 2}
_RANKS |= dict.fromkeys((SCATTER, MAP_STORE, "linalg.copy", FILL), 1)


def root_among(ops: Sequence[Any]) -> Any:
    """The last op of the highest rank. Those that only make a scatter's indices have none."""
    if not ops:
        raise NotPorted("it has no compute op")
    indexing = {x for op in ops if op.name == SCATTER for x in _leading_to(op.operands[1])}

    def rank(op: Any) -> int:
        if op.name == GENERIC and "reduction" in str(op.attributes["iterator_types"]):
            return 4
        return 0 if op.name == GENERIC and op in indexing else _RANKS.get(op.name, 4)

    return max(reversed(ops), key=rank)


def _leading_to(value: Any) -> Iterator[Any]:
    if hasattr(value.type, "shape") and (op := maker(value)):
        yield op
        for operand in op.operands:
            yield from _leading_to(operand)
