"""The setup, and predictions under it: one at a time, and in tables."""

lazy from iree_explorer.predict.advice import Advice
lazy from iree_explorer.predict.dispatches import by_kernel
lazy from iree_explorer.predict.fixes import changes
lazy from iree_explorer.predict.roofline import place_of

__all__ = ["Advice", "by_kernel", "changes", "place_of"]
