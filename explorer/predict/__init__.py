"""The setup, and predictions under it: one at a time, and in tables."""

lazy from iree_explorer.predict.advice import Advice
lazy from iree_explorer.predict.dispatches import form_ahead, imported, needs_compiler
lazy from iree_explorer.predict.fixes import changes
lazy from iree_explorer.predict.layout import Layout
lazy from iree_explorer.predict.roofline import place_of

__all__ = ["Advice", "Layout", "changes", "form_ahead", "imported", "needs_compiler", "place_of"]
