"""The real compiler and runtime, always in a child process."""

lazy from iree_explorer.toolchain.command_lines import hip_flags
lazy from iree_explorer.toolchain.compiler import reproducer
lazy from iree_explorer.toolchain.process import Limits

__all__ = ["Limits", "hip_flags", "reproducer"]
