"""One compute op as a nest of loops over its operands.

A loop has one name throughout a dispatch. A `Nest` holds structure only, so that lowering can
share one among all problems of a kind; the sizes are the `Dispatch`'s.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal, NamedTuple

Loops = tuple[str, ...]


class Window(NamedTuple):
    """Two loops that index one axis of a convolution's input together."""

    position: str  # of the output
    within: str  # the reduction
    dense: bool  # no stride and no dilation
    overshot: bool  # the axis goes on past the last window
    dilated: bool = False  # the reduction steps by more than one element


class Operand(NamedTuple):
    """A tensor that a nest reads or writes, with the loop that indexes each of its axes."""

    name: str
    dtype: str
    axes: Loops
    windows: tuple[Window, ...] = ()  # their loops are among `axes`
    sliced: bool = False  # a strided or padded view of a larger tensor
    irregular: bool = False  # some axis is indexed by neither a loop nor a window

    @property
    def windowed(self) -> Loops:
        return tuple([loop for window in self.windows for loop in window[:2]])

    @property
    def regular(self) -> bool:
        """Whether each axis is indexed by just one loop: a projected permutation."""
        return not (self.windows or self.irregular)


class Roles(NamedTuple):
    """The loops of a contraction by their part in it, each group in loop order."""

    batch: Loops
    m: Loops
    n: Loops
    k: Loops


@cache
def _roles(parallel: Loops, reduced: Loops, first: Loops, second: Loops, windowed: Loops) -> Roles:
    """By which of the first two inputs a loop indexes. A window's loops have no role."""

    def among(loops: Loops, *wanted: bool) -> Loops:
        return tuple(x for x in loops if (x in first, x in second) == wanted and x not in windowed)

    return Roles(
        batch=among(parallel, True, True),
        m=among(parallel, True, False),
        n=among(parallel, False, True),
        k=among(reduced, True, True),
    )


class AttentionRoles(NamedTuple):
    """Q is batch x m x k1, K is batch x k2 x k1, and V is batch x k2 x n."""

    batch: Loops
    m: Loops
    n: Loops
    k1: Loops
    k2: Loops


Kind = Literal[
    "generic",
    "contraction",
    "scaled",  # a contraction of MX formats, with their scales
    "horizontal",  # several contractions that share their first input
    "data_tiled",  # a contraction whose operands were packed in tiles: `inner_tiled`
    "convolution",
    "attention",
    "softmax",  # one of the nests that a softmax op expands to
    "argmax",
    "scan",
    "sort",
    "topk",
    "gather",
    "scatter",
    "pad",
    "pack",
    "relayout",  # moves each element to another place: `map_store`
    "fft",  # one stage
    "winograd",  # the transform of the input or the output; its last two loops are within a tile
    "winograd_filter",
    "copy",  # works on buffers, not tensors
]
# The kinds that are linalg ops on tensors, which is all that several of IREE's rules accept.
LINALG = frozenset({"generic", "contraction", "scaled", "horizontal", "convolution", "softmax"})


class TileLayout(NamedTuple):
    """The tile in which data tiling packed a contraction's operands. Counts are for M, N and K."""

    intrinsic: str
    intrinsics: tuple[int, int, int]  # in each subgroup
    subgroups: tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Nest:
    """One compute op. Its loops that the output lacks are reductions."""

    name: str
    kind: Kind
    loops: Loops
    inputs: tuple[Operand, ...]
    output: Operand
    accumulates: bool = False  # starts from a tensor in memory, not from a constant
    cost: int = 1  # vector instructions for each point, as `ir.costs` counts them
    sequential: Loops = ()  # can't run in parallel, though the output has them, as in a scan
    partial: bool = False  # one piece of a split reduction
    more_outputs: tuple[Operand, ...] = ()
    one_combiner: bool = True  # if it reduces: into one result, by one operation
    widens: bool = False  # it only makes its first input's elements wider
    start: Operand | None = None  # a tensor that a reduction starts from, unless it `accumulates`
    lookups: tuple[Operand, ...] = ()  # read by its body, one element for each point
    finds_argmax: bool = False  # a generic nest that IREE recognises as an argmax
    butterfly: int = 0  # in a stage of an FFT, how many adjacent elements are combined
    layout: TileLayout | None = None  # of a data-tiled nest
    parallel: Loops = field(init=False, repr=False)
    reduced: Loops = field(init=False, repr=False)
    operands: tuple[Operand, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        kept, serial, derive = self.output.axes, self.sequential, object.__setattr__
        derive(self, "parallel", tuple([x for x in self.loops if x in kept and x not in serial]))
        derive(self, "reduced", tuple([x for x in self.loops if x not in self.parallel]))
        derive(self, "operands", (*self.inputs, self.output, *self.more_outputs))

    @cached_property
    def roles(self) -> Roles:
        """Upstream: linalg::inferContractionDims."""
        first, second = self.inputs[:2]
        return _roles(self.parallel, self.reduced, first.axes, second.axes, first.windowed)

    @cached_property
    def attention_roles(self) -> AttentionRoles:
        """Upstream: AttentionOpDetail."""
        q, k = self.inputs[0].axes, self.inputs[1].axes
        return AttentionRoles(
            batch=tuple(loop for loop in self.parallel if loop in k),
            m=self.roles.m,
            n=tuple(loop for loop in self.parallel if loop not in q + k),
            k1=self.roles.k,
            k2=tuple(loop for loop in self.reduced if loop in k and loop not in q),
        )

    def spans(self, operand: Operand) -> bool:
        """Whether each loop has an axis of the operand to itself, so that nothing is broadcast."""
        return len(operand.axes) == len(self.loops) and operand.regular

    def per_loop(self, values: Mapping[str, int], default: int = 0) -> tuple[int, ...]:
        return tuple([values.get(loop, default) for loop in self.loops])
