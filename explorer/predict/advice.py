"""Warnings about a prediction. Each fix that is offered has been predicted to work."""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import log
from typing import NamedTuple

from iree_explorer.heuristics import attention_mma, mma
from iree_explorer.inputs.flags import SPLIT_REDUCTION
from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.attention import Attention
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program
from iree_explorer.model.failures import STALLING_UNROLL, unrolled_size
from iree_explorer.predict.dispatches import form_ahead
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome, outcome_of
from iree_explorer.support.words import counted, duration
from iree_explorer.tiles.legality import cautions

_SPLIT = f"--{SPLIT_REDUCTION}"
_MULTIPLES = (8, 16, 32, 64, 128, 256)
_HEAVY_PADDING, _LIGHT_PADDING = 0.25, 0.1
_WORTH_FILLING_US = 10  # shorter kernels are bound by their launch
_WORTH_CHANGING = 0.8  # of the estimated time
_TILED = ("mma", "implicit-gemm", "simt")
# Rules that deny matrix instructions to an op that would gain from them.
_LOST_MFMA = (
    *(mma.DYNAMIC, mma.NO_PADDING, mma.NO_INSTRUCTION),
    *(attention_mma.DYNAMIC, attention_mma.UNALIGNED, attention_mma.NO_FIT),
)


class Advice(NamedTuple):
    id: str  # "failure", "no-mfma", "padding", "few-workgroups", "slow-compile" or "spills"
    cause: str
    problem: Op | None = None  # the nearest that avoids it
    flag: str | None = None  # or a flag that does
    fix: str = ""  # either, in words

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".rstrip()


type Search = Callable[[Advice], Advice]


def advise(prediction: Outcome) -> list[Advice]:
    """In a program of several kernels, each warning starts with its kernel's name."""
    if isinstance(prediction.op, Program) and prediction.parts:
        pairs = zip(prediction.op.kernels, prediction.parts)
        named = ((k.name, x) for k, part in pairs for x in advise(part))
        return [x._replace(cause=f"{name}: {x.cause}") for name, x in named]
    given = [x for x in prediction.dispatches if x.work.dispatch.given]
    steps = [step for kernel in given for step in cautions(kernel.work, kernel.estimate)]
    found = [Advice(step.rule.id.removeprefix("legal."), str(step)) for step in steps]
    return found + [search(advice) for advice, search in _warnings(prediction)]


def warning_ids(prediction: Outcome) -> list[str]:
    """Far quicker than `advise`, since it looks for no fix."""
    return list(dict.fromkeys(advice.id for advice, _ in _warnings(prediction)))


def _warnings(prediction: Outcome) -> Iterator[tuple[Advice, Search]]:
    """Each with the search for its fix."""

    def nearest(is_good: Callable[[Kernel], object], shrink: bool = False) -> Search:
        return lambda advice: _with_nearest(advice, prediction, is_good, shrink)

    if prediction.failure:
        yield Advice("failure", str(prediction.failure)), nearest(lambda _: True)
        return
    if not prediction.dispatches:
        return
    main = prediction.main
    for step in main.trace:
        if step.rule in _LOST_MFMA and not main.config.intrinsic:
            yield Advice("no-mfma", str(step)), nearest(lambda other: other.config.intrinsic)
    if (wasted := main.work.padding_share) >= _HEAVY_PADDING and main.strategy in _TILED:
        advice = Advice("padding", f"{wasted:.0%} of the tiles' work is padding.")
        yield advice, nearest(lambda other: _pads_little(other, main), shrink=True)
    units = prediction.setup.gpu.compute_units
    if 2 * main.work.workgroups <= units and main.latency_us >= _WORTH_FILLING_US:
        cause = f"{counted(main.work.workgroups, 'workgroup')} can't fill {units} compute units."
        yield Advice("few-workgroups", cause), lambda advice: _with_split(advice, prediction)
    if any(4 * unrolled_size(kernel.work) >= STALLING_UNROLL for kernel in prediction.dispatches):
        cause = "One thread gets a whole reduction, unrolled: expect a slow compile, and spills."
        yield Advice("slow-compile", cause), nearest(lambda other: not unrolled_size(other.work))
    if any(kernel.estimate.likely_spills for kernel in prediction.dispatches):
        cause = "A lane wants more registers than it can have, so spills are likely."
        yield Advice("spills", cause), lambda advice: advice


def _pads_little(other: Kernel, main: Kernel) -> bool:
    keeps_mfma = other.config.intrinsic or not main.config.intrinsic
    return bool(keeps_mfma) and other.work.padding_share <= _LIGHT_PADDING


def _with_nearest(
    advice: Advice, prediction: Outcome, is_good: Callable[[Kernel], object], shrink: bool
) -> Advice:
    """Growing a size keeps the user's data whole, so shrinking is tried only if asked for."""
    op, setup = prediction.op, prediction.setup
    if isinstance(op, Program):
        return advice
    others = sorted(_neighbours(op, shrink), key=lambda x: abs(log(x.flops / op.flops)))
    form_ahead(others, setup)
    for other in others:
        found = outcome_of(other, setup)
        if not found.failure and found.dispatches and is_good(found.main):
            return advice._replace(problem=other, fix=f"Nearest without it: {changes(op, other)}.")
    return advice


def changes(op: Op, other: Op) -> str:
    return " ".join(f"{k}={v}" for k, v in other.words().items() if op.words().get(k) != v)


def _neighbours(op: Op, shrink: bool) -> list[Op]:
    """The op with any of its sizes rounded to a common multiple, or with a promise of one."""
    found: dict[Op, None] = {}
    sizes = {name: size for name, size in op.sizes.items() if name in (op.roundable or op.sizes)}
    for multiple in _MULTIPLES:
        ragged = [name for name, size in sizes.items() if size % multiple]
        subsets = (x for count in range(len(ragged) + 1) for x in combinations(ragged, count))
        for names, down in ((x, down) for x in subsets for down in (0, multiple)[: 1 + shrink]):
            try:
                other = op
                for name in names:
                    other = other.with_sizes({name: round_up(sizes[name], multiple) - down})
                found[other] = None
                if dynamic := op.dynamic_size:
                    found[other.changed(dynamic=f"{dynamic.size}/{multiple}")] = None
            except InputError:
                continue
    return [other for other in found if other != op]


def _with_split(advice: Advice, prediction: Outcome) -> Advice:
    op = prediction.op
    options = []
    if isinstance(op, Attention) and not op.dynamic:
        for splits in (2, 4, 8, 16, 32, 64):
            if op.kv_len % splits == 0:
                other = op.changed(kv_splits=splits)
                found = outcome_of(other, prediction.setup)
                options.append((found, advice._replace(problem=other, fix=f"kv_splits={splits}")))
    elif _SPLIT not in prediction.flags and isinstance(op, Op):  # MLIR would need the compiler
        found = outcome_of(op, prediction.setup.with_flags(_SPLIT))
        options.append((found, advice._replace(flag=_SPLIT, fix=_SPLIT)))
    best = _WORTH_CHANGING * (prediction.latency_us or 0)
    for found, option in options:
        if found.latency_us and found.latency_us < best:
            best = found.latency_us
            advice = option._replace(fix=f"With {option.fix} the estimate is {duration(best)}.")
    return advice
