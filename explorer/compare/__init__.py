"""The port against the compiler, and before against after."""

lazy from iree_explorer.compare.batches import Verifications, verify_each
lazy from iree_explorer.compare.diff import Diff
lazy from iree_explorer.compare.refinement import RefinedKernel, Refinement
lazy from iree_explorer.compare.verification import Verification

__all__ = ["Diff", "RefinedKernel", "Refinement", "Verification", "Verifications", "verify_each"]
