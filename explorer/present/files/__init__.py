"""Results written to files."""

lazy from iree_explorer.present.files.saving import render

__all__ = ["render"]
