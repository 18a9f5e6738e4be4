"""Another compiler's config put on the port's loop nests, so that the model can estimate it."""

import re

from iree_explorer.heuristics.attention_mma import products
from iree_explorer.heuristics.igemm import as_gemm
from iree_explorer.ir.attribute_reader import Entries, KernelAttributes
from iree_explorer.ir.config import Basis, Config, Copy, LoweringConfig, PipelineOptions
from iree_explorer.ir.nest import Dispatch, Nest
from iree_explorer.targets.known import Arch

_PER_LOOP = ("workgroup", "thread", "reduction", "subgroup", "partial_reduction", "serial")


def instruction_name(config: Entries) -> str | None:
    found = re.search(r"<(?:intrinsic = )?(\w+)", config.get("mma_kind", ""))
    return found[1] if found else None


def bind(meaning: KernelAttributes, dispatch: Dispatch, arch: Arch) -> Config | None:
    """None if the compiler formed other loops than the port, or took an unknown instruction."""
    info, root = meaning.translation, dispatch.group.root
    options = PipelineOptions(
        info.get("prefetch_num_stages", 0),
        not info.get("no_reduce_shared_memory_bank_conflicts"),
        root.kind == "convolution" and "use_igemm_convolution" in info,
    )
    configs = meaning.configs
    pairs = list(zip([as_gemm(root) if options.implicit_gemm else root], configs))
    if root.kind == "attention" and configs[1:]:
        pairs += zip(products(root), configs[1:])
    else:
        for nest in dispatch.group.nests:
            key = "partial_reduction" if nest.reduced else "serial"
            fitting = [x for x in reversed(configs) if len(x.get(key, "")) == len(nest.loops) > 0]
            if fitting and nest is not root:
                pairs.append((nest, fitting[0]))
    lowering_configs = tuple(filter(None, (_tiling(nest, config, arch) for nest, config in pairs)))
    if len(lowering_configs) < len(pairs) or "pipeline" not in info:
        return None
    x, y, z = [*info.get("workgroup_size", []), 1, 1, 1][:3]
    return Config(info["pipeline"], (x, y, z), info.get("subgroup_size"), options, lowering_configs)


def _tiling(nest: Nest, config: Entries, arch: Arch) -> LoweringConfig | None:
    if "tile_sizes" in config:
        return LoweringConfig(nest, tile_sizes=tuple((config["tile_sizes"] or [[]])[0]))
    lists: Entries = {key: tuple(config[key]) for key in _PER_LOOP if key in config}
    bases = {
        k: Basis(*map(tuple, config[k])) for k in ("lane_basis", "subgroup_basis") if k in config
    }
    if any(len(x) != len(nest.loops) for x in (*lists.values(), *(b[1] for b in bases.values()))):
        return None
    dtype, name = nest.inputs[0].dtype if nest.inputs else "", instruction_name(config)
    known = (*arch.all_intrinsics, *arch.scaled_intrinsics.get(dtype, ()))
    intrinsic = next((x for x in known if x.name == name), None)
    if name and not intrinsic:
        return None
    lists.update({k: tuple(config[k]) for k in ("padding", "padding_conv") if k in config})
    lists.update(bases.items())
    promoted = tuple(x for x in config.get("promote_operands", ()) if x < len(nest.operands))
    return LoweringConfig(
        nest,
        **lists,
        intrinsic=intrinsic,
        promote_operands=promoted,
        promotion_types=tuple(map(_copy, config.get("promotion_types", ()))) or None,
        column_major="col_major = true" in config.get("mma_kind", ""),
    )


def _copy(text: str) -> Copy:
    swizzle = re.search(r"xor_shuffle<(\d+), (\d+)", text)
    return Copy("global_load_dma" in text, (int(swizzle[1]), int(swizzle[2])) if swizzle else None)
