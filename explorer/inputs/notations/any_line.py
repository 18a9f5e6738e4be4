"""One line of a shape list, in whichever notation it is written."""

import re
from pathlib import Path

from iree_explorer.inputs.lines import expand
from iree_explorer.inputs.programs import programs_on
from iree_explorer.ir.catalog import OPS
from iree_explorer.ir.program import Problem
lazy from iree_explorer.inputs.notations import blas, dispatch_names, miopen
lazy from iree_explorer.inputs.notations.aten import read_aten

_PROGRAM = re.compile(r"(MIOpenDriver|hipblaslt-bench|rocblas-bench)(?:\.exe)?(?!\S)")
# In a log, what is no call: MIOpen's searches and its other messages, and TunableOp's header.
_NO_CALL = re.compile(r"Validator[,;\t]|.*\[LogCmdFind|MIOpen\((?!.*MIOpenDriver)")


def problems_on(line: str, notes: set[str], folder: Path | None = None) -> list[Problem]:
    """What is assumed is added to `notes`. Files that it names are looked for in `folder`."""
    if programs := programs_on(line, folder):
        return [*programs]
    words = line.split()
    if words[0].lower() in OPS and "=" in line:
        return list(expand(line, notes))
    if _NO_CALL.match(line):
        return []
    if program := _PROGRAM.search(line):
        rest = line[program.end() :].split()
        if program[1] == "MIOpenDriver":
            return [*miopen.read_driver(rest, notes, logged="[LogCmd" in line)]
        return [blas.read_bench(program[1], rest, notes)]
    if row := blas.TUNABLE_OP.match(line):
        return [blas.read_tunable_op(row[1], row[2], row[3], notes)]
    if line.startswith("aten::"):
        return [read_aten(line)]
    if len(words) > 1 and words[1].startswith("-") and miopen.COMMAND.fullmatch(words[0]):
        return [*miopen.read_driver(words, notes, boo=True)]
    if len(words) == 1 and (name := dispatch_names.NAME.search(line)):
        return [dispatch_names.read_name(name[1], notes)]
    return list(expand(line, notes))
