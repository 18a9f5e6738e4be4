"""`iree-explorer diff`."""

from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given, Job
from iree_explorer.cli.options import (
    FILE,
    json_option,
    loaded_patches,
    output_option,
    problem_command,
    timeout_option,
)
from iree_explorer.cli.outputs import save_each
from iree_explorer.compare.diff import TOLERANCE, Diff
from iree_explorer.inputs.commands import flags_of, read_command
lazy from iree_explorer.toolchain.compiler import by_content


@problem_command
@click.option("--after-flags", multiple=True, help="Flags or a preset, for the later side alone.")
@click.option("--after-target", help="The later side's target.")
@click.option("--after-gpu", help="The GPU that runs the later side.")
@click.option("--compiler", metavar="PATH|installed", help="The later side is this iree-compile.")
@click.option("--before-patch", multiple=True, help="As --patch, for the earlier side.")
@click.option("--before-flags", multiple=True, help="Flags for the earlier side alone.")
@click.option("--before-target", help="The earlier side's target.")
@click.option("--before-gpu", help="The GPU that runs the earlier side.")
@click.option("--before-compiler", metavar="PATH|installed", help="The earlier side's compiler.")
@click.option("--timings", type=FILE, help="What this diff's bundle measured, to lead with.")
@click.option("--full", is_flag=True, help="Have compilers build the kernels, to see them fail.")
@click.option("--fail-on", type=click.Choice(["regression", "change"]), help="Exit with 1 on any.")
@click.option(
    "--tolerance",
    default=100 * TOLERANCE,
    show_default=True,
    help="Percent by which an estimate may grow before that is a regression.",
)
@output_option(
    Diff,
    "A .md, .json, .html, .png, .svg or .pdf of the diff; a .mlir tuning spec that makes IREE"
    " build the later side; or a .zip that times both sides on a GPU.",
)
@timeout_option
@json_option
def diff(
    given: Given,
    after_flags: Sequence[str],
    after_target: str | None,
    after_gpu: str | None,
    compiler: str | None,
    before_patch: Sequence[str],
    before_flags: Sequence[str],
    before_target: str | None,
    before_gpu: str | None,
    before_compiler: str | None,
    timings: Path | None,
    full: bool,
    fail_on: str | None,
    tolerance: float,
    outputs: Sequence[Path],
    timeout: float,
    as_json: bool,
) -> None:
    """Which problems a patch, a flag, another target or another compiler changes.

    Both sides are the port on --target, under --flags, unless an option sets one apart. Here
    --target may list several between commas, or be all.
    """
    workload, setups = given.read([" ".join(given.words)], outputs)
    measured = ix.read_timings(timings, setups[0].target.name) if timings else None
    old, new = (flags_of(map(read_command, texts)) for texts in (before_flags, after_flags))
    by_content([*old, *new])  # refuses a flag's file as an output
    with loaded_patches(before_patch) as old_patches:
        before = ix.Side(old_patches, old, before_target, before_compiler, before_gpu)
        after = ix.Side((), new, after_target, compiler, after_gpu)
        if not (any(before) or any(after) or setups[0].patches):
            raise ix.InputError(
                "The sides are the same. Give --patch, --after-flags, --after-target or --compiler."
            )
        result = ix.diff(
            workload,
            setups,
            before=before,
            after=after,
            tolerance=tolerance / 100,
            timings=measured,
            full=full,
            timeout_s=timeout,
        )
    result = result.given_as(" ".join([*given.words, *given.call.words]))
    written = save_each(result, outputs)
    failing = {"regression": result.regressions, "change": result.changes}.get(fail_on or "")
    Job(workload, setups[0]).show(result, as_json, written and not failing)
