"""Whatever stands for one problem or for many: a line, a record, a file, or a list of those."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from iree_explorer.inputs.entries import BadRow, Entry, Workload
from iree_explorer.inputs.lines import check_count
from iree_explorer.inputs.programs import FILE_LINE, is_mlir, open_program
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem, Program
from iree_explorer.support.files import read_text
lazy from iree_explorer.inputs.shape_list import parse_line, parse_workload

type GivenProblem = Problem | str | os.PathLike[str]
type Problems = GivenProblem | Iterable[Entry | GivenProblem | Workload]

_ONE = Op, Entry, Program


def read_workload(path: str | os.PathLike[str]) -> Workload:
    """A file of problem lines, other tools' commands, CSV, TSV, JSON, MLIR or ONNX.

    A folder stands for its MLIR files, as --iree-hal-dump-executable-sources-to writes them.
    """
    path = Path(path).expanduser()
    files = (
        sorted(x for x in path.glob("*.mlir*") if FILE_LINE.fullmatch(x.name))
        if path.is_dir()
        else [path]
    )
    if files and FILE_LINE.fullmatch(files[0].name):
        return Workload(str(path), [Entry(open_program(x, str(x), {})) for x in files])
    return parse_workload(read_text(path), str(path), path.parent)


def names_file(text: str) -> bool:
    """Whether the text is meant as a file's name, even if there is no such file."""
    return os.path.exists(text) or ("=" not in text and " -" not in text and "." in text[-9:])


def as_workload(problems: Problems) -> Workload:
    if isinstance(problems, Workload):
        return problems
    if isinstance(problems, os.PathLike) or (isinstance(problems, str) and names_file(problems)):
        return read_workload(problems)
    if isinstance(problems, str):
        if "\n" in problems.strip() or is_mlir(problems):
            return parse_workload(problems, "MLIR" if is_mlir(problems) else "The list", Path())
        return parse_line(problems, Path())
    return _merged(problems if isinstance(problems, Iterable) else [problems])


def _merged(items: Iterable[object]) -> Workload:
    """Files among the items keep their bad rows, their notes and their own settings."""
    entries: list[Entry] = []
    bad_rows: list[BadRow] = []
    notes: dict[str, None] = {}
    settings = defaultdict[str, frozenset[str]](frozenset)
    for item in items:
        if isinstance(item, _ONE):
            entries.append(item if isinstance(item, Entry) else Entry(item))
        elif isinstance(item, str | os.PathLike | Workload):
            part = as_workload(item)
            entries += part.entries
            bad_rows += [BadRow(f"{part.name}, {x.where}", x.cause) for x in part.bad_rows]
            notes |= dict.fromkeys(part.notes)
            for name, values in part.settings.items():
                settings[name] |= values
        else:
            raise InputError(f"A problem is an op or a problem line, not {shorten(item)}.")
        check_count(len(entries))
    return Workload("The list", entries, bad_rows, list(notes), frozendict(settings))


def one_problem(given: GivenProblem | Workload) -> Workload:
    """A workload of exactly one problem, with any settings and notes that came with it."""
    workload = as_workload(given)
    if workload.bad_rows:
        raise InputError(f"{workload.name}, {workload.bad_rows[0]}")
    if len(workload) != 1:
        raise InputError(
            f"That is {len(workload):,} problems, and only a sweep takes a range or a list."
        )
    return workload


def parse(line: GivenProblem) -> Problem:
    """The one problem that a line names, in any notation. `str` of an op parses back."""
    return one_problem(line).entries[0].op


def as_op(problem: GivenProblem, purpose: str) -> Op:
    """For what imported MLIR can't do. `purpose` completes "Imported MLIR can't ..."."""
    if isinstance(found := problem if isinstance(problem, Op) else parse(problem), Program):
        raise InputError(f"Imported MLIR can't {purpose}. Use a problem line.")
    return found
