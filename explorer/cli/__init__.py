"""The command line. Exit status: 0 done, 1 a check, compile or run failed, 2 bad input."""

import atexit
import gc
import io
import signal
import sys
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from threading import current_thread, main_thread
from typing import Any, NoReturn

import click

from iree_explorer.cli import commands
from iree_explorer.ir.errors import InputError, unknown

_ENDING_SIGNALS = [x for x in signal.Signals if x.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]

# Searches for cycles, while modules load and at the end, would take a sixth of a short command.
gc.set_threshold(100_000)
atexit.register(gc.freeze)


def _exit(number: int, _: object) -> NoReturn:
    """End by an exception, so that temporary files are removed on the way out."""
    signal.signal(number, lambda *_: None)  # a second one must not cut that short
    sys.exit(128 + number)


class _BadInput(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    """Each module of `commands` has a command of its own name, and loads only when it is run."""

    def list_commands(self, context: click.Context) -> list[str]:
        return [module.name for module in iter_modules(commands.__path__)]

    def get_command(self, context: click.Context, name: str) -> click.Command:
        if name not in (names := self.list_commands(context)):
            raise unknown("command", name, names)
        command: click.Command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        return command

    def invoke(self, context: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):  # a terminal may lack some letters
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        if current_thread() is main_thread():
            for number in _ENDING_SIGNALS:
                if signal.getsignal(number) is signal.SIG_DFL:  # nohup's choice stands
                    signal.signal(number, _exit)
                    context.call_on_close(partial(signal.signal, number, signal.SIG_DFL))
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise _BadInput(str(error)) from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="iree-explorer")
def main() -> None:
    """What IREE's AMD GPU code generation does with an op, and why.

    A PROBLEM is one line, such as "matmul m=512 n=8192 k=28672 dtype=f16 layout=nt". IREE's own
    --iree-... flags may follow it. Or paste a whole command after --, as in:

    iree-explorer explain -- iree-compile model.mlir --iree-rocm-target=gfx942
    """
