"""Contractions without matrix instructions: each thread computes a small block of the output."""

from typing import NamedTuple

from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir.config import Config, LoweringConfig, PipelineOptions
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

MATVEC = Rule(
    "simt.matvec",
    "setContractConfig",
    "rejected",
    "No thread-block matmul: matrix-vector products are left to the reduction rules.",
)
FUSED = Rule(
    "simt.fused-input",
    "hasFusedLeadingOp",
    "rejected",
    "No thread-block matmul: an operand is computed in the same kernel.",
)
CHOSEN = Rule(
    "simt.chosen",
    "setContractConfig",
    "chosen",
    "TileAndFuse without MFMA: {threads} threads on a tile of {tile}, {why}.",
)


class _Block(NamedTuple):
    m: int
    n: int
    k: int
    threads: tuple[int, int]


# Upstream: getMatmulConfig.
_BLOCKS = (
    _Block(64, 128, 64, (64, 16)),
    _Block(32, 128, 32, (32, 8)),
    _Block(128, 64, 8, (16, 8)),
    _Block(16, 256, 32, (64, 2)),
    _Block(8, 32, 32, (8, 8)),
    _Block(32, 128, 4, (32, 8)),
    _Block(8, 128, 4, (32, 1)),
    _Block(16, 64, 4, (16, 2)),
    _Block(1, 128, 8, (32, 1)),
)


@for_kinds("contraction")
def contraction(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest, sizes = dispatch.group.root, dispatch.sizes
    if len(nest.parallel) < 2:
        return None
    if _is_matvec(dispatch, policy.skinny):
        trace(MATVEC)
        return None
    if dispatch.group.computes_input:
        trace(FUSED)
        return None

    # IREE takes the output's last two axes for M and N, if A and B have them.
    rows, columns = nest.output.axes[-2:]
    k = 1 if nest.reduced[1:] or not dispatch.knows(nest.reduced) else sizes[nest.reduced[0]]
    static = dispatch.knows((rows, columns, *nest.reduced))
    named = rows in nest.inputs[0].axes and columns in nest.inputs[1].axes
    known = len(nest.reduced) == 1 and static and named
    block, why = _block(sizes[rows], sizes[columns], k, known, policy.skinny)

    leading = nest.loops[: len(nest.parallel)]  # IREE takes the parallel loops to come first
    *_, first, second = leading
    tile = {first: block.m, second: block.n}
    x, y = block.threads
    untiled = {loop: 0 for loop in leading if dispatch.is_unit(loop) or loop in nest.reduced}
    thread = {first: max(block.m // x, 1), second: max(block.n // y, 1)}
    tiling = LoweringConfig(
        nest,
        workgroup=nest.per_loop(tile | untiled, default=1),
        thread=nest.per_loop(dict.fromkeys(leading, 1) | thread),
        reduction=nest.per_loop({nest.loops[-1]: block.k}),
    )
    trace(CHOSEN, threads=block.threads, tile=block[:3], why=why)
    options = PipelineOptions(policy.stages(0), pads_lds_rows=False)
    return Config("TileAndFuse", (x, y, 1), LANES, options, (tiling,))


def _is_matvec(dispatch: Dispatch, skinny: int) -> bool:
    nest = dispatch.group.root
    batch, m, n, k = nest.roles
    sides = dispatch.known_sizes(m + n)
    if sum(side > 1 for side in sides) < 2 or any(map(nest.spans, nest.operands)):
        return True
    plain = not batch and len(m) == len(n) == len(k) == 1
    return plain and min(sides) <= skinny and max(sides) > LANES


def _block(m: int, n: int, k: int, known: bool, skinny: int) -> tuple[_Block, str]:
    if known:
        if m * n <= LANES:
            return _Block(n, m, 4, (m, n)), "since the output fits one wave"
        for block in _BLOCKS:
            if m % block.m == n % block.n == k % block.k == 0 and (block.m > 1 or m <= skinny):
                return block, "the first in IREE's list that divides the problem"
    block = _BLOCKS[0]
    return block._replace(k=min(block.k, k & -k)), "the default when none divides the problem"
