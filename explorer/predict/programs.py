"""A user's MLIR, imported once so that it can be predicted without the compiler."""

import os
from copy import replace
from threading import Event
from typing import Unpack

from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.programs import FILE_LINE
from iree_explorer.inputs.sources import parse
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import ASSUMED_SIZE, SIZE
from iree_explorer.ir.program import Program
from iree_explorer.predict.dispatches import imported
from iree_explorer.predict.setup import GivenTarget, Settings, settled
from iree_explorer.support.files import as_text
from iree_explorer.toolchain import sources
from iree_explorer.toolchain.importing.programs import IMPORT_TIMEOUT_S
from iree_explorer.toolchain.process import limits_for


def from_mlir(
    text: str | bytes | os.PathLike[str],
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    kernels: bool = False,
    dynamic: int = ASSUMED_SIZE,
    timeout_s: float = IMPORT_TIMEOUT_S,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Program:
    """MLIR text, or an .mlir or .onnx file, as a problem. The compiler forms its dispatches.

    With `kernels`, its functions are taken as kernels already, even if nothing in them says so.
    Estimates take each loop of unknown size to run `dynamic` times.
    """
    if isinstance(text, os.PathLike) or (
        isinstance(text, str) and len(text) < 5000 and FILE_LINE.fullmatch(text)
    ):
        program = parse(text)
    else:
        program = Program(label="MLIR", source=as_text(text, "The MLIR") or "\n")
    if not isinstance(program, Program):
        raise InputError(f"{program} is not an .mlir or .onnx file.")
    if dynamic != ASSUMED_SIZE:
        program = replace(program, assumed=SIZE.check("dynamic", dynamic))
    if kernels:
        program = replace(program, source=sources.joined([program.source]))
    _, setup = settled(program, target, flags, settings)
    return imported(program, setup, limits_for(timeout_s, None, cancel))
