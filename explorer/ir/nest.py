"""Dispatches as loop nests: what IREE's heuristics look at.

A loop has one name throughout a dispatch. A `Nest` holds structure only, so that lowering can
share one among all problems of a kind; the sizes are the `Dispatch`'s.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

Loops = tuple[str, ...]


class Operand(NamedTuple):
    """A tensor that a nest reads or writes, with the loop that indexes each of its axes."""

    name: str
    dtype: str
    axes: Loops


class Roles(NamedTuple):
    """The loops of a contraction by their part in it, each group in loop order."""

    batch: Loops
    m: Loops
    n: Loops
    k: Loops


@dataclass(frozen=True, eq=False)
class Nest:
    """One compute op. Its loops that the output lacks are reductions."""

    name: str
    kind: Literal["contraction", "generic"]
    loops: Loops
    inputs: tuple[Operand, ...]
    output: Operand
    accumulates: bool = False  # starts from a tensor in memory, not from a constant
    cost: int = 1  # vector instructions a point, for the model

    @cached_property
    def parallel(self) -> Loops:
        return tuple(loop for loop in self.loops if loop in self.output.axes)

    @cached_property
    def reduced(self) -> Loops:
        return tuple(loop for loop in self.loops if loop not in self.output.axes)

    @cached_property
    def operands(self) -> tuple[Operand, ...]:
        return (*self.inputs, self.output)

    @cached_property
    def roles(self) -> Roles:
        """Upstream: linalg::inferContractionDims."""
        lhs, rhs = self.inputs[0].axes, self.inputs[1].axes

        def among(loops: Loops, in_lhs: bool, in_rhs: bool) -> Loops:
            return tuple(x for x in loops if (x in lhs) == in_lhs and (x in rhs) == in_rhs)

        return Roles(
            batch=among(self.parallel, True, True),
            m=among(self.parallel, True, False),
            n=among(self.parallel, False, True),
            k=among(self.reduced, True, True),
        )

    def spans(self, operand: Operand) -> bool:
        """Whether every loop indexes the operand, so that nothing of it is broadcast."""
        return len(operand.axes) == len(self.loops)

    def per_loop(self, values: Mapping[str, int], default: int = 0) -> tuple[int, ...]:
        return tuple([values.get(loop, default) for loop in self.loops])


@dataclass(frozen=True, eq=False)
class Group:
    """The nests that are fused into one kernel, producers first."""

    nests: tuple[Nest, ...]

    @cached_property
    def root(self) -> Nest:
        """The last reduction, or else the last nest. Upstream: initGPULaunchConfig."""
        return next((nest for nest in reversed(self.nests) if nest.reduced), self.nests[-1])

    @cached_property
    def loads(self) -> tuple[Operand, ...]:
        """What the kernel reads from memory."""
        made = {nest.output.name for nest in self.nests}
        read = {x.name: x for nest in self.nests for x in nest.inputs if x.name not in made}
        return (*read.values(), *(nest.output for nest in self.nests if nest.accumulates))

    @cached_property
    def stores(self) -> tuple[Operand, ...]:
        used = {x.name for nest in self.nests for x in nest.inputs}
        return tuple(nest.output for nest in self.nests if nest.output.name not in used)

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x.dtype for nest in self.nests for x in nest.operands))

    @cached_property
    def updates_in_place(self) -> bool:
        """Whether the root reads and writes one buffer. Upstream: isValidInPlaceAccumulatingOp."""
        return self.root.accumulates and self.root.output in self.stores


class Dispatch(NamedTuple):
    """One kernel before any choice is made."""

    group: Group
    sizes: Mapping[str, int]
    splits: int = 1  # the reduction is cut into this many pieces; `sizes` are one piece's
    dynamic: frozenset[str] = frozenset()  # loops whose size the compiler doesn't know
