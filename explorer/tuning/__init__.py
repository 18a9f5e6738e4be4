"""Searching for better tiles, writing tuning specs, and calibrating the model."""
