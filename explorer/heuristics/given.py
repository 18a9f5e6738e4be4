"""Configs that the port did not choose, put on its loop nests so that the model can estimate them.

They come from the input, from a tuning spec, or from another version of the compiler.
"""

import re
from collections.abc import Sequence

from iree_explorer.heuristics import ukernels
from iree_explorer.heuristics.attention_mma import products
from iree_explorer.heuristics.data_tiled import in_elements
from iree_explorer.heuristics.igemm import as_gemm
from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.config import Basis, Config, Copy, LoweringConfig, PipelineOptions
from iree_explorer.ir.dispatch import Dispatch, GivenConfig
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.nest import Nest
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import Arch, Target
lazy from iree_explorer.ir.attribute_reader import (
    Entries,
    KernelAttributes,
    parameters_of,
    read_attributes,
)

DICTATED = Rule(
    "given.dictated",
    "MaterializeUserConfigsPass",
    "chosen",
    "{pipeline}, as the input or a tuning spec dictates: no heuristic runs.",
)

_PER_LOOP = ("workgroup", "thread", "reduction", "subgroup", "partial_reduction", "serial")


def as_dictated(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    if dispatch.given is None:
        return None
    config = dictated_config(dispatch.given, dispatch, target.arch)
    if config is None:
        cause = f"the given config names an intrinsic or a ukernel that {target.arch.name} lacks."
        raise CompilerFault(Failure("error", cause, "Use the target that it was written for."))
    trace(DICTATED, pipeline=config.pipeline)
    return config


def dictated_config(given: GivenConfig, dispatch: Dispatch, arch: Arch) -> Config | None:
    """It prints exactly as it was given. None if it doesn't fit the dispatch and architecture."""
    info, texts, name = given
    root = dispatch.group.root
    config = bind(read_attributes(info, texts), dispatch, arch, texts)
    if config is None or {x.written for x in config.lowering_configs} != set(texts):
        return None
    if name and name.startswith("pingpong"):
        known = ukernels.candidates(dispatch, arch) if len(root.loops) > 2 else ()
        if not (ukernel := next((x for x in known if x.name == name), None)):
            return None
        [tiling] = ukernels.config_of(ukernel, root, arch).lowering_configs
        config = config._replace(lowering_configs=(tiling._replace(written=texts[0]),))
    return config._replace(written=info, ukernel=name)


def instruction_name(config: Entries) -> str | None:
    kind = parameters_of(config.get("mma_kind", "<>"))
    name: str | None = kind.get("intrinsic") or next(iter(kind), None)
    return name


def bind(
    attributes: KernelAttributes, dispatch: Dispatch, arch: Arch, texts: Sequence[str] = ()
) -> Config | None:
    """None if the attributes are for other loops than the dispatch's, or an unknown intrinsic.

    Each lowering config that is among `texts` prints as it does there.
    """
    info, root = attributes.translation, dispatch.group.root
    options = PipelineOptions(
        info.get("prefetch_num_stages", 0),
        not info.get("no_reduce_shared_memory_bank_conflicts"),
        root.kind == "convolution" and "use_igemm_convolution" in info,
    )
    configs = attributes.configs
    pairs = list(zip([as_gemm(root) if options.implicit_gemm else root], configs))
    if root.kind == "attention" and configs[1:]:
        pairs += zip(products(root), configs[1:])
    else:
        for nest in dispatch.group.nests:
            key = "partial_reduction" if nest.reduced else "serial"
            fitting = [x for x in reversed(configs) if len(x.get(key, "")) == len(nest.loops) > 0]
            if fitting and nest is not root:
                pairs.append((nest, fitting[0]))
    parsed = {text: read_attributes("", [text]).configs[0] for text in texts}
    bound = []
    for nest, entries in pairs:
        if (tiling := _tiling(nest, entries, arch)) is None:
            return None
        written = next((text for text in texts if parsed[text] == entries), tiling.written)
        bound.append(tiling._replace(written=written))
    if "pipeline" not in info:
        return None
    x, y, z = [*info.get("workgroup_size", []), 1, 1, 1][:3]
    waves = re.search(r"waves.per.eu\W+(\d+)", str(info))
    return Config(
        info["pipeline"],
        (x, y, z),
        info.get("subgroup_size"),
        options,
        tuple(bound),
        flushes_denormals="preserve-sign" in str(info),
        waves_per_eu=int(waves[1]) if waves else 0,
    )


def _tiling(nest: Nest, config: Entries, arch: Arch) -> LoweringConfig | None:
    if "tile_sizes" in config:
        return LoweringConfig(nest, tile_sizes=tuple((config["tile_sizes"] or [[]])[0]))
    lists: Entries = {key: tuple(config[key]) for key in _PER_LOOP if key in config}
    bases = {
        k: Basis(*map(tuple, config[k])) for k in ("lane_basis", "subgroup_basis") if k in config
    }
    if nest.finds_argmax and "workgroup" in lists:  # a ukernel's list may stop short
        lists["workgroup"] += (0,) * (len(nest.loops) - len(lists["workgroup"]))
    if any(len(x) != len(nest.loops) for x in (*lists.values(), *(b[1] for b in bases.values()))):
        return None
    dtype, name = nest.inputs[0].dtype if nest.inputs else "", instruction_name(config)
    name = nest.layout.intrinsic if nest.layout else name
    intrinsic = arch.intrinsic_named(name, dtype) if name else None
    if name and not intrinsic:
        return None
    if nest.layout:
        return in_elements(nest, nest.layout, LoweringConfig(nest, **lists), arch)
    lists.update({k: tuple(config[k]) for k in ("padding", "padding_conv") if k in config})
    lists.update(bases.items())
    promoted = tuple(x for x in config.get("promote_operands", ()) if x < len(nest.operands))
    return LoweringConfig(
        nest,
        **lists,
        intrinsic=intrinsic,
        promote_operands=promoted or None,
        promotion_types=tuple(map(_copy, config.get("promotion_types", ()))) or None,
        column_major=bool(parameters_of(config.get("mma_kind", "<>")).get("col_major")),
    )


def _copy(text: str) -> Copy:
    swizzle = parameters_of(text).get("swizzle", "")
    if "xor_shuffle" not in swizzle:
        return Copy("global_load_dma" in text)
    row, access = map(int, re.findall(r"\d+", swizzle)[:2])
    return Copy("global_load_dma" in text, (row, access))
