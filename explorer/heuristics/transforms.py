"""The stages of an FFT and the Winograd transforms, whose configs depend on no size."""

from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir.config import Config, LoweringConfig
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

FFT = Rule(
    "fft.chosen",
    "setFftConfig",
    "chosen",
    "Distribute: one workgroup for each run of {size} elements that this stage combines.",
)
WINOGRAD = Rule(
    "winograd.chosen",
    "setWinogradOpConfig",
    "chosen",
    "WinogradVectorize: {threads} threads, each of which transforms one tile of one channel.",
)


@for_kinds("fft")
def fft(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    last = nest.loops[-1]
    shared = nest.parallel[-3:]  # IREE shares out at most three loops among workgroups
    tile = nest.per_loop({loop: nest.butterfly if loop == last else 1 for loop in shared})
    trace(FFT, size=tile[-1] or dispatch.sizes[last])
    tiling = LoweringConfig(nest, tile_sizes=tile[: len(nest.parallel)])
    return Config("Distribute", (LANES, 1, 1), None, None, (tiling,))


@for_kinds("winograd", "winograd_filter")
def winograd(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    tile: tuple[int, ...]
    if nest.kind == "winograd":
        threads, tile = (32, 4, 4), (1, *[4] * (len(nest.loops) - 4), 32)
    else:
        threads, tile = (16, 32, 1), (32, 16)
    trace(WINOGRAD, threads=threads)
    tiling = LoweringConfig(nest, tile_sizes=tile, thread_tile_sizes=(1,) * len(tile))
    return Config("WinogradVectorize", threads, None, None, (tiling,))
