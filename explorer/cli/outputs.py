"""Writing a result's files, where some formats may have nothing to hold."""

from collections.abc import Iterable
from pathlib import Path

import click

from iree_explorer.ir.errors import InputError
from iree_explorer.support.result import Result


def save_each(result: Result, outputs: Iterable[Path]) -> bool:
    """Whether all were written. One that can't be says why, and the others still are."""
    written = True
    for path in outputs:
        try:
            result.save(path)
        except InputError as error:
            click.echo(f"{path} was not written. {error}", err=True)
            written = False
    return written
