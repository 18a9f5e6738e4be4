"""MLIR bytecode, which `iree-opt` turns into text."""

import tempfile
from pathlib import Path

from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Program
from iree_explorer.support.files import read_text
from iree_explorer.toolchain.compiler import compiler_path
from iree_explorer.toolchain.diagnosis import diagnose
from iree_explorer.toolchain.process import Limits, run_child


def bytecode_as_mlir(program: Program, limits: Limits) -> str:
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as name:
        given, result = Path(name, "input.mlirbc"), Path(name, "input.mlir")
        given.write_bytes(program.bytecode)
        tool = Path(compiler_path()).with_name("iree-opt")
        finished = run_child([str(tool), str(given), "-o", str(result)], limits)
        if finished.status != "ok":
            cause = " ".join(diagnose("iree-opt", finished).splitlines()[:2])
            raise InputError(f"{program.label}: {cause}")
        return read_text(result, "Export the model with its weights as parameters.")
