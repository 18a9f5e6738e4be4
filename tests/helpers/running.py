"""The command line, run in this process."""

from click.testing import CliRunner

from iree_explorer.cli import main


def cli(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
