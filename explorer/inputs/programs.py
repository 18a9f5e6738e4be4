"""MLIR and ONNX files as problems: `model.mlir`, `model.mlir kernel=4`, `model.onnx batch=1`."""

import re
from pathlib import Path

from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.fields import ASSUMED_SIZE, SIZE
from iree_explorer.ir.program import Program
from iree_explorer.support.files import check_not_output, check_size, read_text
from iree_explorer.targets.known import TARGETS

FILE_LINE = re.compile(r"\s*(.*?\.(?:mlir(?:\.gz)?|onnx))((?:\s+[^\s=]+=\S+)*)\s*", re.IGNORECASE)
_MLIR = re.compile(
    r"^[ \t]*((func|util)\.func|hal\.executable|module\b.*\{|\"builtin\.module\")", re.M
)


def is_mlir(text: str) -> bool:
    return ("func" in text or "hal.executable" in text) and bool(_MLIR.search(text))


def embedded_target(source: str) -> str | None:
    """The target that dumped executables were made for."""
    if "hal.executable.variant" not in source:
        return None
    names = (re.search(rf'\b{key} = "(\w+)"', source) for key in ("sku", "arch"))
    return next((name[1] for name in names if name and name[1] in TARGETS), None)


def program_on(line: str, folder: Path | None) -> Program | None:
    """None if the line names no such file. Without a `folder` to look in, no file is opened."""
    found = FILE_LINE.fullmatch(line) if "." in line and len(line) < 5000 else None
    if not found:
        return None
    if folder is None:
        raise InputError("A pasted or uploaded list can't name files. Give the MLIR itself.")
    words = dict(word.split("=", 1) for word in found[2].split())
    return open_program(folder / Path(found[1]).expanduser(), found[1], words)


def open_program(path: Path, label: str, words: dict[str, str]) -> Program:
    only = words.pop("kernel", None)
    assumed = SIZE.read("dynamic", words.pop("dynamic", str(ASSUMED_SIZE)))
    if path.suffix.lower() == ".onnx":
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        check_not_output(path)
        check_size(path.stat().st_size, path, "Save its weights as external data.")
        dims = tuple((name, SIZE.read(name, text)) for name, text in words.items())
        return Program(label=label, source="", path=path, dims=dims, assumed=assumed, only=only)
    for name in words:
        raise unknown("field of an MLIR file", name, ("kernel", "dynamic"))
    source = read_text(path, "Export the model with its weights as parameters.")
    if not source.strip():
        raise InputError(f"{path} is empty.")
    return Program(label=label, source=source, assumed=assumed, only=only)
