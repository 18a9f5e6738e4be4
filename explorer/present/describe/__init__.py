"""What each kind of result says, as blocks."""

lazy from iree_explorer.present.describe.any_result import describe
lazy from iree_explorer.present.describe.layout import layout_blocks
lazy from iree_explorer.present.describe.prediction import (
    decision_facts,
    estimate_facts,
    occupancy_rows,
    term_bars,
)
lazy from iree_explorer.present.describe.tables import regime_grid, time_grid
lazy from iree_explorer.present.describe.tile_picture import picture_of

__all__ = [
    "decision_facts",
    "describe",
    "estimate_facts",
    "layout_blocks",
    "occupancy_rows",
    "picture_of",
    "regime_grid",
    "term_bars",
    "time_grid",
]
