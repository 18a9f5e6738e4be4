"""Devices, checking and timing a binary on one, and the runner that a bundle carries."""

lazy from iree_explorer.runtime.devices import KINDS, Device, find_device
lazy from iree_explorer.runtime.measurement import Measurement
lazy from iree_explorer.runtime.runner import expected_seconds

__all__ = ["KINDS", "Device", "Measurement", "expected_seconds", "find_device"]
