"""The setup, and predictions under it: one at a time, and in tables."""
