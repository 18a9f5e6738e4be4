"""`iree-explorer calibrate`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from iree_explorer.cli.inputs import check_outputs
from iree_explorer.cli.options import json_option, print_result


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False))
@click.option("--target", help="For rows that name none.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The profile, a .json."
)
@json_option
def calibrate(files: Sequence[str], target: str | None, output: Path | None, as_json: bool) -> None:
    """Refit the latency model to timings from an AMD GPU: .jsonl results, or CSV with time_us."""
    from iree_explorer.runtime.reading import read_timings
    from iree_explorer.tuning import calibration

    read = {file: read_timings(file, target) for file in files}
    for file, timings in read.items():
        check_outputs(file, [output] if output else [])
        for row in timings.bad_rows:
            click.echo(f"{file}, {row}", err=True)
    name = ", ".join(Path(file).name for file in read)
    result = calibration.calibrate((x for timings in read.values() for x in timings), name)
    if output:
        result.save(output)
    print_result(result, as_json)
    sys.exit(2 if any(timings.bad_rows for timings in read.values()) else 0)
