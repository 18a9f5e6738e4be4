"""`iree-explorer diff`."""

from collections.abc import Sequence
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given, Job
from iree_explorer.cli.options import (
    json_option,
    loaded_patches,
    output_option,
    problem_command,
    timeout_option,
)
from iree_explorer.compare.diff import TOLERANCE, Diff
from iree_explorer.inputs.commands import flags_of, read_command


@problem_command
@click.option("--after-flags", multiple=True, help="Flags or a preset, for the later side alone.")
@click.option("--after-target", help="The later side's target.")
@click.option("--compiler", metavar="PATH|installed", help="The later side is this iree-compile.")
@click.option("--before-patch", multiple=True, help="As --patch, for the earlier side.")
@click.option("--before-flags", multiple=True, help="Flags for the earlier side alone.")
@click.option("--before-compiler", metavar="PATH|installed", help="The earlier side's compiler.")
@click.option("--full", is_flag=True, help="Have compilers build the kernels, to see them fail.")
@click.option("--fail-on", type=click.Choice(["regression", "change"]), help="Exit with 1 on any.")
@click.option(
    "--tolerance",
    default=100 * TOLERANCE,
    show_default=True,
    help="Percent by which an estimate may grow before that is a regression.",
)
@output_option(Diff, "A .md, .json, .html, .png, .svg or .pdf file.")
@timeout_option
@json_option
def diff(
    given: Given,
    after_flags: Sequence[str],
    after_target: str | None,
    compiler: str | None,
    before_patch: Sequence[str],
    before_flags: Sequence[str],
    before_compiler: str | None,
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
    old, new = (flags_of(map(read_command, texts)) for texts in (before_flags, after_flags))
    with loaded_patches(before_patch) as old_patches:
        before = ix.Side(old_patches, old, None, before_compiler)
        after = ix.Side((), new, after_target, compiler)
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
            full=full,
            timeout_s=timeout,
        )
    for path in outputs:
        result.save(path)
    failing = {"regression": result.regressions, "change": result.changes}.get(fail_on or "")
    Job(workload, setups[0]).show(result, as_json, not failing)
