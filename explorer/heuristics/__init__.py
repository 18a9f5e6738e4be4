"""The port of IREE's choices: dispatch, target and policy in; config and trace out."""

lazy from iree_explorer.heuristics.knobs import KNOBS
lazy from iree_explorer.heuristics.patches import PATCHES
lazy from iree_explorer.heuristics.policy import Patch

__all__ = ["KNOBS", "PATCHES", "Patch"]
