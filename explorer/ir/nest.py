"""Dispatches as loop nests: what IREE's heuristics look at.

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


@dataclass(frozen=True, eq=False)
class Group:
    """The nests that are fused into one kernel, producers first."""

    nests: tuple[Nest, ...]
    also_stored: frozenset[str] = frozenset()  # results that go to memory and to another nest
    reshapes: bool = False  # a tensor is reshaped inside the kernel
    reshaped: frozenset[str] = frozenset()  # pass between two nests so: one name for each shape
    unused: frozenset[str] = frozenset()  # results that nothing reads or stores
    assembled: frozenset[str] = frozenset()  # inputs that it builds by inserting slices
    computes_input: bool = False  # an input of its contraction comes from another nest
    returns: bool = False  # its results are returned and not stored, as in IREE's own tests
    scalar: bool | None = None  # formed as one workgroup; None if that follows from its sizes
    tile_multiples: tuple[int, ...] | None = None  # for the root's loops, if there are packs
    root_index: int | None = None  # None if the root is the last reduction, or else the last nest
    root: Nest = field(init=False, repr=False)  # the nest for which IREE chooses the config
    loops: frozenset[str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.root_index is None:
            root = ([nest for nest in self.nests if nest.reduced] or self.nests)[-1]
        else:
            root = self.nests[self.root_index]
        object.__setattr__(self, "root", root)
        object.__setattr__(self, "loops", frozenset().union(*[x.loops for x in self.nests]))

    @cached_property
    def makers(self) -> Mapping[str, Nest]:
        """The nest that makes each result, by its name."""
        return {x.name: nest for nest in self.nests for x in (nest.output, *nest.more_outputs)}

    @cached_property
    def used(self) -> Mapping[str, Operand]:
        """Every tensor that some nest reads, by its name."""
        return {x.name: x for n in self.nests for x in (*n.inputs, n.start, *n.lookups) if x}

    @cached_property
    def loads(self) -> tuple[Operand, ...]:
        """What the kernel reads from memory."""
        read = (x for name, x in self.used.items() if name not in {*self.makers, *self.reshaped})
        return (*read, *(nest.output for nest in self.nests if nest.accumulates))

    @cached_property
    def stores(self) -> tuple[Operand, ...]:
        made = (x for nest in self.nests for x in (nest.output, *nest.more_outputs))
        inside = {*self.used, *self.reshaped, *self.unused} - self.also_stored
        return tuple(x for x in made if x.name not in inside)

    @cached_property
    def several_reductions(self) -> bool:
        return sum(bool(nest.reduced) for nest in self.nests) > 1

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x.dtype for nest in self.nests for x in nest.operands))

    @cached_property
    def updates_in_place(self) -> bool:
        """Whether the root reads and writes one buffer. Upstream: isValidInPlaceAccumulatingOp."""
        return self.root.accumulates and self.root.output in self.stores


class LoopSizes(dict[str, int]):
    """The size of each loop. Loops that were merged are named "a*b", and their size follows."""

    def __missing__(self, loop: str) -> int:
        first, _, rest = loop.partition("*")
        if not rest:
            raise KeyError(loop)
        size = self[loop] = self[first] * self[rest]
        return size

    def changed(self, sizes: Mapping[str, int]) -> LoopSizes:
        return LoopSizes(
            {loop: size for loop, size in self.items() if "*" not in loop} | dict(sizes)
        )


class DynamicLoop(NamedTuple):
    """What the compiler knows of a size that the host passes to a kernel at run time."""

    loop: str
    block: str | None  # if the size was split: `loop` counts blocks, and this runs within one
    least: int
    most: int
    multiple: int
    sizes_results: bool = True  # False if the results get their size from another argument


class GivenConfig(NamedTuple):
    """A config that the input or a tuning spec dictates, as the text of its attributes."""

    translation_info: str
    lowering_configs: tuple[str, ...]
    ukernel: str | None = None


class Dispatch(NamedTuple):
    """One kernel before any choice is made."""

    group: Group
    sizes: LoopSizes
    unknown: Loops = ()  # those whose size the compiler isn't told
    splits: int = 1  # the reduction is cut into this many pieces; `sizes` are one piece's
    dynamic: tuple[DynamicLoop, ...] = ()  # of the unknown loops whose size the host passes
    cut: Loops = ()  # of a split convolution: the reductions of which it gets only a piece
    borders: tuple[tuple[int, ...], ...] = ()  # a pad's slabs of zeros, each with a loop of its own
    given: GivenConfig | None = None
    zeroed: int = 0  # of an op's first dispatch: the bytes that the host zeroes before it
    variant: int = 0  # how many specialized variants the host passes over to launch it

    @property
    def multiple(self) -> int:
        """What the compiler knows to divide a dynamic size that it has not split into blocks."""
        return max([x.multiple for x in self.dynamic if not x.block], default=1)

    def knows(self, loops: Loops) -> bool:
        return not self.unknown or set(self.unknown).isdisjoint(loops)

    def known_sizes(self, loops: Loops) -> tuple[int, ...]:
        """Those that the compiler is told."""
        if self.unknown:
            loops = tuple([loop for loop in loops if loop not in self.unknown])
        sizes = self.sizes
        return tuple([sizes[loop] for loop in loops])

    def is_unit(self, loop: str) -> bool:
        """Whether the compiler knows the loop to run once."""
        return self.sizes[loop] == 1 and loop not in self.unknown

    def size_of(self, dynamic: DynamicLoop) -> int:
        """The size that the host passes, whether or not it was split into blocks."""
        return self.sizes[dynamic.loop] * (self.sizes[dynamic.block] if dynamic.block else 1)
