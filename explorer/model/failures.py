"""Compiles that go wrong after a config has been chosen, each foreseen from its cause.

docs/compiler-faults.md has a reproducer for each.
"""

from functools import lru_cache
from math import prod

from iree_explorer.ir.dispatch import Group
from iree_explorer.ir.dtypes import BITS, F8
from iree_explorer.ir.errors import Failure
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.model.copies import unshared_inputs
from iree_explorer.model.work import BUFFER_LIMIT, ONE_VECTOR_A_LANE, Work, operand_bytes, volume
from iree_explorer.targets.known import LOAD_BITS, Arch

# From these sizes on, compiles were seen to take over 10 s, where others take half a second.
_STALLING_MASKED_BYTES = 16 * 1024
STALLING_UNROLL = 4000


def foresee(work: Work, lds_bytes: int, arch: Arch, emulates_f8: bool) -> Failure | None:
    kind, products = work.dispatch.group.root.kind, work.products
    return (
        (None if emulates_f8 and kind != "scaled" else _foreign_type(work.dispatch.group, arch))
        or (_attention(work) or _unwritten_state(work) if kind == "attention" else None)
        or (_negative_padding(work) or _scattered_filter(work) if kind == "convolution" else None)
        or (_argmax_across_waves(work) if kind == "argmax" else None)
        or (_across_lanes(work) if work.config.pipeline == "VectorDistribute" else None)
        or (_on_mfma(work, products[0].intrinsic) if products and kind != "attention" else None)
        or _unrolling(work)
        or (_overflow(lds_bytes, arch) if lds_bytes > arch.lds_bytes else None)
    )


@lru_cache(maxsize=4096)
def _foreign_type(group: Group, arch: Arch) -> Failure | None:
    for dtype in group.dtypes:
        if dtype in F8 and dtype not in arch.intrinsics:
            native = next(x for x in arch.f8_types if x[:6] == dtype[:6])
            workaround = "Use gfx950." if group.root.kind == "scaled" else f"Use {native}."
            return Failure("error", f"{arch.name} has no {dtype}.", workaround)
    return None


def _attention(work: Work) -> Failure | None:
    dispatch, intrinsic = work.dispatch, work.config.intrinsic
    if intrinsic and intrinsic.sparse:
        cause = "the queries are a multiple of 8 but not of 16, so it picks a sparse instruction"
        return Failure("error", f"{cause} that it can't lower for attention.", "")
    if intrinsic and (unshared := unshared_inputs(work)):
        cause = f"its {work.waves} waves can't share the loads of {unshared[0].name}'s tile evenly."
        return Failure("error", cause, "Give it a tile whose waves are a power of two.")
    batch, queries, [*_, values], [*_, head], keys = work.root.attention_roles
    maker = dispatch.group.makers.get(work.root.inputs[1].name)
    if intrinsic and maker and maker.kind == "gather" and volume(keys[:-1], work.tile) > 1:
        cause = "a step on MFMA takes several pages of keys, and their gather fails to lower."
        return Failure("error", cause, f"Use pages of {volume(keys, work.tile)} keys.")
    if keys and not (batch or queries) and volume(keys, work.tile) == 1:
        cause = "one query of one head has an odd number of keys, which fails to be distributed."
        return Failure("error", cause, "Pad the keys to an even number, and mask them.")
    if dispatch.knows(keys) or dispatch.multiple % work.tile[keys[0]] == 0:
        return None
    cause = "a KV length that isn't known to fill its last step is padded, which"
    multiple = f"dynamic=kv_len/{work.tile[keys[0]]}"
    if len(work.root.inputs) < 4:
        return Failure("error", f"{cause} needs a mask.", f"Give it a mask, or {multiple}.")
    if dispatch.sizes[head] * BITS[work.root.inputs[0].dtype] % LOAD_BITS or work.overhangs(values):
        return Failure("error", f"{cause} fails when the head is ragged too.", f"Use {multiple}.")
    return None


def _unwritten_state(work: Work) -> Failure | None:
    """The maximum and the sum lack the values' loop, so it can't make their stores distributed."""
    root, sizes = work.root, work.dispatch.sizes
    if root.output not in work.dispatch.group.stores:
        return None
    cut = tuple([loop for loop in root.parallel if sizes[loop] > work.tile[loop]])
    if not cut or cut != root.attention_roles.n:
        return None
    cause = "only the values are cut into workgroups, and each would write the whole state."
    return Failure("error", cause, "Use several heads, or leave the state out.")


def _negative_padding(work: Work) -> Failure | None:
    """The image is padded to the size that its padded outputs read, which may be a shrinking."""
    conv, sizes = work.dispatch.group.root, work.dispatch.sizes
    padding = dict(zip(conv.loops, work.config.lowering_configs[0].padding_conv or ()))
    if not padding:
        return None
    for window in conv.inputs[0].windows:
        if window.overshot and sizes[window.position] % (padding[window.position] or 1) == 0:
            return Failure(
                "error",
                "the stride leaves input rows unread, and it pads them by a negative amount.",
                "Pass --iree-codegen-llvmgpu-igemm-pad-convolution=false, or crop those rows.",
            )
    return None


