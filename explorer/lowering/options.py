"""The switches that change which dispatches IREE forms."""

from typing import NamedTuple


class LoweringOptions(NamedTuple):
    generalize_matmul: bool = False  # a named matmul keeps its unit loops; a generic one doesn't
    aggressive_fusion: bool = False
    split_reduction: bool = False
    fuse_padding: bool = False
