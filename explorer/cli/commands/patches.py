"""`iree-explorer patches`."""

from pathlib import Path

import click

from iree_explorer.cli.options import FILE
from iree_explorer.heuristics.knobs import KNOBS
from iree_explorer.heuristics.patch_file import new_patch_file
from iree_explorer.heuristics.patches import PATCHES
from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.heuristics.steps import HOOKS
from iree_explorer.present.markup.blocks import Facts
from iree_explorer.present.markup.text import to_text
from iree_explorer.support.result import Note


@click.command()
@click.option("--new", type=FILE, metavar="FILE.py", help="Start a patch file from a template.")
def patches(new: Path | None) -> None:
    """List what --patch takes: upstream's changes, knobs, and the steps that a file may wrap."""
    if new:
        new_patch_file(new)
        click.echo(f"Wrote {new}. Try it with: iree-explorer diff PROBLEM --patch {new}")
        return
    steps = [(x.name, f"Decides {x.decides}.") for x in HOOKS.values()]
    shipped = [(x.name, f"{x.commit}: {x.summary}") for x in PATCHES.values()]
    knobs = [(f"{x.name}={x.default}", x.summary) for x in KNOBS.values()]
    strategies = ", ".join(DEFAULT_POLICY.strategies)
    blocks = (
        Facts("Changes to iree-org/iree", "ported", shipped),
        Facts("Knobs, at IREE's values", "ported", knobs),
        Facts("Steps, for policy.wrapping(NAME, hook)", "ported", steps),
        Note("info", f"A FILE.py defines patch(policy). The strategies, in order: {strategies}."),
    )
    click.echo(to_text(blocks))
