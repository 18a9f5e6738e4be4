"""`iree-explorer patches`."""

import click

from iree_explorer.heuristics.knobs import KNOBS
from iree_explorer.heuristics.patches import PATCHES
from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.present.markup.blocks import Facts
from iree_explorer.present.markup.text import to_text
from iree_explorer.support.result import Note


@click.command()
def patches() -> None:
    """List what --patch takes: upstream changes, and the heuristics' numbers."""
    shipped = [(x.name, f"{x.commit}: {x.summary}") for x in PATCHES.values()]
    knobs = [(f"{x.name}={x.default}", x.summary) for x in KNOBS.values()]
    strategies = ", ".join(DEFAULT_POLICY.strategies)
    blocks = (
        Facts("Changes to iree-org/iree", "ported", shipped),
        Facts("Numbers, at IREE's values", "ported", knobs),
        Note("info", f"A FILE.py defines patch(policy). The strategies, in order: {strategies}."),
    )
    click.echo(to_text(blocks))
