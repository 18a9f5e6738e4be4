"""A program's host code, cut down to its size arithmetic, branches and launches, and how it runs.

It is plain data in SSA form, so a call can be followed at any input sizes without IREE.
"""

import math
import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.errors import InputError

type Number = int | float
# None is unknown. A tuple is a tensor's shape, followed by its only element if that was given.
type Value = Number | tuple[int | None, ...] | None

COMMANDS = ("launch", "fill", "copy")
MOST_STEPS = 2_000_000
_DEEPEST = 100


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _each(names: str, function: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return dict.fromkeys(names.split(), function)


# By MLIR's names. Values are kept signed, and the ops that say so read them as unsigned.
ARITHMETIC = frozendict[str, Any](
    _each("addi addf", operator.add)
    | _each("subi subf", operator.sub)
    | _each("muli mulf", operator.mul)
    | _each("divsi divui", _quotient)
    | _each("remsi remui", lambda a, b: a - b * _quotient(a, b))
    | _each("ceildivsi ceildivui", ceil_div)
    | _each("minsi minui", min)
    | _each("maxsi maxui", max)
    | _each("shrsi shrui", operator.rshift)
    | _each("extsi extui trunci index_cast index_castui fptosi fptoui", int)
    | _each("sitofp uitofp extf truncf", float)
    | {s + x: getattr(operator, x) for x in ("lt", "le", "gt", "ge") for s in "su"}
    | {"eq": operator.eq, "ne": operator.ne, "select": lambda test, a, b: a if test else b}
    | {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}
    | {"floordivsi": operator.floordiv, "mod": operator.mod, "divf": operator.truediv}
    | {"shli": lambda a, b: a << b % 64, "align": round_up}
    | {"floor": lambda x: float(math.floor(x)), "ceil": lambda x: float(math.ceil(x))}
)
_UNSIGNED = frozenset(x for x in ARITHMETIC if x.endswith("ui") or x.startswith("u"))


class Instruction(NamedTuple):
    """Operands and results are the numbers of values. What `numbers` holds depends on `op`:

    constant: the value. dim: the place in a tensor's tuple. assume: the least, the most and a
    divisor. Arithmetic: the bits of its operands and of its result. A command: how often it is
    issued. branch: the block to go to, or the two that its first operand chooses between.
    """

    op: str
    results: tuple[int, ...] = ()
    operands: tuple[int, ...] = ()
    numbers: tuple[Number, ...] = ()
    name: str = ""  # the kernel, the callee, or an assertion's message


class Block(NamedTuple):
    parameters: tuple[int, ...]
    instructions: tuple[Instruction, ...]  # the last is a branch or a return, if it is understood


class Routine(NamedTuple):
    blocks: tuple[Block, ...]
    weight_bytes: int = 0  # of the constant buffers that its commands use


class Command(NamedTuple):
    """A launch with what the kernel's sizes follow from, or a fill or a copy with its bytes."""

    kind: str
    kernel: str
    values: tuple[Value, ...]


class Undecided(Exception):
    """Where the code goes next depends on a value that isn't known."""


class TooLong(Undecided):
    """It has not ended within `MOST_STEPS`."""


class Interpreter:
    """Counts the commands that routines issue. With `once`, each block runs once, in order."""

    def __init__(self, routines: Mapping[str, Routine] = frozendict(), once: bool = False) -> None:
        self.routines, self.once = routines, once
        self.commands = Counter[Command]()
        self.called: set[str] = set()
        self._stack: list[str] = []
        self._steps = 0

    def call(self, name: str, arguments: Sequence[Value]) -> Sequence[Value]:
        if name not in self.routines or (self.once and name in self._stack):
            return ()
        self.called.add(name)
        self._stack.append(name)
        results = self.run(self.routines[name], arguments)
        self._stack.pop()
        return results

    def run(self, routine: Routine, arguments: Sequence[Value]) -> Sequence[Value]:
        blocks, values = routine.blocks, dict[int, Value]()
        if self.once:
            for index, block in enumerate(blocks):
                self._block(block, () if index else arguments, values)
            return ()
        block = blocks[0]
        while True:
            arguments = self._block(block, arguments, values)
            last = block.instructions[-1]
            if last.op == "return":
                return arguments
            if last.op != "branch" or (len(last.numbers) > 1 and arguments[0] is None):
                raise Undecided
            block, *others = (blocks[int(x)] for x in last.numbers)
            if others:
                taken, *arguments = arguments
                if not taken:
                    block, arguments = others[0], arguments[len(block.parameters) :]

    def _block(
        self, block: Block, arguments: Sequence[Value], values: dict[int, Value]
    ) -> list[Value]:
        """Gives the operands of its last instruction."""
        self._steps += len(block.instructions)
        if self._steps > MOST_STEPS or len(self._stack) > _DEEPEST:
            raise TooLong
        values.update(zip(block.parameters, arguments))
        operands: list[Value] = []
        for step in block.instructions:
            operands = [values.get(x) for x in step.operands]
            if step.op in COMMANDS:
                self.commands[Command(step.op, step.name, tuple(operands))] += int(step.numbers[0])
            elif step.op == "call":
                values.update(zip(step.results, self.call(step.name, operands)))
            elif step.op == "assert" and operands[0] == 0 and not self.once:
                raise InputError(f"the program's own check fails: {step.name}")
            elif step.results:
                values[step.results[0]] = None if None in operands else _result(step, *operands)
        return operands


def _result(step: Instruction, *operands: Any) -> Any:
    match step.op, step.numbers:
        case "constant", [value]:
            return value
        case "dim", [axis]:
            return operands[0][axis] if axis < len(operands[0]) else None
        case "assume", [least, most, divisor]:
            size = operands[0] % 2**64
            if least <= size <= most and size % divisor == 0:
                return operands[0]
            wanted = f"from {least:,} to {most:,}" if size % divisor == 0 else ""
            raise InputError(
                f"a size comes to {operands[0]:,}, and the program was compiled for"
                f" {f'sizes {wanted}' if wanted else f'multiples of {divisor:,}'}"
            )
        case op, [bits, result_bits]:
            if op in _UNSIGNED:
                operands = tuple(x % 2**bits if isinstance(x, int) else x for x in operands)
            try:
                value = ARITHMETIC[op](*operands)
            except ArithmeticError, ValueError:
                return None
            half = 2 ** (result_bits - 1)
            return value if isinstance(value, float) else (value + half) % (2 * half) - half
