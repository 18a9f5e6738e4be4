"""Warnings about a prediction, each with what to do about it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from math import prod
from typing import Any, NamedTuple

from iree_explorer.heuristics import attention_lanes, attention_mma, mma
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import TRANSFERS, Program
from iree_explorer.model.failures import STALLING_UNROLL, unrolled_size
from iree_explorer.model.work import volume
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome
from iree_explorer.support.words import counted, duration
lazy from iree_explorer.predict.fixes import Fix, nearest, with_split
lazy from iree_explorer.predict.roofline import place_of
lazy from iree_explorer.predict.shares import Share, shares, short_name
lazy from iree_explorer.tiles.legality import cautions

_HEAVY_PADDING, _LIGHT_PADDING = 0.25, 0.1
_WORTH_FILLING_US = 10  # shorter kernels are bound by their launch
_MANY_STEPS = 32
_MOST_ADVISED = 64  # of a group of equal kernels, which a loop with growing sizes makes large
_HEAVY_TRANSFERS = 0.05  # of a call's time
_TILED = ("mma", "implicit-gemm", "simt")
# Rules that deny matrix instructions to an op that would gain from them.
_LOST_MFMA = (
    *(mma.DYNAMIC, mma.NO_PADDING, mma.NO_INSTRUCTION),
    *(attention_mma.DYNAMIC, attention_mma.UNALIGNED, attention_mma.NO_FIT),
)
_TUNE = "`iree-explorer tune` searches for a better tile."


class Advice(NamedTuple):
    """`id` is "failure", "no-mfma", "padding", "idle-lanes", "few-workgroups", "slow-compile",
    "spills" or "transfers", or for a config that was given, the name of a check on it."""

    id: str
    cause: str
    problem: Op | None = None  # the nearest that avoids it
    flag: str | None = None  # or a flag that does
    fix: str = ""  # what to do, in words
    cost_us: float = 0.0  # what the fix would save, or else the time above the roofline

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".rstrip()


type Search = Callable[[], Fix | None]


def advise(prediction: Outcome) -> list[Advice]:
    """For a whole program, each names its kernel, and those that cost a call most come first."""
    if prediction.parts:
        found = [x for group in shares(prediction) for x in _of_group(group, prediction)]
        return sorted(found, key=lambda x: (x.id != "failure", -x.cost_us))
    given = [x for x in prediction.dispatches if x.work.dispatch.given]
    steps = [step for kernel in given for step in cautions(kernel.work, kernel.estimate)]
    checks = {(name := x.rule.id.removeprefix("legal.")): Advice(name, str(x)) for x in steps}
    found = [_with_fix(prediction, *x) for x in _warnings(prediction) if x[0] not in checks]
    return sorted([*checks.values(), *found], key=lambda x: x.id != "failure")


def warning_ids(prediction: Outcome) -> list[str]:
    """Far quicker than `advise`, since it looks for no fix."""
    return list(dict.fromkeys(name for name, _, _ in _warnings(prediction)))


def _with_fix(prediction: Outcome, name: str, cause: str, search: Search) -> Advice:
    fix, time = search() or Fix(""), prediction.latency_us or 0
    if fix.latency_us:
        cost = time - fix.latency_us
    else:
        cost = time * (1 - place.efficiency) if (place := place_of(prediction)) else 0
    return Advice(name, cause, fix.problem, fix.flag, fix.text, max(0, cost))


def _of_group(group: Share, call: Outcome) -> Iterator[Advice]:
    """One of each kind for equal kernels, in the words for the one that takes longest."""
    if group.name == TRANSFERS:
        yield from _of_transfers(group, call)
        return
    by_id = defaultdict[str, list[tuple[Outcome, Advice, int]]](list)
    for part, launches in group.parts[:_MOST_ADVISED]:
        for advice in advise(part):
            by_id[advice.id].append((part, advice, launches))
    for found in by_id.values():
        part, advice, _ = found[0]
        cost = sum(x.cost_us * launches for _, x, launches in found)
        where = f"{group.name} (kernel={short_name(part, call)}): " * (len(call.dispatches) > 1)
        tunable = (
            advice.id in ("few-workgroups", "spills", "padding") and part.main.strategy in _TILED
        )
        fix = f"{advice.fix} {_TUNE * tunable}".strip()
        yield advice._replace(cause=where + advice.cause, fix=fix, cost_us=cost)


def _of_transfers(group: Share, call: Outcome) -> Iterator[Advice]:
    assert isinstance(call.op, Program)
    copies = [x for x in call.op.call.transfers if x.kind == "copy"]
    largest, time = max((x.bytes or 0 for x in copies), default=0), group.total_us
    if call.latency_us and time >= _HEAVY_TRANSFERS * call.latency_us and largest >= 2**20:
        cause = (
            f"Fills and copies between the kernels take {duration(time)}; the largest copy is"
            f" {largest / 1e6:,.0f} MB."
        )
        fix = "IREE copies a tensor before updating it if the old value is still needed."
        yield Advice("transfers", cause, fix=fix, cost_us=time)


def _warnings(prediction: Outcome) -> Iterator[tuple[str, str, Search]]:
    """Each one's id and cause, and the search for its fix."""
    if prediction.failure:
        # A model's shapes are hard to change, so they are left alone if there is another way.
        known = prediction.failure.workaround and isinstance(prediction.op, Program)
        search = (lambda: None) if known else lambda: nearest(prediction, lambda _: True)
        yield "failure", str(prediction.failure), search
        return
    if not prediction.dispatches:
        return
    main, sized = prediction.main, not prediction.lacks
    for step in main.trace:
        if step.rule in _LOST_MFMA and not main.config.intrinsic:
            yield "no-mfma", str(step), lambda: nearest(prediction, lambda x: x.config.intrinsic)
    split = next((x.values for x in main.trace if x.rule == attention_lanes.LANE_SPLIT), None)
    if split and (cause := _idle_lanes(main, split)):
        lanes: Any = split["lanes"]
        yield "idle-lanes", cause, lambda: nearest(prediction, lambda x: 2 * _keys(x) >= lanes)
    if sized and (wasted := main.work.padding_share) >= _HEAVY_PADDING and main.strategy in _TILED:
        cause = f"The shape doesn't fill its tiles: {wasted:.0%} of their work is padding."
        yield "padding", cause, lambda: nearest(prediction, lambda x: _pads_little(x, main), True)
    units, workgroups = prediction.setup.gpu.compute_units, main.work.workgroups
    if sized and 2 * workgroups <= units and main.latency_us >= _WORTH_FILLING_US:
        cause = f"It has only {counted(workgroups, 'workgroup')} for {units} compute units."
        yield "few-workgroups", cause, lambda: with_split(prediction)
    if any(4 * unrolled_size(kernel.work) >= STALLING_UNROLL for kernel in prediction.dispatches):
        cause = "One thread gets a whole reduction, unrolled: expect a slow compile, and spills."
        yield (
            "slow-compile",
            cause,
            lambda: nearest(prediction, lambda x: not unrolled_size(x.work)),
        )
    if any(kernel.estimate.likely_spills for kernel in prediction.dispatches):
        cause = "It needs more registers than a thread can have, so it is likely to spill."
        yield "spills", cause, lambda: None


def _keys(kernel: Kernel) -> int:
    """How many keys an attention kernel takes in one iteration of its loop."""
    return prod(kernel.work.tile.get(loop, 1) for loop in kernel.work.root.attention_roles.k2)


def _idle_lanes(kernel: Kernel, split: Mapping[str, Any]) -> str:
    """Empty unless attention without MFMA leaves most of its lanes for the keys unused."""
    if 2 * split["used"] >= split["lanes"] or kernel.work.steps < _MANY_STEPS:
        return ""
    length = volume(kernel.work.root.attention_roles.k2, kernel.work.dispatch.sizes)
    return (
        f"IREE spreads the keys only over a number of lanes that divides the KV length. For"
        f" {length:,} that is {split['used']} of {split['lanes']}, so the kernel loops"
        f" {kernel.work.steps:,} times."
    )


def _pads_little(other: Kernel, main: Kernel) -> bool:
    keeps_mfma = other.config.intrinsic or not main.config.intrinsic
    return bool(keeps_mfma) and other.work.padding_share <= _LIGHT_PADDING
