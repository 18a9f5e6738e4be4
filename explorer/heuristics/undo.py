"""Today's heuristics without one upstream change each, named after its pull request or issue.

They use only what a user's patch can, so each is an example too.
"""

from typing import Any

from iree_explorer.heuristics.gemm import Gemm
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.seeds import Seeds
from iree_explorer.heuristics.wrapping import Hook
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.lowering.split import Reduction
from iree_explorer.targets.known import Target


def _dilated(dispatch: Dispatch, target: Target) -> str | None:
    windows = dispatch.group.root.inputs[0].windows
    return "The convolution is dilated." if any(x.dilated for x in windows) else None


def undo_21011(policy: Policy) -> Policy:
    """A dilated convolution is no implicit GEMM, and so gets no MFMA."""
    return policy.guarding("implicit-gemm", _dilated)


def undo_22275(policy: Policy) -> Policy:
    """The rule that splits a convolution's reduction is off."""
    return policy.wrapping("worth-splitting", lambda iree, r: r.kind != "convolution" and iree(r))


def undo_22486(policy: Policy) -> Policy:
    """M and N are rounded up only in the nt layout, and not in nn."""
    return policy.wrapping(
        "rounded-sizes", lambda iree, gemm: iree(gemm) if gemm.rhs_transposed else (gemm.m, gemm.n)
    )


