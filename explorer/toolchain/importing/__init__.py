"""A user's MLIR as dispatches. The compiler forms them, and the port makes every choice."""

lazy from iree_explorer.toolchain.importing.programs import IMPORT_TIMEOUT_S

__all__ = ["IMPORT_TIMEOUT_S"]
