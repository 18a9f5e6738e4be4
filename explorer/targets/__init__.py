"""The GPUs: what IREE believes about them, and what they are."""
