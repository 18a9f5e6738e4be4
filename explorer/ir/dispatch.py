"""A dispatch, which is what IREE's heuristics look at: fused loop nests, and their sizes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from iree_explorer.ir.nest import Loops, Nest, Operand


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
