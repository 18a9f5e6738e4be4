"""Corners of the MFMA rule in TileAndFuse that random problems seldom reach."""

import iree_explorer as ix


def test_a_scaled_matmul_with_an_unknown_number_of_blocks_gets_no_mfma():
    problem = "scaled_matmul m=32 n=5936 k=64 dtype=f8E5M2 dynamic=k"
    kernel = ix.predict(problem, "mi355x").main
    assert (kernel.trace[0].rule.id, kernel.config.intrinsic) == ("mma.dynamic", None)
