"""Our estimates for a configured kernel: LDS, registers, occupancy and latency."""

lazy from iree_explorer.model.profile import PUBLIC
lazy from iree_explorer.model.registers import registers_by_use

__all__ = ["PUBLIC", "registers_by_use"]
