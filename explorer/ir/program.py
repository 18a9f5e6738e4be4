"""A user's own MLIR as a problem, and the dispatches that the compiler formed of it."""

from collections.abc import Iterable, Mapping
from copy import replace
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import ClassVar, NamedTuple

from iree_explorer.ir.errors import unknown
from iree_explorer.ir.fields import ASSUMED_SIZE
from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.op import Op


class Imported(NamedTuple):
    """The kernels that the compiler formed of a program, and what it was compiling for."""

    target: str
    flags: tuple[str, ...]
    kernels: tuple[ImportedKernel, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Program:
    """A user's MLIR: a function, a model or dumped executables.

    The compiler forms its dispatches when it is first predicted under some flags.
    """

    name: ClassVar[str] = "mlir"
    sizes: ClassVar[Mapping[str, int]] = frozendict()  # it has none that a sweep could vary

    label: str  # its file's name
    source: str  # empty for an ONNX file that has not been imported yet
    path: Path | None = None  # of such a file
    dims: tuple[tuple[str, int], ...] = ()  # an ONNX model's named sizes
    assumed: int = ASSUMED_SIZE  # at run time, of each loop that the compiler isn't told
    only: str | None = None  # just this kernel, by name or number
    imported: Imported | None = None

    def _identity(self) -> tuple[object, ...]:
        return self.label, self.path or self.source, self.dims, self.assumed, self.only

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    @property
    def kernels(self) -> tuple[ImportedKernel, ...]:
        formed = self.imported.kernels if self.imported else ()
        if self.only is None or not self.imported:
            return formed
        found = [x for x in formed if x.name == self.only]
        found = found or [x for x in formed if f"_dispatch_{self.only}_" in f"{x.name}_"]
        found = [x for x in found if x.launches] or found
        if len(found) != 1:
            raise unknown("kernel", self.only, (x.name for x in found or formed))
        return tuple(found)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the import had to assume or leave out."""
        return self.imported.notes if self.imported else ()

    def parts(self) -> list[Program]:
        """A program for each kernel, which holds that one alone."""
        imported = self.imported
        if imported is None or self.only:
            return [self]
        return [
            replace(self, only=x.name, imported=imported._replace(kernels=(x,)))
            for x in self.kernels
        ]

    @property
    def flops(self) -> int:
        """Of each kernel's main op. Those that are not ported count for nothing."""
        whole = not self.only
        return sum(
            _flops(x.dispatch) * (x.launches if whole else 1) for x in self.kernels if x.dispatch
        )

    def __str__(self) -> str:
        words = [f"{name}={size}" for name, size in self.dims]
        words += [f"dynamic={self.assumed}"] * (self.assumed != ASSUMED_SIZE)
        return " ".join([self.label, *words, *[f"kernel={self.only}"] * bool(self.only)])

    def __repr__(self) -> str:
        return f"Program({str(self)!r})"


type Problem = Op | Program


def _flops(dispatch: Dispatch) -> int:
    root = dispatch.group.root

    def size(loops: Iterable[str]) -> int:
        return prod([dispatch.sizes[loop] for loop in loops])

    if root.kind == "attention":
        batch, m, n, k1, k2 = map(size, root.attention_roles)
        return 2 * batch * m * k2 * (k1 + n)
    multiplies = root.kind in ("contraction", "scaled", "convolution")
    return (1 + multiplies) * size(root.loops) * dispatch.splits
