"""Size arithmetic in MLIR, in host code or in a kernel, as routines that run without IREE."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from iree.compiler import ir

from iree_explorer.ir.host import ARITHMETIC, Block, Instruction, Number, Routine
from iree_explorer.toolchain.importing.sizes import assumed_range, size_of
from iree_explorer.toolchain.importing.values import Extent, maker

_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_AFFINE = {
    ir.AffineAddExpr: "addi",
    ir.AffineMulExpr: "muli",
    ir.AffineModExpr: "mod",
    ir.AffineFloorDivExpr: "floordivsi",
    ir.AffineCeilDivExpr: "ceildivsi",
}
_OF_SEVERAL = {"apply": "index_cast", "min": "minsi", "max": "maxsi"}
_ORDINAL = "iree_tensor_ext.dispatch.workload.ordinal"
_CONSTANT = "hal.interface.constant.load"
_INDEX = (64, 64)


class Translator:
    """Numbers a function's values, and turns its scalar ops into instructions."""

    def __init__(self) -> None:
        self._fresh = count()
        self._numbers = defaultdict[Any, int](self._fresh.__next__)

    def numbers(self, values: Iterable[Any]) -> tuple[int, ...]:
        return tuple(self._numbers[value] for value in values)

    def arithmetic(self, op: Any) -> Iterator[Instruction]:
        """Nothing for any other op, whose results thus stay unknown."""
        dialect, _, name = op.name.partition(".")
        if op.name == "arith.cmpi":
            name = _PREDICATES[op.attributes["predicate"].value]
        if not len(op.results) or _bits(op.results[0]) is None:
            return
        results, operands = self.numbers(op.results), self.numbers(op.operands)
        if op.name == "arith.constant":
            yield Instruction("constant", results, (), (op.attributes["value"].value + 0,))
        elif op.name == "hal.buffer_view.dim":
            yield Instruction("dim", results, operands, (op.attributes["index"].value,))
        elif op.name in ("util.assume.int", "util.optimization_barrier"):
            for value, result, operand in zip(op.results, results, operands):
                yield Instruction("assume", (result,), (operand,), assumed_range(value))
        elif op.name in ("tensor.dim", "memref.dim"):
            axis = constant_of(op.operands[1])
            if axis is not None and (size := size_of(op.operands[0], axis)) is not None:
                yield Instruction("index_cast", results, self.numbers([size]), _INDEX)
        elif dialect == "affine" and name in _OF_SEVERAL:
            steps: list[Instruction] = []
            affine = op.attributes["map"].value
            values = [self._affine(x, operands, affine.n_dims, steps) for x in affine.results]
            yield from (*steps, Instruction(_OF_SEVERAL[name], results, tuple(values), _INDEX))
        elif dialect in ("arith", "math", "util") and name in ARITHMETIC:
            widths = _bits(op.operands[0]) or 64, _bits(op.results[0]) or 64
            yield Instruction(name, results, operands, widths)

    def _affine(
        self, expression: Any, operands: Sequence[int], dims: int, steps: list[Instruction]
    ) -> int:
        if isinstance(expression, ir.AffineDimExpr | ir.AffineSymbolExpr):
            start = dims if isinstance(expression, ir.AffineSymbolExpr) else 0
            return operands[start + int(expression.position)]
        if isinstance(expression, ir.AffineConstantExpr):
            return self.add(steps, "constant", (), (expression.value,))
        sides = [self._affine(x, operands, dims, steps) for x in (expression.lhs, expression.rhs)]
        return self.add(steps, _AFFINE[type(expression)], tuple(sides), _INDEX)

    def add(
        self,
        steps: list[Instruction],
        op: str,
        operands: tuple[int, ...],
        numbers: tuple[Number, ...] = _INDEX,
    ) -> int:
        """Append an instruction that no MLIR value stands for, and give its result."""
        steps.append(Instruction(op, (next(self._fresh),), operands, numbers))
        return steps[-1].results[0]


def _bits(value: Any) -> int | None:
    """None unless it is a scalar."""
    kind = value.type
    if isinstance(kind, ir.IndexType):
        return 64
    return kind.width if isinstance(kind, ir.IntegerType | ir.FloatType) else None


def constant_of(value: Any) -> int | None:
    op = maker(value, "arith.constant")
    return None if op is None else int(op.attributes["value"].value)


def pruned(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """Without arithmetic that no command, call or branch depends on, such as that of offsets."""
    every = [step for block in blocks for step in block.instructions]
    pure = {x.results[0]: x for x in every if x.results and x.op != "call"}
    waiting = [y for x in every if not x.results or x.op == "call" for y in x.operands]
    while waiting:
        if step := pure.pop(waiting.pop(), None):
            waiting += step.operands
    unused = set(pure.values())
    return tuple(
        block._replace(instructions=tuple(x for x in block.instructions if x not in unused))
        for block in blocks
    )


def read_sizing(function: Any, extents: Iterable[Extent]) -> tuple[Routine, tuple[int, ...]]:
    """How a kernel works out these sizes, and what a launch must pass for that.

    The latter is a place in the launch's workload, or as ~place one among its constants.
    """
    translator, steps, passed = Translator(), list[Instruction](), {}
    for op in (view.operation for view in function.regions[0].blocks[0].operations):
        if op.name in (_ORDINAL, _CONSTANT):
            place = op.attributes["ordinal"].value
            passed[translator.numbers(op.results)[0]] = place if op.name == _ORDINAL else ~place
        else:
            steps += translator.arithmetic(op)
    sizes = tuple(_loop_size(extent, translator, steps) for extent in extents)
    # The host has checked its sizes already.
    steps = [x._replace(op="index_cast", numbers=_INDEX) if x.op == "assume" else x for x in steps]
    [block] = pruned([Block((), (*steps, Instruction("return", (), sizes)))])
    used = {operand for step in block.instructions for operand in step.operands}
    parameters = tuple(number for number in passed if number in used)
    routine = Routine((block._replace(parameters=parameters),))
    return routine, tuple(passed[number] for number in parameters)


def _loop_size(extent: Extent, translator: Translator, steps: list[Instruction]) -> int:
    size = size_of(extent.value, extent.axis)
    if extent.factor == 1 or size is None:
        return translator.numbers([size])[0]
    tiles = maker(size, "affine.apply")
    if tiles and f"-> (s0 ceildiv {extent.factor})" in str(tiles.attributes["map"]):
        return translator.numbers(tiles.operands)[0]  # the size before it was padded to tiles
    factor = translator.add(steps, "constant", (), (extent.factor,))
    return translator.add(steps, "muli", (*translator.numbers([size]), factor))
