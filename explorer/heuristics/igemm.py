"""Convolutions as implicit GEMMs: the image's windows are gathered into a matmul's operand."""

from dataclasses import replace
from functools import cache
from itertools import permutations

from iree_explorer.heuristics import mma
from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir.config import Config, LoweringConfig, Sizes
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.merging import merge_loops
from iree_explorer.targets.known import Target

DEPTHWISE = Rule(
    "igemm.depthwise",
    "getIGEMMGenericConvDetails",
    "rejected",
    "No implicit GEMM: each group has one output channel, so there is no N to tile.",
)
AS_GEMM = Rule(
    "igemm.as-gemm",
    "getIGEMMGenericConvDetails",
    "noted",
    "As an implicit GEMM, its M loops are {m}; its N loops {n}; and its K loops {k}.",
)


@for_kinds("convolution")
def convolution(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    conv = dispatch.group.root
    if not conv.roles.n:
        trace(DEPTHWISE)
        return None
    if not dispatch.knows(conv.loops):
        trace(mma.DYNAMIC, loop=next(loop for loop in conv.loops if loop in dispatch.unknown))
        return None
    gemm = as_gemm(conv)
    trace(AS_GEMM, m=gemm.roles.m, n=gemm.roles.n, k=gemm.roles.k)
    config = mma.configure(gemm, "convolution", dispatch, target, policy, trace)
    return config and with_image_padding(config, dispatch, policy)


def with_image_padding(config: Config, dispatch: Dispatch, policy: Policy) -> Config:
    if config.lowering_configs[0].padding and policy.pad_convolution:
        [tiling] = config.lowering_configs
        if padding := _image_padding(dispatch, tiling):
            return config._replace(lowering_configs=(tiling._replace(padding_conv=padding),))
    return config


@cache
def as_gemm(conv: Nest) -> Nest:
    """The reductions take the gathered image's order, and merge where the filter's agrees."""
    image, weights = conv.inputs
    gathered = Operand(image.name, image.dtype, _gathered_axes(conv))
    first_position = min(conv.output.axes.index(window.position) for window in image.windows)
    channels_first = conv.output.axes.index(conv.roles.n[-1]) < first_position
    gemm = replace(
        conv,
        kind="contraction",
        loops=conv.parallel + tuple(loop for loop in gathered.axes if loop in conv.reduced),
        inputs=(weights, gathered) if channels_first else (gathered, weights),
    )
    return merge_loops((gemm,), frozenset(permutations(gemm.reduced, 2)))[0]


def _gathered_axes(conv: Nest) -> Loops:
    """A window's reduction moves next to the input channels. Upstream: insertFilterLoopDims."""
    image = conv.inputs[0]
    within = [window.within for window in image.windows]
    axes = [loop for loop in image.axes if loop not in within]
    for position, reduction, *_ in image.windows:
        here = axes.index(position)
        channels = [index for index, loop in enumerate(axes) if loop in conv.roles.k]
        if later := [index for index in channels if index > here]:
            place = later[0]
        elif channels:
            place = channels[-1] + 1
            while place < len(axes) and axes[place] in within:
                place += 1
        else:
            place = 1 + max(i for i, loop in enumerate(axes) if loop in image.windowed)
        axes.insert(place, reduction)
    return tuple(axes)


def _image_padding(dispatch: Dispatch, tiling: LoweringConfig) -> Sizes | None:
    """The padding that can be done before gathering, if all can. Upstream: getPaddingConvSizes."""
    conv, sizes = dispatch.group.root, dispatch.sizes
    image = conv.inputs[0]
    padding = dict(zip(tiling.nest.loops, tiling.padding or ()))
    if image.axes[-1] in image.windowed:
        return None
    if image.axes[-1] in conv.roles.m:  # the batch is innermost, and is all that gets padded
        loop = conv.roles.m[-1]
        return conv.per_loop({loop: padding[loop]}) if sizes[loop] % padding[loop] else None
    for merged in tiling.nest.reduced:
        multiple = padding.pop(merged)
        if sizes[merged] % multiple:
            channels = [loop for loop in merged.split("*") if loop in conv.roles.k]
            if len(channels) != 1:
                return None
            if multiple // sizes[channels[0]] <= 2:  # far fewer channels are left unpadded
                padding[channels[0]] = multiple
    return conv.per_loop(padding)
