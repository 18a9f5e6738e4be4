"""Frozen records that every layer shares: types, ops, loop nests, configs and traces."""

lazy from iree_explorer.ir.arithmetic import power_of_two_above
lazy from iree_explorer.ir.catalog import OPS
lazy from iree_explorer.ir.errors import InputError, unknown
lazy from iree_explorer.ir.fields import SIZE, Choice, Size, Switch
lazy from iree_explorer.ir.program import Problem

__all__ = [
    "OPS",
    "SIZE",
    "Choice",
    "InputError",
    "Problem",
    "Size",
    "Switch",
    "power_of_two_above",
    "unknown",
]
