"""Whatever stands for many problems, as a workload."""

import os
from collections.abc import Iterable
from pathlib import Path

from iree_explorer.inputs.entries import Entry, Workload
from iree_explorer.inputs.lines import as_op, check_count
from iree_explorer.inputs.programs import open_program
from iree_explorer.ir.op import Op

Problems = str | os.PathLike[str] | Op | Iterable[Entry | Op | str]


def read_workload(path: str | os.PathLike[str]) -> Workload:
    """A file of problem lines, other tools' commands, CSV, TSV, JSON, MLIR or ONNX.

    A folder stands for its MLIR files, as --iree-hal-dump-executable-sources-to writes them.
    """
    from iree_explorer.inputs.shape_list import parse_workload
    from iree_explorer.support.files import read_text

    path = Path(path).expanduser()
    files = sorted(path.glob("*.mlir")) if path.is_dir() else [path]
    if files and files[0].suffix.lower() in (".mlir", ".onnx"):
        return Workload(str(path), [Entry(open_program(x, str(x), {})) for x in files])
    return parse_workload(read_text(path), str(path), path.parent)


def names_file(text: str) -> bool:
    """Whether it is meant as a file's name, even if there is no such file."""
    return os.path.exists(text) or ("=" not in text and " -" not in text and "." in text[-9:])


def as_workload(problems: Problems) -> Workload:
    if isinstance(problems, Workload):
        return problems
    if isinstance(problems, os.PathLike) or (isinstance(problems, str) and names_file(problems)):
        return read_workload(problems)
    if isinstance(problems, str):
        from iree_explorer.inputs.shape_list import parse_line, parse_workload

        if "\n" in problems.strip():
            return parse_workload(problems, folder=Path())
        return parse_line(problems, Path())
    entries: list[Entry] = []
    for problem in problems if isinstance(problems, Iterable) else [problems]:
        entries += _entries(problem)
        check_count(len(entries))
    return Workload("The list", entries)


def _entries(problem: Entry | Op | str) -> Iterable[Entry]:
    if isinstance(problem, str):
        return as_workload(problem).entries
    return [problem if isinstance(problem, Entry) else Entry(as_op(problem))]
