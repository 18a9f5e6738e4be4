"""Predictions, one at a time and in tables."""
