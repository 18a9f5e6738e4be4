"""A user's MLIR as dispatches. The compiler forms them, and the port makes every choice."""
