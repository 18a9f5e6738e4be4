"""A user's MLIR, imported once so that it can be predicted without the compiler."""

import os
from collections.abc import Iterable, Mapping
from copy import replace
from threading import Event
from typing import Unpack

from iree_explorer.inputs.calls import GivenCall
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.programs import FILE_LINE, program_of
from iree_explorer.inputs.sources import parse
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import SIZE
from iree_explorer.ir.program import Program
from iree_explorer.predict.dispatches import imported
from iree_explorer.predict.setup import GivenTarget, Settings, settled
from iree_explorer.toolchain import sources
from iree_explorer.toolchain.importing.programs import IMPORT_TIMEOUT_S, with_source
from iree_explorer.toolchain.process import limits_for


def from_mlir(
    text: str | bytes | os.PathLike[str],
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    function: str | None = None,
    inputs: str | Iterable[str] | None = None,
    sizes: Mapping[str, int] = frozendict(),
    dynamic: int | None = None,
    kernels: bool = False,
    timeout_s: float = IMPORT_TIMEOUT_S,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Program:
    """MLIR text or bytecode, or an .mlir, .mlirbc or .onnx file, as a problem.

    `function` and `inputs` say what to call, as iree-benchmark-module's options do; `inputs` may
    be that whole command. `sizes` gives the values of names in the inputs, such as 4x{seq}xi64,
    and `dynamic` the value of every size that is still unknown.

    With `kernels`, its functions are taken as kernels already, even if nothing in them says so.
    """
    limits = limits_for(timeout_s, None, cancel)
    if isinstance(text, os.PathLike) or (
        isinstance(text, str) and len(text) < 5000 and FILE_LINE.fullmatch(text)
    ):
        program = parse(text)
    else:
        program = program_of(text, "MLIR")
    if not isinstance(program, Program):
        raise InputError(f"{program} is not an .mlir or .onnx file.")
    program = GivenCall.of(function, inputs or ()).applied(program).with_sizes(sizes)
    if dynamic is not None:
        program = replace(program, assumed=SIZE.check("dynamic", dynamic))
    if kernels:
        program = replace(program, source=sources.joined([with_source(program, limits).source]))
    _, setup = settled(program, target, flags, settings)
    return imported(program, setup, limits)
