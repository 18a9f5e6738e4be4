"""`iree-explorer measure`."""

from pathlib import Path

import click
from tqdm import tqdm

import iree_explorer as ix
from iree_explorer.cli.commands.run import device_option
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import FILE, problem_command, timeout_option


@problem_command
@click.option(
    "-o",
    "--output",
    type=FILE,
    help="A .jsonl file that gets each result at once. What it holds isn't measured again.",
)
@device_option
@timeout_option
def measure(given: Given, output: Path | None, device: str | None, timeout: float) -> None:
    """Check and time a problem with ranges, or a file of problems, one at a time."""
    job = given.job([output] if output else [])
    with tqdm(disable=None, leave=False, unit=" problems") as bar:
        sweep = ix.measure(
            *job, device=device, file=output, timeout_s=timeout, on_result=lambda _: bar.update()
        )
        bar.total, bar.n = sweep.total, sweep.done
        timings = sweep.wait()
    job.show(timings, ok=timings.ok)
