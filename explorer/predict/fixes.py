"""What avoids the cause of a warning: the nearest good shape, or a flag."""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import log, prod
from typing import NamedTuple

from iree_explorer.inputs.flags import SPLIT_REDUCTION
from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import CompilerFault, InputError
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program
from iree_explorer.ir.trace import SILENT
from iree_explorer.lowering.blocking import blocked
from iree_explorer.lowering.split import pieces_of
from iree_explorer.predict.choices import choose, kernels_of
from iree_explorer.predict.dispatches import form_ahead
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome, is_cold, outcome_of
from iree_explorer.support.words import duration
lazy from iree_explorer.ir.attention import Attention

SPLIT = f"--{SPLIT_REDUCTION}"

_MULTIPLES = (8, 16, 32, 64, 128, 256)
_WORTH_CHANGING = 0.8  # of the estimated time
_MOST_TRIED = 60
_LAST_RESORT = 1.5  # fixing a dynamic size ranks with padding that adds half as much work again

type Test = Callable[[Kernel], object]


class Fix(NamedTuple):
    text: str
    latency_us: float | None = None
    problem: Op | None = None
    flag: str | None = None


def nearest(prediction: Outcome, is_good: Test, shrink: bool = False) -> Fix | None:
    """Growing a size keeps the user's data whole, so shrinking is tried only if asked for."""
    op, setup = prediction.op, prediction.setup
    if isinstance(op, Program):
        return _in_program(prediction, op, is_good)
    others = sorted(_neighbours(op, shrink), key=lambda x: abs(log(x.flops / op.flops)))
    form_ahead(others, setup)
    for other in others:
        found = outcome_of(other, setup)
        if found.latency_us and found.dispatches and is_good(found.main):
            time = duration(found.latency_us)
            text = f"The nearest shape without this is {changes(op, other)}, estimated at {time}."
            return Fix(text, found.latency_us, other)
    return None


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


def _in_program(prediction: Outcome, program: Program, is_good: Test) -> Fix | None:
    """The model's author can pad a tensor, or tell IREE what divides a dynamic size."""
    for dispatch in filter(None, (kernel.dispatch for kernel in program.kernels)):
        for _, text, other in sorted(_padded(dispatch), key=lambda x: x[0])[:_MOST_TRIED]:
            try:
                choice = choose(other, prediction.setup, SILENT, is_cold(program))
            except CompilerFault:
                continue
            [kernel] = kernels_of([choice], prediction.setup)
            if not kernel.failure and is_good(kernel):
                if prediction.lacks:
                    return Fix(f"To avoid this, {text}.")
                time = f"a launch is then estimated at {duration(kernel.latency_us)}"
                return Fix(f"To avoid this, {text}: {time}.", kernel.latency_us)
    return None


def _padded(dispatch: Dispatch) -> Iterator[tuple[float, str, Dispatch]]:
    """With one or two loops changed: by how much its work grows, the change, and the result."""
    root, sizes = dispatch.group.root, dispatch.sizes
    windows = {x.within for operand in root.inputs for x in operand.windows}
    open_sizes = {x.loop: x for x in dispatch.dynamic if not x.block}
    known = [x for x in root.loops if x not in (*dispatch.unknown, *windows) and sizes[x] > 1]
    for multiple in _MULTIPLES:
        ragged = [x for x in known if sizes[x] % multiple]
        ragged += [x for x in root.loops if x in open_sizes and open_sizes[x].multiple % multiple]
        for loops in (x for count in (1, 2) for x in combinations(ragged, count)):
            rounded = {loop: round_up(sizes[loop], multiple) for loop in loops}
            dynamic = (
                x._replace(multiple=multiple) if x.loop in loops else x for x in dispatch.dynamic
            )
            other = dispatch._replace(sizes=sizes.changed(rounded), dynamic=tuple(dynamic))
            texts = (
                f"export {loop} as a multiple of {multiple} (util.assume.int)"
                if loop in open_sizes
                else f"pad {loop} from {sizes[loop]:,} to {size:,}"
                for loop, size in rounded.items()
            )
            growth = prod(size / sizes[loop] for loop, size in rounded.items())
            yield growth, " and ".join(texts), blocked(other, SILENT)
    for loop in dispatch.unknown:
        unknown = tuple(x for x in dispatch.unknown if x != loop)
        dynamic = (x for x in dispatch.dynamic if x.loop != loop)
        other = dispatch._replace(unknown=unknown, dynamic=tuple(dynamic))
        yield _LAST_RESORT, f"export the model with a static {loop}", other


def with_split(prediction: Outcome) -> Fix | None:
    """More workgroups, each with a piece of the reduction."""
    op, setup, options = prediction.op, prediction.setup, []
    if isinstance(op, Program):  # the compiler would have to form its dispatches again
        splits = pieces_of(prediction.main.work.dispatch, setup.policy.lowering.hooks)
        return Fix(f"Try {SPLIT}.") if splits and SPLIT not in prediction.flags else None
    if isinstance(op, Attention) and not op.dynamic:
        for other in (op.changed(kv_splits=n) for n in (2, 4, 8, 16, 32, 64) if not op.kv_len % n):
            time = outcome_of(other, setup).latency_us
            options.append(Fix(f"kv_splits={other.kv_splits}", time, other))
    elif SPLIT not in prediction.flags:
        options.append(Fix(SPLIT, outcome_of(op, setup.with_flags(SPLIT)).latency_us, flag=SPLIT))
    limit = _WORTH_CHANGING * (prediction.latency_us or 0)
    best = min(options, key=lambda x: x.latency_us or limit, default=None)
    if not (best and best.latency_us and best.latency_us < limit):
        return None
    return best._replace(text=f"With {best.text} the estimate is {duration(best.latency_us)}.")
