"""A user's own MLIR as a problem: one call of one of its functions, or one kernel of that."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.fields import SIZE
from iree_explorer.ir.host import TooLong, Value
from iree_explorer.ir.imported import Imported, ImportedKernel
from iree_explorer.ir.op import Op
from iree_explorer.ir.signature import OPEN, Signature, read_input, size_names
lazy from iree_explorer.ir.call import Call, at_sizes, call_of, flops_of

TRANSFERS = "fills-and-copies"  # as a kernel's name, it stands for all of those that a call makes

_PICK = "Pick one with --function, or function= in Python."
_GIVE = "Give them with --input, or inputs= in Python."


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Program:
    """A user's MLIR: a function, a model or dumped executables.

    The compiler forms its dispatches when it is first predicted under some flags. After that, any
    function can be called at any sizes without the compiler.
    """

    name: ClassVar[str] = "mlir"

    label: str  # its file's name
    source: str  # empty until an ONNX file or bytecode is converted, and in a saved study
    path: Path | None = None  # of an ONNX file
    bytecode: bytes = b""
    dims: tuple[tuple[str, int], ...] = ()  # an ONNX model's named sizes, which are compiled in
    function: str | None = None
    inputs: tuple[str, ...] = ()  # as `read_input` gives them
    sizes: Mapping[str, int] = frozendict()  # the values of the sizes that `inputs` name
    assumed: int | None = None  # the value of every size that is still unknown
    only: str | None = None  # just this kernel, by name or number
    launch: int = 1  # and at the first, second... of the sets of sizes that it gets
    imported: Imported | None = None

    def _identity(self) -> tuple[object, ...]:
        return str(self), self.path or self.bytecode or self.source or self.imported

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def called(
        self, function: str | None = None, inputs: Iterable[str] = (), **sizes: int
    ) -> Program:
        """Another call of the same program: `called("decode", ["4x{seq}xi64"], seq=128)`."""
        given = inputs.split() if isinstance(inputs, str) else map(str, inputs)
        read = tuple(map(read_input, given))
        return replace(self, function=function, inputs=read, sizes=frozendict()).with_sizes(sizes)

    @property
    def size_names(self) -> tuple[str, ...]:
        return size_names(self.inputs)

    def with_sizes(self, sizes: Mapping[str, int]) -> Program:
        """The same call, with other values for sizes that its inputs name."""
        for name in sizes:
            if not self.size_names:
                raise InputError(f"No input names the size {name}, as 4x{{{name}}}xi64 would.")
            if name not in self.size_names:
                raise unknown("size of the inputs", name, self.size_names)
        checked = {name: SIZE.check(name, size) for name, size in sizes.items()}
        return replace(self, sizes=frozendict({**self.sizes, **checked}))

    @property
    def signatures(self) -> tuple[Signature, ...]:
        """Of the function that is called, or of all if none was chosen."""
        every = self.imported.signatures if self.imported else ()
        if not self.imported or not (self.function or self.inputs):
            return every
        if not every:
            raise InputError(f"{self.label} has kernels, but no function that launches them.")
        name = (self.function or every[0].name).removeprefix("@")
        found = [x for x in every if name in (x.name, f"{x.name}$async")]
        if not found or not (self.function or len(every) == 1):
            cause = f"has no function {name}" if self.function else "needs a function for inputs"
            raise InputError(f"{self.label} {cause}. It has {_listed(map(str, every))}.")
        return (found[0],)

    @cached_property
    def _arguments(self) -> tuple[tuple[str, tuple[Value, ...]], ...]:
        given = self.inputs, self.sizes, self.assumed
        return tuple((x.name, x.arguments(*given)) for x in self.signatures)

    @property
    def call(self) -> Call:
        """If it has several functions and none was chosen: one call of each."""
        return call_of(self.imported, self._arguments, self.assumed) if self.imported else Call(())

    @cached_property
    def kernels(self) -> tuple[ImportedKernel, ...]:
        """Each once for each set of sizes. With no `function`, also those that no call launches."""
        if self.only == TRANSFERS or not self.imported:
            return ()
        every = self.call.kernels
        if not self.function:
            launched = {x.name for x in every}
            idle = (x for x in self.imported.kernels if x.name not in launched)
            every += tuple(at_sizes(x, None, 0) for x in idle)
        if self.only is None:
            return every
        found = [x for x in every if x.name == self.only]
        found = found or [x for x in every if f"_dispatch_{self.only}_" in f"{x.name}_"]
        found = [x for x in found if x.launches] or found
        if len({x.name for x in found}) != 1:
            raise unknown("kernel", self.only, dict.fromkeys(x.name for x in found or every))
        if self.launch > len(found):
            raise InputError(f"launch={self.launch} is past the last, launch={len(found)}.")
        return (found[self.launch - 1],)

    def parts(self) -> list[Program]:
        """A program for each of `kernels` and then one for any fills and copies."""
        if self.only or not self.imported:
            return [self]
        parts, seen = [], Counter[str]()
        for kernel in self.kernels:
            seen[kernel.name] += 1
            part = replace(self, only=kernel.name, launch=seen[kernel.name])
            vars(part).update(kernels=(kernel,), _arguments=self._arguments)  # saves the search
            parts.append(part)
        return parts + [replace(self, only=TRANSFERS)] * bool(self.call.transfers)

    @property
    def counts(self) -> list[int]:
        """How often one call has each of `parts`."""
        if self.only or not self.imported:
            return [1]
        return [x.launches for x in self.kernels] + [1] * bool(self.call.transfers)

    @property
    def no_total(self) -> str:
        """Why the call has no total time whatever its kernels take; empty if it has one."""
        if len(self.signatures) > 1:
            names = _listed(x.name for x in self.signatures)
            return f"{self.label} has several functions, each with its own time: {names}. {_PICK}"
        if (undecided := self.call.undecided) is TooLong:
            return f"The loops of {self.signatures[0].name} run too long to be followed."
        if undecided:
            return self._needs("How often its loops run, or which branch it takes,")
        return "" if self.call.sized else self._needs("The size of some launches")

    @property
    def no_time(self) -> str:
        """The same for the problem itself, which may be one launch of one kernel."""
        if not self.only:
            return self.no_total
        sized = self.kernels[0].sized if self.kernels else all(x.bytes for x in self.call.transfers)
        return "" if sized else self._needs("The size of this launch")

    def _needs(self, what: str) -> str:
        if unset := [f"{name}=N" for name in self.size_names if name not in self.sizes]:
            return f"{what} is not known without {_listed(unset)}."
        left_open = [
            signature
            for signature, (_, values) in zip(self.signatures, self._arguments)
            for parameter, value in zip(signature.parameters, values)
            if parameter.dtype and (None in value if isinstance(value, tuple) else value is None)
        ]
        if left_open:
            functions = _listed(map(str, left_open))
            return f"{what} is not known without the inputs of {functions}. {_GIVE}"
        cause = "depends on what a tensor or a global holds" if self.signatures else "is not known"
        return f"{what} {cause}." + " dynamic=N sets each unknown size." * ("size" in what)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the import had to assume or leave out."""
        return (*self.imported.notes, *self._remarks()) if self.imported else ()

    def _remarks(self) -> Iterator[str]:
        if not self.inputs or self.no_total:
            return
        # Exporters often tie sizes together, and then read only one of them.
        for index, axis in self._unread_axes():
            others = size_names((*self.inputs[:index], *self.inputs[index + 1 :]))
            if self.inputs[index] != OPEN and not {*size_names([self.inputs[index]])} & {*others}:
                yield (
                    f"No launch depends on axis {axis} of input {index + 1} ({self.inputs[index]}),"
                    " so changing only that size changes nothing."
                )

    def _unread_axes(self) -> Iterator[tuple[int, int]]:
        [signature], [(name, values)] = self.signatures, self._arguments
        for index, (parameter, shape) in enumerate(zip(signature.parameters, values)):
            for axis, size in enumerate(parameter.shape or ()):
                if size is None and isinstance(shape, tuple) and self.imported:
                    without = (*values[:index], (*shape[:axis], None, *shape[axis + 1 :]))
                    call = call_of(self.imported, ((name, without + values[index + 1 :]),), None)
                    yield from [(index, axis)] * (call.sized and not call.undecided)

    @property
    def flops(self) -> int:
        """Of each kernel's main op. Those that are not ported count for nothing."""
        whole = not self.only
        return sum(
            flops_of(x.dispatch) * (x.launches if whole else 1) for x in self.kernels if x.dispatch
        )

    def line_with(self, sizes: Mapping[str, str]) -> str:
        """The problem line with other text, such as ranges, in place of some sizes."""
        words: dict[str, object] = {"function": self.function, "inputs": ",".join(self.inputs)}
        words |= {**dict(self.dims), **self.sizes, **sizes, "dynamic": self.assumed}
        words |= {"kernel": self.only, "launch": self.launch > 1 and self.launch}
        return " ".join([self.label, *(f"{name}={x}" for name, x in words.items() if x)])

    def __str__(self) -> str:
        return self.line_with({})

    def __repr__(self) -> str:
        return f"Program({str(self)!r})"


type Problem = Op | Program


def _listed(names: Iterable[str], most: int = 8) -> str:
    distinct: Sequence[str] = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + f" and {len(distinct) - most:,} more" * (
        len(distinct) > most
    )
