"""What the scalar ops in the body of a linalg op amount to."""

import math
import re
from collections.abc import Sequence
from typing import Any

from iree_explorer.ir import costs
from iree_explorer.ir.nest import Loops, Operand
from iree_explorer.toolchain.importing.values import maker

_CAST = re.compile(r"arith\.(ext|trunc|index_cast|bitcast)")
_SLOW = ("math.", "arith.div", "arith.rem")


def cost(body: Any, inputs: Sequence[Operand], loops: Loops) -> int:
    """Vector instructions for each point of a generic nest, by the rules of `ir.costs`."""
    everything = frozenset(loops)
    varies = dict.fromkeys(body.arguments, everything)  # along which loops each value changes
    varies |= {argument: frozenset(x.axes) for argument, x in zip(body.arguments, inputs)}
    total = 0
    for view in body.operations:
        op = view.operation
        along = frozenset().union(*[varies.get(x, ()) for x in op.operands])
        if op.name == "linalg.index":
            along = frozenset([loops[op.attributes["dim"].value]])
        varies |= dict.fromkeys(op.results, along)
        if along == everything and op.results and str(op.results[0].type) != "index":
            total += _cost_of(op.name)
    return max(1, total)


def _cost_of(name: str) -> int:
    if name == "arith.constant" or _CAST.match(name):
        return 0
    if name == "math.erf":
        return costs.ERF
    return costs.LOOKUP if name == "tensor.extract" else costs.SLOW if name.startswith(_SLOW) else 1


def has(op: Any, name: str) -> bool:
    return any(x.operation.name == name for x in op.regions[0].blocks[0].operations)


def lookups(body: Any) -> list[Any]:
    """The tensors that it reads at indices of its own making."""
    ops = (x.operation for x in body.operations)
    return list(dict.fromkeys(op.operands[0] for op in ops if op.name == "tensor.extract"))


def _yielded(body: Any) -> list[Any]:
    return list(body.operations[len(body.operations) - 1].operands)


def has_one_combiner(body: Any, outputs: list[Operand], loops: Loops) -> bool:
    """Upstream: checkSingleCombiner."""
    yielded = _yielded(body)
    combined = 0
    for argument, result, output in zip(list(body.arguments)[-len(outputs) :], yielded, outputs):
        users = [use.owner for use in argument.uses]
        binary = len(users) == 1 and len(users[0].operands) == 2
        if binary and list(users[0].results) == [result] and len(list(result.uses)) == 1:
            combined += 1
        elif output.axes != loops:
            return False
    return combined == 1


def multiplies_side_by_side(body: Any) -> bool:
    """Whether result i sums input 0 by input i + 1. Upstream: isaHorizontallyFusedContraction."""
    results, (lhs, *others) = _yielded(body), body.arguments
    for result, rhs, total in zip(results, others, others[len(results) :]):
        terms = _operands(result, "arith.addf", "arith.addi")
        products = [_operands(x, "arith.mulf", "arith.muli") for x in terms]
        if total not in terms or not any(set(x) == {lhs, rhs} for x in products):
            return False
    return True


def _operands(value: Any, *names: str) -> list[Any]:
    """Of the op that makes a value, if it has one of the names. Casts are looked through."""
    op = maker(_uncast(value), *names)
    return [_uncast(x) for x in op.operands] if op else []


def _uncast(value: Any) -> Any:
    while (op := maker(value)) and len(op.operands) == 1:
        value = op.operands[0]
    return value


def is_argmax(body: Any, init: Any, loop: int) -> bool:
    """Whether it keeps the largest input, from -inf on, and its index. Upstream: isArgmaxOp."""
    fill = maker(init, "linalg.fill")
    start = fill and maker(fill.operands[0], "arith.constant")
    if not start or getattr(start.attributes["value"], "value", None) != -math.inf:
        return False
    (x, best, place), (new_best, new_place) = body.arguments, _yielded(body)
    select = maker(new_place, "arith.select")
    index = select and maker(_uncast(select.operands[1]), "linalg.index")
    if not index or index.attributes["dim"].value != loop or select.operands[2] != place:
        return False
    if set(_operands(new_best, "arith.maximumf")) == {x, best}:
        return _is_greater(select.operands[0], x, best)
    # StableHLO's form selects the value too, and lets a NaN win.
    condition, *choices = _operands(new_best, "arith.select") or [None]
    tests = _operands(condition, "arith.ori") if choices == [x, best] else []
    return any(_is_greater(test, x, best) for test in tests)


def _is_greater(condition: Any, a: Any, b: Any) -> bool:
    compare = maker(condition, "arith.cmpf")
    ordered_greater = 2
    return (
        compare is not None
        and compare.attributes["predicate"].value == ordered_greater
        and list(compare.operands) == [a, b]
    )