def _scattered_filter(work: Work) -> Failure | None:
    """A piece of a split that isn't contiguous is flattened by a copy, unless padding made one."""
    dispatch, conv = work.dispatch, work.dispatch.group.root
    if not (dispatch.cut and work.config.intrinsic):
        return None
    padding = dict(zip(conv.loops, work.config.lowering_configs[0].padding_conv or ()))
    flattened = ([x for x in k.split("*") if dispatch.sizes[x] > 1] for k in work.root.reduced)
    scattered = any(x in dispatch.cut for loops in flattened for x in loops[1:])
    ragged = work.is_ragged(work.root.reduced) or any(map(work.overhangs, conv.roles.n))
    if not (scattered and ragged) or any(map(padding.get, conv.reduced)):
        return None
    cause = "a split leaves each piece of the filter scattered, and padding that fails to verify."
    return Failure("error", cause, "Don't split the reduction.")


def _argmax_across_waves(work: Work) -> Failure | None:
    if work.config.pipeline != "VectorDistribute" or work.waves == 1:
        return None
    cause = f"it gives a row {work.waves} waves, and can't combine an argmax across waves."
    return Failure("error", cause, "With over 2,048 rows, a row gets one wave.")


def _across_lanes(work: Work) -> Failure | None:
    """Only a reduction's innermost loop is ever shared among lanes."""
    if not (basis := work.config.lowering_configs[0].lane_basis):
        return None
    if not work.root.parallel and prod(basis.counts) == 1:
        cause = "one lane gets the innermost loop of a reduction to one number, which can't be"
        return Failure("error", f"{cause} distributed.", "Flatten the tensor, or don't split it.")
    if work.root.output.dtype == "i8" and prod(basis.counts) > 1:
        return Failure("crash", "LLVM can't exchange i8 values among lanes.", "Widen the result.")
    return None


def _on_mfma(work: Work, intrinsic: Intrinsic) -> Failure | None:
    """A matmul or convolution, by what its accumulator is and what it starts from."""
    if work.dispatch.group.updates_in_place and work.config.pipeline == "TileAndFuse":
        return _update_in_place(work, intrinsic)
    if work.copies_start:
        return _computed_start(work)
    dtype, wide = work.root.output.dtype, intrinsic.accumulator
    if work.config.pipeline == "VectorDistribute" and dtype != wide:
        cause = (
            f"the product sums in {dtype}, and MFMA's {wide} sums fail to be distributed as such."
        )
        return Failure("error", cause, f"Sum in {wide}, and convert the result.")
    return None


def _computed_start(work: Work) -> Failure | None:
    """Each lane computes its own rows of the start, which works only if it knows their number."""
    cause = "the product starts from a computed tensor, such as a grouped convolution's bias, and"
    workaround = "Add that tensor after the product."
    if work.has_cut_tile:
        return Failure("error", f"{cause} the last tile overhangs it.", workaround)
    if work.is_ragged(work.root.roles.m):
        return Failure("crash", f"{cause} LLVM can't lower its padded rows.", workaround)
    return None


def _update_in_place(work: Work, intrinsic: Intrinsic) -> Failure | None:
    """An accumulator updated in place goes through LDS, which is fragile."""
    workaround = "Use epilogue=residual, which adds the same tensor after the product."
    if operand_bytes(work.root.output, work.dispatch.sizes) >= BUFFER_LIMIT:
        return Failure("error", "it can't update an accumulator of 2 GiB in place.", workaround)
    known = tuple(loop for loop in work.root.parallel if loop not in work.dispatch.unknown)
    outputs = prod(work.tile[loop] for loop in work.root.parallel) // intrinsic.batch
    cause = "the accumulator is updated in place, and the last tile overhangs it;"
    small = outputs <= work.waves * ONE_VECTOR_A_LANE and intrinsic.accumulator != "f64"
    if small and any(map(work.overhangs, known)):
        return Failure("error", f"{cause} its padding is never given to threads.", workaround)
    copied = operand_bytes(work.root.output, work.covered())
    if work.is_ragged(known) and copied >= _STALLING_MASKED_BYTES:
        cause += " LLVM takes 10 s or far more over the masked copy of so large a tile."
        return Failure("hang", cause, workaround)
    return None


def unrolled_size(work: Work) -> int:
    """How much straight-line code a thread gets, in units of one contiguous element."""
    if not work.is_unrolled:
        return 0
    root, sizes = work.dispatch.group.root, work.dispatch.sizes
    length = prod([sizes[loop] for loop in root.reduced])
    rows = prod([count or 1 for count in work.config.lowering_configs[0].thread or ()])
    if root.kind == "argmax":
        return 6 * length
    axes = [loop for loop in root.inputs[0].axes if sizes[loop] > 1]
    strided = not set(axes[-1:]).issubset(root.reduced)
    return length * (max(4, rows) if strided else max(1, rows // 2))


def _unrolling(work: Work) -> Failure | None:
    if unrolled_size(work) < STALLING_UNROLL:
        return None
    cause = "one thread gets a whole reduction, unrolled, over which LLVM takes 10 s or far more."
    return Failure(
        "hang", cause, "An innermost reduction of a multiple of 64 is shared among lanes."
    )


def _overflow(lds_bytes: int, arch: Arch) -> Failure:
    cause = f"the kernel needs {lds_bytes:,} B of LDS, and {arch.name} has {arch.lds_bytes:,}."
    return Failure("error", cause, "Use a smaller tile.")
