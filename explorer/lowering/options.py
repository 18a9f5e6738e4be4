"""The switches that change which dispatches IREE forms."""

from typing import NamedTuple

from iree_explorer.ir.hooks import NO_HOOKS, Hooks


class LoweringOptions(NamedTuple):
    generalize_matmul: bool = False  # a named matmul keeps its unit loops; a generic one doesn't
    aggressive_fusion: bool = False
    split_reduction: bool = False
    fuse_padding: bool = False
    fuse_horizontal: bool = False  # contractions that share an input become one
    filter_last: bool = False  # BOO's pipeline, which lays a filter out with input channels last
    hooks: Hooks = NO_HOOKS  # a patch's, on the steps of split reduction
