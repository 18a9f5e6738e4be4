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
lazy from iree_explorer.studies.links import LOCAL_APP, link_to, pack, study_in, unpack
lazy from iree_explorer.studies.plan import Plan
lazy from iree_explorer.studies.results import Results
lazy from iree_explorer.studies.series import Series

__all__ = [
    "LOCAL_APP",
    "Axis",
    "Bundle",
    "Plan",
    "Point",
    "Results",
    "Series",
    "finer_maps",
    "link_to",
    "main_sizes",
    "map_axis",
    "pack",
    "parse_axes",
    "study_in",
    "sweep_axis",
    "swept",
    "ties",
    "unpack",
]
