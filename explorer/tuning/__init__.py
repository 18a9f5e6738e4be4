"""Searching for better tiles, writing tuning specs, and calibrating the model."""

lazy from iree_explorer.tuning.calibration import Calibration
lazy from iree_explorer.tuning.editor import TileCheck, tiled_kernel
lazy from iree_explorer.tuning.results import Tuning

__all__ = ["Calibration", "TileCheck", "Tuning", "tiled_kernel"]
