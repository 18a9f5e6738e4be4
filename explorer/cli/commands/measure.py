"""`iree-explorer measure`."""

from pathlib import Path

import click

from iree_explorer.cli.commands.run import device_option
from iree_explorer.cli.inputs import job_for
from iree_explorer.cli.options import problem_command, timeout_option


@problem_command
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .jsonl file that gets each result at once. What it holds isn't measured again.",
)
@device_option
@timeout_option
def measure(
    problem: str,
    target: str,
    flags: list[str],
    output: Path | None,
    device: str | None,
    timeout: float,
) -> None:
    """Check and time a problem with ranges, or a file of problems, one at a time."""
    from tqdm import tqdm

    from iree_explorer.studies import measuring as session

    job = job_for(problem, target, flags)
    with tqdm(disable=None, leave=False, unit=" problems") as bar:
        sweep = session.measure(
            *job, device=device, file=output, timeout_s=timeout, on_result=lambda _: bar.update()
        )
        bar.total, bar.n = sweep.total, sweep.done
        timings = sweep.wait()
    click.echo(timings)
    job.finish(timings.ok)
