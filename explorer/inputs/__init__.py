"""Lines, other tools' notations, files and command lines, read into problems and settings."""

lazy from iree_explorer.inputs.commands import read_command
lazy from iree_explorer.inputs.lines import comma_notes
lazy from iree_explorer.inputs.models import MODELS
lazy from iree_explorer.inputs.programs import embedded_target
lazy from iree_explorer.inputs.sources import as_workload, one_problem

__all__ = ["MODELS", "as_workload", "comma_notes", "embedded_target", "one_problem", "read_command"]
