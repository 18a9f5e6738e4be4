"""A tile or a config that the user gives: its text, its legality, and the space of them."""

lazy from iree_explorer.tiles.tile import as_tile

__all__ = ["as_tile"]
