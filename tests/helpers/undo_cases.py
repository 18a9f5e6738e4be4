"""How each undo patch is checked against a release that lacks its change."""

from math import prod
from pathlib import Path
from typing import NamedTuple

import iree_explorer as ix
from iree_explorer.heuristics.select import select
from iree_explorer.ir import attributes
from iree_explorer.ir.attribute_reader import read_attributes
from iree_explorer.lowering import lower

RECORDED = Path(__file__).parents[1] / "recorded" / "undone.jsonl"

SPLIT = ("--iree-dispatch-creation-enable-split-reduction",)
DMA = ("--iree-llvmgpu-use-direct-load",)

# The changes that each release lacks. 23876 repairs 23836, so it is neither there nor missing.
_SINCE_3_11 = (23834, 23836, 23932, 24020, 24103, 24117, 24293, 24375)
_SINCE_3_10 = (23175, 23524, 23619, 23641, *_SINCE_3_11)
_SINCE_3_8 = (22275, 22486, 22575, *_SINCE_3_10)
LACKS = {
    "3.11.0": _SINCE_3_11,
    "3.10.0": _SINCE_3_10,
    "3.8.0": _SINCE_3_8,
    "3.4.0": (21011, *_SINCE_3_8),
}


class Check(NamedTuple):
    release: str
    family: str  # of problems
    target: str
    compared: str = "tile"  # or "piece", the size of a split's pieces, or "mfma"
    flags: tuple[str, ...] = ()

    def patches(self):
        """All that the release lacks, but for a default that a flag overrides."""
        undone = [f"undo-{x}" for x in LACKS[self.release] if (x, self.flags) != (24117, DMA)]
        return [*undone, _before_23423] if self.release == "3.10.0" else undone


def _before_23423(policy):
    """3.10 splits fewer matmuls, and that rule also sees a convolution that its own passes over."""

    def worth(iree, r):
        long = max(r.m, r.n) <= 1024 and (r.ratio > 384 or r.k >= 24576)
        return iree(r) and (r.kind != "matmul" or long)

    return policy.wrapping("worth-splitting", worth)


CHECKS = {
    "undo-21011": Check("3.4.0", "dilated", "mi300x", "mfma"),
    "undo-22275": Check("3.8.0", "weight gradient", "mi300x", "piece", SPLIT),
    "undo-22486": Check("3.8.0", "matmul", "mi300x"),
    "undo-22575": Check("3.8.0", "long matmul", "mi300x", "tile", SPLIT),
    "undo-23175": Check("3.10.0", "scaled", "gfx950"),
    "undo-23524": Check("3.10.0", "convolution", "mi355x", "piece", SPLIT),
    "undo-23619": Check("3.10.0", "matmul", "mi300x"),
    "undo-23641": Check("3.10.0", "large matmul", "mi355x"),
    "undo-23834": Check("3.11.0", "grouped", "mi355x"),
    "undo-23836": Check("3.11.0", "large matmul", "mi355x"),
    "undo-23932": Check("3.11.0", "matmul", "gfx950", "tile", DMA),
    "undo-24020": Check("3.11.0", "grouped", "mi300x"),
    "undo-24103": Check("3.11.0", "skinny", "mi300x"),
    "undo-24117": Check("3.11.0", "matmul", "mi355x"),
    "undo-24293": Check("3.11.0", "long", "mi355x", "piece", SPLIT),
    "undo-24375": Check("3.11.0", "matmul", "mi355x", "tile", DMA),
}

_TILE = ("mma_kind", "workgroup", "subgroup", "reduction", "padding", "promotion_types")


def tile_of(kernels):
    """Of the kernel that uses MFMA, from each kernel's attributes as text."""
    for info, *lowering_configs in kernels:
        read = read_attributes(info, lowering_configs)
        if read.configs and "mma_kind" in read.configs[0]:
            tile = {key: value for key, value in read.configs[0].items() if key in _TILE}
            return tile | {"threads": read.translation["workgroup_size"][0]}
    return None


def ported(problem, check, patches):
    """The port's answer, in the form in which the release's is recorded."""
    setup = ix.Setup.of(check.target, check.flags, patches=patches)
    dispatches = lower(ix.parse(problem), setup.policy.lowering)
    if check.compared == "piece":
        pieces = (
            prod(x.known_sizes(x.group.root.reduced)) for x in dispatches if x.group.root.partial
        )
        return next(pieces, None)
    configs = [select(dispatch, setup.target, setup.policy)[1] for dispatch in dispatches]
    tile = tile_of(
        [attributes.translation_info(x), *map(attributes.lowering_config, x.lowering_configs)]
        for x in configs
    )
    return tile if check.compared == "tile" else tile is not None
