"""`iree-explorer mlir`."""

from collections.abc import Sequence

import click

import iree_explorer as ix


@click.command()
@click.argument("words", nargs=-1, metavar="PROBLEM")
def mlir(words: Sequence[str]) -> None:
    """Print the MLIR that is compiled for a problem."""
    click.echo(ix.to_mlir(" ".join(words)), nl=False)
