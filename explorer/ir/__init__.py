"""Frozen records that every layer shares: types, ops, loop nests, configs and traces."""

lazy from iree_explorer.ir.catalog import OPS
lazy from iree_explorer.ir.errors import InputError, unknown
lazy from iree_explorer.ir.fields import Choice, Size, Switch
lazy from iree_explorer.ir.program import Problem, Program

__all__ = ["OPS", "Choice", "InputError", "Problem", "Program", "Size", "Switch", "unknown"]
