"""What is being looked at, and its results."""

lazy from iree_explorer.studies.axes import (
    Axis,
    Point,
    main_sizes,
    map_axis,
    parse_axes,
    sweep_axis,
    swept,
    ties,
)
lazy from iree_explorer.studies.bundle import Bundle
lazy from iree_explorer.studies.gradual import finer_maps
lazy from iree_explorer.studies.plan import Plan
lazy from iree_explorer.studies.results import Results, compiled, measured
lazy from iree_explorer.studies.series import Series
lazy from iree_explorer.studies.study import Study

__all__ = [
    "Axis",
    "Bundle",
    "Plan",
    "Point",
    "Results",
    "Series",
    "Study",
    "compiled",
    "finer_maps",
    "main_sizes",
    "map_axis",
    "measured",
    "parse_axes",
    "sweep_axis",
    "swept",
    "ties",
]
