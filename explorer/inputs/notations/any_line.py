"""One line of a shape list, in whichever notation it is written."""

import re
from pathlib import Path

from iree_explorer.inputs.lines import expand
from iree_explorer.inputs.notations import dispatch_names, miopen
from iree_explorer.inputs.notations.aten import read_aten
from iree_explorer.inputs.notations.hipblaslt import read_bench
from iree_explorer.inputs.programs import program_on
from iree_explorer.ir.program import Problem

_PROGRAM = re.compile(r"(MIOpenDriver|hipblaslt-bench)(?:\.exe)?(?!\S)")


def problems_on(line: str, notes: set[str], folder: Path | None = None) -> list[Problem]:
    """What is assumed is added to `notes`. Files that it names are looked for in `folder`."""
    if imported := program_on(line, folder):
        return [imported]
    words = line.split()
    if program := _PROGRAM.search(line):
        rest = line[program.end() :].split()
        if program[1] == "MIOpenDriver":
            return [*miopen.read_driver(rest, False, notes)]
        return [read_bench(rest, notes)]
    if line.startswith("aten::"):
        return [read_aten(line)]
    if len(words) > 1 and words[1].startswith("-") and miopen.COMMAND.fullmatch(words[0]):
        return [*miopen.read_driver(words, True, notes)]
    if len(words) == 1 and (name := dispatch_names.NAME.search(line)):
        return [dispatch_names.read_name(name[1], notes)]
    return list(expand(line))
