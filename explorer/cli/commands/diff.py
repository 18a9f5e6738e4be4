"""`iree-explorer diff`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

import iree_explorer as ix
from iree_explorer.cli.inputs import check_outputs, job_for
from iree_explorer.cli.options import (
    json_option,
    loaded_patches,
    output_option,
    patch_option,
    preset_or_flags,
    print_result,
    problem_command,
    profile_option,
    timeout_option,
)
from iree_explorer.compare.diff import TOLERANCE
from iree_explorer.compare.sides import Side
from iree_explorer.heuristics.policy import Patch
from iree_explorer.present.files.export import format_of
from iree_explorer.present.files.saving import FORMATS


@problem_command
@patch_option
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
@output_option("A .md, .json, .html, .png, .svg or .pdf file.")
@profile_option
@timeout_option
@json_option
def diff(
    problem: str,
    target: str,
    flags: list[str],
    patches: list[Patch],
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
    profile: str | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Which problems a patch, a flag, another target or another compiler changes.

    Both sides are the port on --target, under --flags, unless an option sets one apart. Here
    --target may list several between commas, or be all.
    """
    for path in outputs:
        format_of(path, FORMATS)
    check_outputs(problem, outputs)
    old, new = (
        [flag for text in given for flag in preset_or_flags(text)]
        for given in (before_flags, after_flags)
    )
    with loaded_patches(before_patch) as old_patches:
        before = Side(old_patches, old, None, before_compiler)
        after = Side(patches, new, after_target, compiler)
        if not (any(before) or any(after)):
            raise ix.InputError(
                "The sides are the same. Give --patch, --after-flags, --after-target or --compiler."
            )
        job = job_for(problem, target, flags)
        result = ix.diff(
            replace(job.workload, bad_rows=(), notes=()),
            job.target,
            job.flags,
            before=before,
            after=after,
            tolerance=tolerance / 100,
            profile=profile,
            full=full,
            timeout_s=timeout,
        )
    for path in outputs:
        result.save(path)
    print_result(result, as_json)
    job.finish(not {"regression": result.regressions, "change": result.changes}.get(fail_on or ""))
