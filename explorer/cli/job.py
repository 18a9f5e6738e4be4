"""What a command is to work on, and how it shows the result and ends."""

import os
import sys
from collections.abc import Iterable, Sequence
from copy import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
lazy import json

import click

import iree_explorer as ix
from iree_explorer.inputs.calls import GivenCall
from iree_explorer.inputs.flags import value_of
from iree_explorer.inputs.programs import FILE_LINE
from iree_explorer.inputs.sources import as_workload
from iree_explorer.predict.setup import Settings
from iree_explorer.support.files import MAX_BYTES, check_not_output, writing_to
lazy from iree_explorer.present.describe.any_result import describe
lazy from iree_explorer.present.markup.text import to_text

_MOST_REMARKS = 1000


class Job(NamedTuple):
    workload: ix.Workload
    setup: ix.Setup

    def show(self, result: Any, as_json: bool = False, ok: bool = True) -> NoReturn:
        """Print the result. What there is to say of the input goes to standard error instead."""
        if as_json:
            print_json(result)
        else:
            remarks = list(self.workload.remarks())
            click.echo(to_text(block for block in describe(result) if block not in remarks))
        self.finish(ok)

    def finish(self, ok: bool = True) -> NoReturn:
        """Bad rows in the input make the exit status 2."""
        for note in self.workload.remarks(_MOST_REMARKS):
            click.echo(to_text([note]), err=True)
        sys.exit(2 if self.workload.bad_rows else 0 if ok else 1)


class Given(NamedTuple):
    """A command's arguments. None stands for one that was left out, so that a file's own holds."""

    words: Sequence[str]  # of the problem
    targets: Sequence[str]
    flags: list[str] | None
    settings: Settings
    call: GivenCall = GivenCall()

    def job(self, outputs: Iterable[Path] = ()) -> Job:
        """Read the problems, and every other file that was named. None may be among `outputs`."""
        if len(self.targets) > 1:
            raise ix.InputError("This command takes one target. report and diff take several.")
        workload, [setup] = self.read([" ".join(self.words)], outputs)
        return Job(workload, setup)

    def read(
        self, sources: Sequence[str], outputs: Iterable[Path]
    ) -> tuple[ix.Workload, list[ix.Setup]]:
        with writing_to(outputs):
            workloads = [_workload(source, self.call) for source in sources]
            workload = workloads[0] if len(workloads) == 1 else as_workload(workloads)
            if any(self.call) and not workload.programs:
                raise ix.InputError("--function and --input are for a model's MLIR or ONNX file.")
            setups = ix.Setup.on_each(self.targets or None, self.flags, workload, **self.settings)
            for flag in setups[0].flags:
                if os.path.isfile(value_of(flag)):
                    check_not_output(Path(value_of(flag)))
        return workload, setups


def _workload(text: str, call: GivenCall) -> ix.Workload:
    if FILE_LINE.fullmatch(text):  # its own words may set sizes that the inputs name
        return as_workload(" ".join([text, *call.words]))
    if text == "-" or (not text and not sys.stdin.isatty()):
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
        workload = ix.parse_workload(data, "Standard input", Path())
    else:
        workload = as_workload(text)
    if not any(call):
        return workload
    entries = [
        x._replace(op=call.applied(x.op)) if isinstance(x.op, ix.Program) else x for x in workload
    ]
    return replace(workload, entries=entries)


def print_json(result: Any) -> None:
    click.echo(json.dumps(result.to_dict(), indent=2))
