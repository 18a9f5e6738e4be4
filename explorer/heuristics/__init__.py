"""The port of IREE's choices: dispatch, target and policy in; config and trace out."""

lazy from iree_explorer.heuristics.patch_file import load_patch
lazy from iree_explorer.heuristics.patches import NamedPatch, UserPatch, as_patches
lazy from iree_explorer.heuristics.policy import Patch

__all__ = ["NamedPatch", "Patch", "UserPatch", "as_patches", "load_patch"]
