"""Lines, other tools' notations, files and command lines, read into problems and settings."""

lazy from iree_explorer.inputs.commands import read_command
lazy from iree_explorer.inputs.models import MODELS
lazy from iree_explorer.inputs.shape_list import parse_line
lazy from iree_explorer.inputs.sources import as_op

__all__ = ["MODELS", "as_op", "parse_line", "read_command"]
