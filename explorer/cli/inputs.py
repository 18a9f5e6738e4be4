"""The problems that a command is given: a line, a file, or standard input."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import click
from click.core import ParameterSource

import iree_explorer as ix
from iree_explorer.cli.options import print_result
from iree_explorer.heuristics.flags import is_ported
from iree_explorer.inputs.sources import as_workload
from iree_explorer.present.markup.text import to_text
from iree_explorer.support.files import MAX_BYTES
from iree_explorer.toolchain.sources import embedded_target


class Job(NamedTuple):
    workload: ix.Workload
    target: str
    flags: list[str]

    def show(self, result: Any, as_json: bool) -> NoReturn:
        print_result(result, as_json)
        self.finish(result.ok)

    def finish(self, ok: bool = True) -> NoReturn:
        """Report the input's bad rows, which make the exit status 2."""
        for note in self.workload.remarks(most=1000):
            click.echo(to_text([note]), err=True)
        sys.exit(2 if self.workload.bad_rows else 0 if ok else 1)


def workload_in(text: str) -> ix.Workload:
    if text == "-" or (not text and not sys.stdin.isatty()):
        return ix.parse_workload(sys.stdin.buffer.read(MAX_BYTES + 1), "Standard input", Path())
    return as_workload(text)


def job_for(text: str, target: str, flags: list[str]) -> Job:
    """A file's own target and flags hold where the command gives none."""
    workload = workload_in(text)
    source = click.get_current_context().get_parameter_source
    if source("target") is ParameterSource.DEFAULT:
        first = workload.entries[0].op
        dumped_for = embedded_target(first.source) if isinstance(first, ix.Program) else None
        target = workload.target or dumped_for or target
    if not flags and source("flags") is ParameterSource.DEFAULT:
        flags = own_flags(workload)
    return Job(workload, target, flags)


def own_flags(workload: ix.Workload) -> list[str]:
    flags = (workload.flags or "").split()
    if not all(map(is_ported, flags)):  # some flags write files or name programs to run
        raise ix.InputError(f"{workload.name} has a flag that isn't ported. Give --flags.")
    return flags


def check_outputs(problem: str, outputs: Iterable[Path]) -> None:
    for path in outputs:
        if os.path.exists(problem) and path.exists() and path.samefile(problem):
            raise ix.InputError(f"{path} is the input; choose another name for the output.")
