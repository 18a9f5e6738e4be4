"""A kernel that the compiler formed, as the importer read it."""

from typing import NamedTuple

from iree_explorer.ir.nest import Dispatch


class ImportedKernel(NamedTuple):
    """One kernel. Only one that is not ported keeps what the compiler chose for it."""

    name: str
    launches: int  # in one call of each function; 0 if it runs only when the module is loaded
    dispatch: Dispatch | None
    reason: str = ""  # why it is not ported
    compiled: tuple[str, ...] = ()  # its translation info and lowering configs
    dictated: Dispatch | None = None  # if all that isn't ported is its config, which was given
