"""`iree-explorer calibrate`."""

import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import print_json
from iree_explorer.cli.options import FILE, json_option, output_option
from iree_explorer.model.profile import FORMAT, Profile
from iree_explorer.support.files import read_text, writing_to
from iree_explorer.tuning.calibration import Calibration


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--target", help="For rows that name none.")
@output_option(Calibration, "The profile, a .json.")
@json_option
def calibrate(
    files: Sequence[Path], target: str | None, outputs: Sequence[Path], as_json: bool
) -> None:
    """Refit the latency model to timings from an AMD GPU.

    FILES are .jsonl results, CSV with a time_us column, or earlier profiles, whose timings are
    fitted again.
    """
    with writing_to(outputs):
        profiles = {x: Profile.open(x) for x in files if FORMAT in read_text(x)[:100]}
        read = {x: ix.read_timings(x, target) for x in files if x not in profiles}
    for file, timings in read.items():
        for row in timings.bad_rows:
            click.echo(f"{file}, {row}", err=True)
    name = ", ".join(file.name for file in files)
    result = ix.calibrate(chain(*read.values(), *(x.timings for x in profiles.values())), name)
    for path in outputs:
        result.save(path)
    (print_json if as_json else click.echo)(result)
    sys.exit(2 if any(timings.bad_rows for timings in read.values()) else 0)
