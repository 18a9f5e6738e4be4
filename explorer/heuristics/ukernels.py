"""Ukernels: hand-written code that replaces an op. Each comes with a config of its own."""

from collections.abc import Iterator
from typing import NamedTuple

from iree_explorer.heuristics.data_tiled import in_elements
from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir import attributes
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Config, LoweringConfig, PipelineOptions
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.dtypes import BITS, F4
from iree_explorer.ir.nest import Nest, TileLayout
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Arch, Target

_UPSTREAM = "ApplyBuiltinPDLPatternsPass"
UNSUITED = Rule("ukernel.unsuited", _UPSTREAM, "rejected", "No tensor ukernel: {why}.")
MISFIT = Rule("ukernel.misfit", _UPSTREAM, "rejected", "Not {name}, which needs {needs}.")
CHOSEN = Rule(
    "ukernel.chosen",
    _UPSTREAM,
    "chosen",
    "TileAndFuse around the ukernel {name}: 8 waves on a tile of {tile}, in two groups that take"
    " turns to load and to multiply.",
)
NO_ARGMAX = Rule(
    "ukernel.no-argmax",
    "selectUKernel",
    "rejected",
    "No argmax ukernel: IREE has one only for gfx942, along the last axis of f16, bf16 or f32.",
)
ARGMAX = Rule(
    "ukernel.argmax",
    "setArgmaxUkernelConfig",
    "chosen",
    "The ukernel {name}: one wave for each row.",
)

_UNITS_PER_XCD = {"gfx942": 38, "gfx950": 32}


class Ukernel(NamedTuple):
    name: str
    layout: TileLayout  # how its waves share a tile
    needs: str | None  # the first of its conditions that the dispatch doesn't meet


