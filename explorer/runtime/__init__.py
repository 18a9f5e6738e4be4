"""Devices, checking and timing a binary on one, and the runner that a bundle carries."""
