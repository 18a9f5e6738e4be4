"""Dispatch specialization: copies of a dynamic matmul, each compiled for a range of sizes.

At run time the host launches the first variant whose range holds the sizes, or else the original.
Upstream: SpecializeExportsPass, and the ROCm target's specialization patterns.
"""

from math import lcm
from typing import NamedTuple

from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.dispatch import Dispatch, DynamicLoop
from iree_explorer.ir.dtypes import BITS, F4, MX_SCALE
from iree_explorer.ir.nest import Loops
from iree_explorer.ir.trace import SILENT, Rule, Trace
from iree_explorer.lowering.blocking import blocked
from iree_explorer.lowering.rewrites import swapped
from iree_explorer.targets.known import Target

PASSED_OVER = Rule(
    "specialization.passed-over",
    "SpecializeExportsPass",
    "rejected",
    "The variant for {condition} is not launched at these sizes.",
)
LAUNCHED = Rule(
    "specialization.launched",
    "SpecializeExportsPass",
    "noted",
    "These sizes launch the variant for {condition}.",
)

_UNBOUNDED = 2**63 - 1


class Range(NamedTuple):
    least: int
    multiple: int
    most: int = _UNBOUNDED

    def holds(self, size: int) -> bool:
        return self.least <= size <= self.most and size % self.multiple == 0

    def meets(self, other: Range) -> bool:
        """Whether a size of `other` may lie in this range."""
        first = round_up(other.least, lcm(self.multiple, other.multiple))
        return self.least <= other.most and first <= min(self.most, other.most)

    def covers(self, other: Range) -> bool:
        within = self.least <= other.least and other.most <= self.most
        return within and other.multiple % self.multiple == 0

    def __str__(self) -> str:
        start = f" from {self.least}" if self.least else ""
        end = f" to {self.most}" if self.most < _UNBOUNDED else ""
        return f"a multiple of {self.multiple}{start}{end}"


class Variant(NamedTuple):
    ranges: dict[str, Range]  # by the letter of each dynamic size: M, N or K
    applies: bool  # whether the dispatch's present sizes lie in them
    dispatch: Dispatch

    @property
    def condition(self) -> str:
        return " and ".join(f"{letter} {wanted}" for letter, wanted in self.ranges.items())


def launched(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Dispatch:
    """The variant that runs at the dispatch's sizes."""
    found = variants(dispatch, target) if policy.specialize else ()
    for turn, variant in enumerate(found):
        trace(LAUNCHED if variant.applies else PASSED_OVER, condition=variant.condition)
        if variant.applies:
            return variant.dispatch._replace(variant=turn)
    return dispatch._replace(variant=len(found)) if found else dispatch


def variants(dispatch: Dispatch, target: Target) -> list[Variant]:
    """The specialized copies, in the order in which the host tries them."""
    dynamic = {x.loop: x for x in dispatch.dynamic}
    loops = _matmul_loops(dispatch) if dynamic and not dispatch.given else ()
    if not loops or any(loop in dispatch.unknown and loop not in dynamic for loop in loops):
        return []
    known = [_range(dynamic.get(loop), dispatch.sizes[loop]) for loop in loops]
    found = []
    for ranges in _patterns(dispatch, target):
        if all(map(Range.covers, ranges, known)):
            break
        if all(map(Range.meets, ranges, known)):
            wanted = {dynamic[x]: each for x, each in zip(loops, ranges) if x in dynamic}
            found.append(_variant(dispatch, loops, wanted))
    return found


def _range(dynamic: DynamicLoop | None, size: int) -> Range:
    if dynamic is None:
        return Range(size, size, size)
    # IREE reads the bound as a signed number, so the largest ones rule out every variant.
    return Range(dynamic.least, dynamic.multiple, -1 if dynamic.most > _UNBOUNDED else dynamic.most)


def _variant(dispatch: Dispatch, loops: Loops, wanted: dict[DynamicLoop, Range]) -> Variant:
    """The range replaces what was known of a size, even where that was more."""
    narrowed = (x._replace(**wanted[x]._asdict()) if x in wanted else x for x in dispatch.dynamic)
    return Variant(
        {"MNK"[loops.index(x.loop)]: each for x, each in wanted.items()},
        all(each.holds(dispatch.size_of(x)) for x, each in wanted.items()),
        blocked(dispatch._replace(dynamic=tuple(narrowed)), SILENT),
    )


def _matmul_loops(dispatch: Dispatch) -> Loops:
    """M, N and K before any was split into blocks, if the root is a plain matmul in layout nt."""
    root = dispatch.group.root
    if root.kind not in ("contraction", "scaled", "data_tiled"):
        return ()
    blocks = dict.fromkeys([x.block for x in dispatch.dynamic if x.block], ())
    loops = swapped(root.loops, blocks)
    scaled = len(root.inputs) > 2
    if len(loops) != 3 + scaled:
        return ()
    m, n, *k = loops
    scales = [(m, k[0]), (n, k[0])] * scaled
    maps = [swapped(x.axes, blocks) for x in root.operands]
    return loops if maps == [(m, *k), (n, *k), *scales, (m, n)] else ()


def _patterns(dispatch: Dispatch, target: Target) -> list[tuple[Range, ...]]:
    """The ranges that suit the ukernels, large tiles first, whether or not ukernels are on."""
    *inputs, output = (x.dtype for x in dispatch.group.root.operands)
    if output != "f32":
        return []
    if inputs == [F4, F4, MX_SCALE, MX_SCALE] and F4 in target.arch.scaled_intrinsics:
        return [(Range(1024, 128, 16384),)]
    dtype = inputs[0]
    if inputs != [dtype, dtype] or dtype not in ("f16", "bf16", target.arch.f8_types[0]):
        return []
    k = Range(0, 1024 // BITS[dtype])
    return [(side, side, k) for side in (Range(2048, 256), Range(1024, 128))]
