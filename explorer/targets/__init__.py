"""The GPUs: what IREE believes about them, and what they are."""

lazy from iree_explorer.targets.hardware import GPUS

__all__ = ["GPUS"]
