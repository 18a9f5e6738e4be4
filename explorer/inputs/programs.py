"""Programs as problems: `model.mlir function=f inputs=4x8xf16`, `model.onnx batch=1 kernel=4`."""

import re
from copy import replace
from functools import lru_cache
from itertools import product
from math import prod
from pathlib import Path

from iree_explorer.inputs.flags import Flags, name_of
from iree_explorer.inputs.lines import check_count, size_range
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.fields import SIZE
from iree_explorer.ir.program import Program
from iree_explorer.support.files import as_text, check_not_output, check_size, read_bytes, unzipped
from iree_explorer.targets.known import TARGETS

FILE_LINE = re.compile(
    r"\s*(.*?\.(?:mlir(?:bc)?(?:\.gz)?|onnx))((?:\s+[^\s=]+=\S+)*)\s*", re.IGNORECASE
)
_BYTECODE = b"ML\xefR"
_FIELDS = ("function", "inputs", "dynamic", "kernel", "launch")
_MLIR = re.compile(
    r"^[ \t]*((func|util)\.func|hal\.executable|module\b.*\{|\"builtin\.module\")", re.M
)


def is_mlir(text: str) -> bool:
    return ("func" in text or "hal.executable" in text) and bool(_MLIR.search(text))


@lru_cache(maxsize=1)  # each call in a sweep of a model asks
def embedded_target(source: str) -> str | None:
    """The target that dumped executables were made for."""
    if "hal.executable.variant" not in source:
        return None
    names = (re.search(rf'\b{key} = "(\w+)"', source) for key in ("sku", "arch"))
    return next((name[1] for name in names if name and name[1] in TARGETS), None)


def unspecialized(flags: Flags) -> Flags:
    """An import leaves specialization off, since the port makes a kernel's variants itself."""
    return tuple(flag for flag in flags if name_of(flag) != "iree-rocm-specialize-dispatches")


def is_bytecode(data: str | bytes) -> bool:
    return isinstance(data, bytes) and data.startswith(_BYTECODE)


def program_of(data: str | bytes, label: str) -> Program:
    """From MLIR's text or its bytecode."""
    if isinstance(data, bytes) and is_bytecode(data := unzipped(data, label)):
        return Program(label=label, source="", bytecode=data)
    if not (source := as_text(data, label)).strip():
        raise InputError(f"{label} is empty.")
    return Program(label=label, source=source)


def programs_on(line: str, folder: Path | None) -> list[Program]:
    """One for each value of a range of sizes; none if the line names no such file.

    Without a `folder` to look in, no file is opened.
    """
    found = FILE_LINE.fullmatch(line) if "." in line and len(line) < 50_000 else None
    if not found:
        return []
    if folder is None:
        raise InputError("A pasted or uploaded list can't name files. Give the MLIR itself.")
    words = dict(word.split("=", 1) for word in found[2].split())
    ranges = {name: size_range(name, x) for name, x in words.items() if name not in _FIELDS}
    check_count(prod(map(len, ranges.values())))
    program = open_program(folder / Path(found[1]).expanduser(), found[1], words)
    return [_with_sizes(program, dict(zip(ranges, point))) for point in product(*ranges.values())]


def open_program(path: Path, label: str, words: dict[str, str]) -> Program:
    if path.suffix.lower() == ".onnx":
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        check_not_output(path)
        check_size(path.stat().st_size, path, "Save its weights as external data.")
        program = Program(label=label, source="", path=path)
    else:
        data = read_bytes(path, "Export the model with its weights as parameters.")
        program = program_of(data, label)
    inputs = words["inputs"].split(",") if "inputs" in words else ()
    return replace(
        program.called(words.get("function"), inputs),
        assumed=SIZE.read("dynamic", words["dynamic"]) if "dynamic" in words else None,
        only=words.get("kernel"),
        launch=SIZE.read("launch", words.get("launch", "1")),
    )


def _with_sizes(program: Program, sizes: dict[str, int]) -> Program:
    """A size that no input names is one of an ONNX model's own."""
    dims = {name: sizes.pop(name) for name in list(sizes) if name not in program.size_names}
    if dims and not program.path:
        raise unknown("field of an MLIR file", next(iter(dims)), (*_FIELDS, *program.size_names))
    return replace(program.with_sizes(sizes), dims=tuple(dims.items()))
