"""What the importer keeps of a program: its kernels, and the host code that launches them."""

from dataclasses import dataclass
from typing import NamedTuple

from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.host import Routine
from iree_explorer.ir.signature import Signature


class ImportedKernel(NamedTuple):
    """One kernel. Only one that is not ported keeps what the compiler chose for it."""

    name: str
    dispatch: Dispatch | None
    reason: str = ""  # why it is not ported
    compiled: tuple[str, ...] = ()  # its translation info and lowering configs
    sizing: Routine | None = None  # from what a launch passes, to the sizes of its unknown loops
    # A call fills these in, and puts the sizes of its launches into `dispatch`.
    launches: int = 0  # none if it runs only when the module is loaded
    sized: bool = True  # else some of the sizes in `dispatch` are only stand-ins


@dataclass(frozen=True, eq=False)
class Imported:
    """What the compiler formed of a program, and what it was compiling for."""

    target: str
    flags: tuple[str, ...]
    kernels: tuple[ImportedKernel, ...]
    routines: frozendict[str, Routine] = frozendict()
    signatures: tuple[Signature, ...] = ()  # none for kernels that came without host code
    notes: tuple[str, ...] = ()
    any_target: bool = True  # the compiler would form the same for every target