@for_kinds("contraction", "data_tiled")
def tensor_ukernel(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    nest = dispatch.group.root
    if not policy.tensor_ukernels:
        return None
    if nest.kind == "contraction" and (why := _obstacle(nest, target.arch)):
        trace(UNSUITED, why=why)
        return None
    for ukernel in candidates(dispatch, target.arch):
        if ukernel.needs is None:
            config = config_of(ukernel, nest, target.arch)
            trace(CHOSEN, name=ukernel.name, tile=config.lowering_configs[0].elements())
            return config
        trace(MISFIT, name=ukernel.name, needs=ukernel.needs)
    return None


def candidates(dispatch: Dispatch, arch: Arch) -> Iterator[Ukernel]:
    """The tensor ukernels for the root's types, in IREE's order of preference."""
    return (_for_packed if dispatch.group.root.layout else _for_plain)(dispatch, arch)


def config_of(ukernel: Ukernel, nest: Nest, arch: Arch) -> Config:
    m, n = (16 * x * y for x, y in zip(ukernel.layout.intrinsics, ukernel.layout.subgroups[:2]))
    tile = (1, 1, 0) if nest.layout else (1, m, n, 0)[-len(nest.loops) :]
    written = LoweringConfig(nest, workgroup=tile, reordering=(8, _UNITS_PER_XCD[arch.name]))
    return Config(
        "TileAndFuse",
        (8 * LANES, 1, 1),
        LANES,
        PipelineOptions(pads_lds_rows=False, implicit_gemm=None),
        (in_elements(nest, ukernel.layout, written, arch),),
        waves_per_eu=2,
        ukernel=ukernel.name,
    )


def _obstacle(nest: Nest, arch: Arch) -> str | None:
    a, b, c = nest.operands
    types = ("f16", "bf16", arch.f8_types[0])
    if a.dtype not in types or b.dtype != a.dtype or c.dtype != "f32":
        return f"they multiply two {', '.join(types[:2])} or {types[2]} into f32"
    *rest, k = nest.loops
    m, n = tuple(rest[:-1]), tuple(rest[-1:])
    if len(m) not in (1, 2) or (a.axes, b.axes, c.axes) != ((*m, k), (*n, k), m + n):
        return "they need layout nt, with no batch"
    if nest.accumulates or nest.start:
        return "they start from zeros"
    return None


def _for_plain(dispatch: Dispatch, arch: Arch) -> Iterator[Ukernel]:
    """The "expanded" ones take an M of two loops, as a dynamic size in blocks has."""
    nest = dispatch.group.root
    dtype, (*outer, m, n, k) = nest.inputs[0].dtype, nest.loops
    step = 1024 // BITS[dtype]
    intrinsic = f"MFMA_F32_16x16x{step // 4}_{dtype.upper()}"
    for size, rows in (("large", 256), ("medium", 128))[: 1 + len(outer)]:
        name = f"pingpong_{size}_{dtype}" + "_expanded" * len(outer)
        needs = (
            _needs(dispatch, "M", m, rows, 0 if outer else 1024)
            or _needs(dispatch, "N", n, 256, 1024)
            or _needs(dispatch, "K", k, step, 4 * step)
        )
        if not outer and BITS[dtype] == 8:
            name, needs = f"{name}_expanded", "a dynamic M that is a multiple of 128"
        elif (size, dtype, arch.name) == ("medium", "f16", "gfx942") and not needs:
            least = _bounds(dispatch, outer[0])[0] * dispatch.sizes[m]
            needs = "an M that is known to be at least 1024" if least < 1024 else None
        yield Ukernel(name, TileLayout(intrinsic, (rows // 32, 4, 4), (2, 4, 1)), needs)


def _needs(dispatch: Dispatch, letter: str, loop: str, multiple: int, least: int) -> str | None:
    size = dispatch.sizes[loop]
    if loop in dispatch.unknown or size % multiple or size < least:
        start = f" and at least {least}" if least else ""
        return f"{letter} known to be a multiple of {multiple}{start}"
    return None


def _for_packed(dispatch: Dispatch, arch: Arch) -> Iterator[Ukernel]:
    """Each takes one layout, and needs enough tiles of it along K or, for f4, along M."""
    nest = dispatch.group.root
    dtype, large = nest.inputs[0].dtype, ((8, 4, 1), (2, 4, 1))
    f8 = f"MFMA_F32_16x16x32_{dtype.upper()}"
    if dtype == "f16" and arch.name == "gfx942":
        options = [("large", TileLayout("MFMA_F32_16x16x16_F16", *large), "K", 16, 4)]
    elif dtype == arch.f8_types[0]:
        options = [("large", TileLayout(f8, *large), "K", 32, 4)]
        if arch.name == "gfx942":
            options.append(("medium", TileLayout(f8, (8, 2, 2), (1, 8, 1)), "K", 64, 2))
    elif dtype == F4:
        layout = TileLayout("MFMA_SCALE_F32_16x16x128_B32", (4, 8, 2), (2, 2, 1))
        options = [("medium", layout, "M", 128, 8)]
    else:
        return
    for size, layout, letter, tile, least in options:
        loop = nest.loops[0 if letter == "M" else -1]
        fewest, most = (ceil_div(x, tile) for x in _bounds(dispatch, loop))
        needs = None
        if nest.layout != layout or nest.roles.batch:
            needs = "its own layout of the operands, with no batch"
        elif fewest < least or (dtype == F4 and most > 128):
            count = f"{least} to 128" if dtype == F4 else f"at least {least}"
            needs = f"{letter} known to be {count} tiles of {tile}"
        if dtype != F4:  # a step in LDS is as many tiles as it needs at least
            m, n, k = layout.intrinsics
            layout = layout._replace(intrinsics=(m, n, k * least))
        yield Ukernel(f"pingpong_dt_{size}_{dtype}", layout, needs)


def _bounds(dispatch: Dispatch, loop: str) -> tuple[int, int]:
    """The fewest and the most times that the compiler knows a loop to run."""
    if loop not in dispatch.unknown:
        return dispatch.sizes[loop], dispatch.sizes[loop]
    for known in dispatch.dynamic:
        if known.loop == loop:
            block = dispatch.sizes[known.block] if known.block else 1
            return known.least // block, known.most // block
    return 0, 2**63


def argmax(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    if not nest.finds_argmax or "argmax" not in policy.ukernels:
        return None
    values, indices = nest.inputs[0].dtype, nest.more_outputs[0].dtype
    built = values in ("f16", "bf16", "f32") and indices in ("i32", "i64")
    if not built or target.arch.name != "gfx942" or nest.reduced != nest.loops[-1:]:
        trace(NO_ARGMAX)
        return None
    name = f"iree_uk_amdgpu_argmax_{values}{indices}"
    trace(ARGMAX, name=name)
    rows = dict.fromkeys(nest.parallel, 1)
    tiling = LoweringConfig(
        nest, workgroup=nest.per_loop(rows), reduction=nest.per_loop({nest.loops[-1]: LANES})
    )
    # The list of workgroup tiles ends at the last loop that is longer than 1.
    count = max([i + 1 for i, x in enumerate(rows) if not dispatch.is_unit(x)], default=0)
    written = tiling._replace(workgroup=(1,) * count, promote_operands=(0, 1))
    tiling = tiling._replace(written=attributes.lowering_config(written))
    return Config("Default", (LANES, 1, 1), None, None, (tiling,), ukernel=name)
