"""Our estimates for a configured kernel: LDS, registers, occupancy and latency."""
