"""Devices, checking and timing a binary on one, and the runner that a bundle carries."""

lazy from iree_explorer.runtime.devices import KINDS
lazy from iree_explorer.runtime.measurement import Measurement
lazy from iree_explorer.runtime.reading import parse_timings
lazy from iree_explorer.runtime.timings import Timings, key_of

__all__ = ["KINDS", "Measurement", "Timings", "key_of", "parse_timings"]
