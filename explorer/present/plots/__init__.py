"""Results drawn as figures."""

lazy from iree_explorer.present.plots.figure import Figure
lazy from iree_explorer.present.plots.library import plotly_js
lazy from iree_explorer.present.plots.line_figure import draw_sweep
lazy from iree_explorer.present.plots.map_figure import COLOURINGS, MOST_CELLS, draw_map
lazy from iree_explorer.present.plots.occupancy_figure import draw_occupancy
lazy from iree_explorer.present.plots.roofline_figure import draw_roofline
lazy from iree_explorer.present.plots.workload_figure import draw_workload

__all__ = [
    "COLOURINGS",
    "MOST_CELLS",
    "Figure",
    "draw_map",
    "draw_occupancy",
    "draw_roofline",
    "draw_sweep",
    "draw_workload",
    "plotly_js",
]
