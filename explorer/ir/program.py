"""A user's own MLIR as a problem, and the dispatches that the compiler formed of it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self

from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.fields import ASSUMED_SIZE
from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.op import Field, Op, Tensor

# These act before any config is chosen, so their whole effect shows in the imported dispatches.
_FORMING = re.compile(
    r"-+iree-(opt|input|preprocessing|global-opt\w*|dispatch-creation|flow|stream|scheduling"
    r"|(rocm|hip)-enable(-tensor)?-ukernels|codegen-tuning-spec-path"
    r"|codegen-enable-default-tuning-specs)\b"
)


def forming_flags(flags: Iterable[str]) -> tuple[str, ...]:
    return tuple(flag for flag in flags if _FORMING.match(flag))


class Imported(NamedTuple):
    target: str
    flags: tuple[str, ...]  # the forming ones
    kernels: tuple[ImportedKernel, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Program(Op):
    """A function, a model or dumped executables. It has no fields, and so no sizes to vary.

    One that has no `formation` for a prediction's flags gets it from the compiler then.
    """

    name = "mlir"

    label: str  # its file's name
    source: str  # empty for an ONNX file that has not been imported yet
    path: Path | None = None  # of such a file
    dims: tuple[tuple[str, int], ...] = ()  # an ONNX model's named sizes
    assumed: int = ASSUMED_SIZE  # at run time, of each loop that the compiler isn't told
    only: str | None = None  # just this kernel, by name or number
    formation: Imported | None = None

    @classmethod
    def fields(cls) -> Mapping[str, Field]:
        return {}

    def _identity(self) -> tuple[object, ...]:
        return self.label, self.path or self.source, self.dims, self.assumed, self.only

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __post_init__(self) -> None:
        """There is nothing to check that the compiler doesn't."""

    @property
    def kernels(self) -> tuple[ImportedKernel, ...]:
        formed = self.formation.kernels if self.formation else ()
        if self.only is None or not self.formation:
            return formed
        found = [x for x in formed if x.name == self.only]
        found = found or [x for x in formed if f"_dispatch_{self.only}_" in f"{x.name}_"]
        found = [x for x in found if x.launches] or found
        if len(found) != 1:
            raise unknown("kernel", self.only, (x.name for x in found or formed))
        return tuple(found)

    def parts(self) -> list[Self]:
        """A program for each kernel, which holds that one alone."""
        formation = self.formation
        if formation is None or self.only:
            return [self]
        return [
            replace(self, only=x.name, formation=formation._replace(kernels=(x,)))
            for x in self.kernels
        ]

    @property
    def flops(self) -> int:
        """Of each kernel's main op. Those that are not ported count for nothing."""
        whole = len(self.kernels) > 1
        return sum(
            _flops(x.dispatch) * (x.launches if whole else 1) for x in self.kernels if x.dispatch
        )

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        self._refuse("has no reference to be checked against, so it can't be run")

    @property
    def results(self) -> tuple[Tensor, ...]:
        return self.arguments

    def changed(self, **fields: Any) -> Self:
        self._refuse("has no sizes or types that can be changed")

    def _refuse(self, why: str) -> NoReturn:
        raise InputError(f"Imported MLIR {why}. Use a problem line.")

    def line_with(self, sizes: Mapping[str, str]) -> str:
        words = [f"{name}={size}" for name, size in self.dims]
        words += [f"dynamic={self.assumed}"] * (self.assumed != ASSUMED_SIZE)
        return " ".join([self.label, *words, *[f"kernel={self.only}"] * bool(self.only)])

    def __repr__(self) -> str:
        return f"Program({str(self)!r})"


def _flops(dispatch: Dispatch) -> int:
    root = dispatch.group.root

    def size(loops: Iterable[str]) -> int:
        return prod([dispatch.sizes[loop] for loop in loops])

    if root.kind == "attention":
        batch, m, n, k1, k2 = map(size, root.attention_roles)
        return 2 * batch * m * k2 * (k1 + n)
    multiplies = root.kind in ("contraction", "scaled", "convolution")
    return (1 + multiplies) * size(root.loops) * dispatch.splits
