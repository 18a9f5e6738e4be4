"""ONNX files, through IREE's importer. Weights become parameters, and their values are dropped."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.program import Program
from iree_explorer.support.files import read_text
from iree_explorer.toolchain.diagnosis import diagnose
from iree_explorer.toolchain.process import Limits, run_child

_LEAST_OPSET = "17"  # the importer's lowerings of older ones have gaps


def onnx_as_mlir(program: Program, limits: Limits) -> str:
    if not find_spec("onnx"):
        raise InputError("ONNX files need the extra: pip install 'iree-explorer[onnx]'")
    path = program.path or Path(program.label)
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as name:
        sized, result = Path(name, "model.onnx"), Path(name, "model.mlir")
        sized.write_bytes(_with_sizes(path, dict(program.dims)))
        command = [sys.executable, "-P", "-m", "iree.compiler.tools.import_onnx", str(sized)]
        command += ["--data-dir", str(path.parent), "--opset-version", _LEAST_OPSET]
        command += ["--externalize-params", "--no-save-params", "-o", str(result)]
        finished = run_child(command, limits)
        if finished.status != "ok":
            lines = diagnose("IREE's ONNX importer", finished).splitlines()
            raise InputError(f"{program.label}: {lines[0]} {lines[1]}")
        return read_text(result)


def _with_sizes(path: Path, sizes: dict[str, int]) -> bytes:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        raise InputError(f"{path} is not an ONNX model.") from None
    if not model.graph.node:
        raise InputError(f"{path} is not an ONNX model, or has no operations.")
    values = (*model.graph.input, *model.graph.output, *model.graph.value_info)
    dims = [dim for value in values for dim in value.type.tensor_type.shape.dim if dim.dim_param]
    names = dict.fromkeys(dim.dim_param for dim in dims)
    for name in sizes:
        if name not in names:
            raise unknown("size of the model", name, names)
    for dim in dims:
        if dim.dim_param in sizes:
            dim.dim_value = sizes[dim.dim_param]
    return bytes(model.SerializeToString())