def undo_22491(policy: Policy) -> Policy:
    """A weight gradient is split only along the forward batch, into up to 512 pieces."""

    def sizes(iree: Hook, r: Reduction) -> Any:
        if r.kind != "convolution" or r.batch_first:
            return iree(r)
        if not r.channels:
            return None
        size = r.loops[r.channels[0]]
        pieces = max(count for count in range(1, 513) if size % count == 0)
        return r.loops | {r.channels[0]: size // pieces}

    return policy.wrapping("split-sizes", sizes)


def undo_22575(policy: Policy) -> Policy:
    """The pieces of a split reduction don't count as workgroups when the seeds are adjusted."""
    return policy.wrapping(
        "adjusted-seeds", lambda iree, gemm, *rest: iree(gemm._replace(splits=1), *rest)
    )


def undo_23175(policy: Policy) -> Policy:
    """A scaled matmul's operands get no XOR swizzle."""
    return policy.wrapping(
        "swizzles",
        lambda iree, gemm, *rest: (None, None) if gemm.kind == "scaled" else iree(gemm, *rest),
    )


def undo_23524(policy: Policy) -> Policy:
    """Of convolutions, only weight gradients with M or N under 512 are split, large ones by 16."""

    def worth(iree: Hook, r: Reduction) -> Any:
        if r.kind != "convolution":
            return iree(r)
        return not r.batch_first and min(r.m, r.n) < 512 and iree(r._replace(parallel=1))

    def most(iree: Hook, r: Reduction) -> Any:
        first, *_ = r.loops.values()
        return max(iree(r), min(16, first)) if r.kind == "convolution" else iree(r)

    return policy.wrapping("worth-splitting", worth).wrapping("most-splits", most)


def undo_23619(policy: Policy) -> Policy:
    """A side that is much longer than the other still takes only tiles that divide it."""
    return policy.wrapping("lopsided", lambda iree, gemm, count, across: False)


def undo_23641(policy: Policy) -> Policy:
    """There is no very large class, with its preference for 32x32 intrinsics: those are large."""
    return policy.wrapping("size-class", lambda iree, *values: iree(*values).removeprefix("very "))


def undo_23834(policy: Policy) -> Policy:
    """Small groups get no smaller intrinsic, no uneven tiles and no shared workgroup."""

    def intrinsic(iree: Hook, gemm: Gemm, *rest: object) -> Any:
        # With 32 more rows, the same intrinsics divide M, and none is too large for it.
        return iree(gemm._replace(m=(*gemm.m[:-1], gemm.m[-1] + 32)), *rest)

    return (
        policy.wrapping("best-intrinsic", intrinsic)
        .wrapping("uneven-fallback", lambda iree, gemm: False)
        .wrapping("uneven-share", lambda iree, gemm, count, budget: min(count, budget))
        .wrapping("batch-tile", lambda iree, gemm, intrinsic: intrinsic.batch)
    )


def undo_23836(policy: Policy) -> Policy:
    """On gfx950, large GEMMs lose the boost to 32 tiles per wave, and the 50% utilization rule."""

    def adjusted(iree: Hook, gemm: Gemm, intrinsic: Intrinsic, seeds: Seeds) -> Any:
        plain = iree(gemm, intrinsic, seeds._replace(least_utilization=None, boosted_tiles=None))
        return seeds._replace(tiles=plain.tiles)

    return policy.wrapping("adjusted-seeds", adjusted)


def undo_23876(policy: Policy) -> Policy:
    """On gfx950, very large GEMMs get the boost to 32 tiles per wave too, and spill."""

    def seeds(iree: Hook, gemm: Gemm, size: str) -> Any:
        if (gemm.arch, gemm.kind, size) != ("gfx950", "gemm", "very large"):
            return iree(gemm, size)
        return iree(gemm, size)._replace(least_utilization=0.5, boosted_tiles=32)

    return policy.wrapping("seeds", seeds)


def undo_23932(policy: Policy) -> Policy:
    """Operands that are loaded by DMA get no XOR swizzle."""
    return policy.wrapping(
        "swizzles",
        lambda iree, gemm, schedule, dma: (None, None) if dma else iree(gemm, schedule, dma),
    )


def undo_24020(policy: Policy) -> Policy:
    """Grouped convolutions aren't offered the block intrinsics, which do several groups at once."""
    return policy.wrapping(
        "offered-intrinsics", lambda iree, *values: [x for x in iree(*values) if x.batch == 1]
    )


def undo_24103(policy: Policy) -> Policy:
    """A matmul of up to 8 rows is not offered the sparse intrinsic, and is padded to 16."""
    return policy.wrapping(
        "offered-intrinsics", lambda iree, *values: [x for x in iree(*values) if not x.sparse]
    )


def undo_24117(policy: Policy) -> Policy:
    """DMA is not used on gfx950."""
    return policy.wrapping("dma", lambda iree, gemm: False)


def undo_24293(policy: Policy) -> Policy:
    """The pieces of a split don't depend on K, and large outputs with a modest K are split too."""

    def worth(iree: Hook, r: Reduction) -> Any:
        exempt = r.kind == "convolution" or r.outputs < 1500 * 1024
        return iree(r._replace(outputs=1) if exempt else r)

    def most(iree: Hook, r: Reduction) -> Any:
        if r.kind == "convolution" and 128**2 <= r.outputs < 256**2:
            return 64
        return iree(r if r.kind == "matmul" and r.k > 10**6 else r._replace(k=1))

    return policy.wrapping("worth-splitting", worth).wrapping("most-splits", most)


def undo_24375(policy: Policy) -> Policy:
    """DMA is used even where its buffers leave room for only one workgroup per compute unit."""
    return policy.wrapping("dma-costs-occupancy", lambda iree, *values: False)


# Each with the commit that it undoes.
UNDONE = {
    undo_21011: "4889cb5f",
    undo_22275: "d4d74cb2",
    undo_22486: "1cbf9957",
    undo_22491: "3094cff6",
    undo_22575: "c0dd0e27",
    undo_23175: "a9fd31b0",
    undo_23524: "53d61843",
    undo_23619: "f63db8d7",
    undo_23641: "e002a09d",
    undo_23834: "6b4795ca",
    undo_23836: "ea39ece5",
    undo_23876: "7a5fc386",
    undo_23932: "7ca09a2f",
    undo_24020: "705d3f45",
    undo_24103: "67daf819",
    undo_24117: "8b85022c",
    undo_24293: "8fc32e0e",
    undo_24375: "518608ee",
}
