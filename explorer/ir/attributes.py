"""Configs spelled exactly as the pinned compiler prints them."""

from iree_explorer.ir.config import Config, Copy, LoweringConfig, PipelineOptions
from iree_explorer.ir.intrinsic import Intrinsic

_LISTS = (
    "workgroup",
    "thread",
    "reduction",
    "subgroup",
    "padding",
    "padding_conv",
    "promote_operands",
    "partial_reduction",
    "serial",
)


def translation_info(config: Config) -> str:
    if config.written:
        return config.written
    text = f"pipeline = #iree_gpu.pipeline<{config.pipeline}>"
    text += f" workgroup_size = {list(config.workgroup_size)}"
    if config.subgroup_size:
        text += f" subgroup_size = {config.subgroup_size}"
    entries = [f"gpu_pipeline_options = {_options(config.options)}"] if config.options else []
    if config.flushes_denormals:
        mode = '#iree_codegen.denormal_fp_math<"preserve-sign">'
        entries.append(f"iree_codegen.denormal_fp_math_f32 = {mode}")
    if config.waves_per_eu:
        entries.append(f'llvm_func_attrs = {{"amdgpu-waves-per-eu" = "{config.waves_per_eu}"}}')
    if entries:
        text += f", {{{', '.join(entries)}}}"
    return f"#iree_codegen.translation_info<{text}>"


def lowering_config(tiling: LoweringConfig) -> str:
    if tiling.written:
        return tiling.written
    if tiling.tile_sizes is not None:
        levels = [list(x) for x in (tiling.tile_sizes, tiling.thread_tile_sizes) if x is not None]
        return f"#iree_codegen.lowering_config<tile_sizes = {levels}>"
    entries = {key: str(list(x)) for key in _LISTS if (x := getattr(tiling, key)) is not None}
    if tiling.reordering:
        order = "#iree_gpu.conditional_transpose<{}, {}>".format(*tiling.reordering)
        entries["workgroup_reordering_strategy"] = order
    for key in ("lane_basis", "subgroup_basis"):
        if basis := getattr(tiling, key):
            entries[key] = str([list(basis.counts), list(basis.mapping)])
    if tiling.intrinsic:
        entries["mma_kind"] = _mma_kind(tiling.intrinsic, tiling.column_major)
    if tiling.promotion_types:
        entries["promotion_types"] = f"[{', '.join(map(_copy, tiling.promotion_types))}]"
    body = ", ".join(f"{key} = {entries[key]}" for key in sorted(entries))
    return f"#iree_gpu.lowering_config<{{{body}}}>"


def _options(options: PipelineOptions) -> str:
    entries = {
        "prefetch_num_stages": options.prefetch_stages or None,
        "no_reduce_shared_memory_bank_conflicts": not options.pads_lds_rows,
        "use_igemm_convolution": options.implicit_gemm,
    }
    body = ", ".join(f"{k} = {str(v).lower()}" for k, v in entries.items() if v is not None)
    return f"#iree_gpu.pipeline_options<{body}>"


def _mma_kind(intrinsic: Intrinsic, column_major: bool) -> str:
    if intrinsic.block > 1:
        types = f"lhs_elem_type = {intrinsic.dtype}, rhs_elem_type = {intrinsic.dtype}"
        return f"#iree_gpu.scaled_mma_layout<intrinsic = {intrinsic}, {types}, acc_elem_type = f32>"
    body = f"{intrinsic}, col_major = true" if column_major else intrinsic.name
    return f"#iree_gpu.{'virtual_' if intrinsic.virtual else ''}mma_layout<{body}>"


def _copy(copy: Copy) -> str:
    text = "#iree_gpu.use_global_load_dma" if copy.dma else "#iree_gpu.derived_thread_config"
    if copy.swizzle is None:
        return text
    swizzle = "#iree_codegen.xor_shuffle<{}, {}>".format(*copy.swizzle)
    return f"#iree_gpu.swizzle_operand<copy_config = {text}, swizzle = {swizzle}>"
