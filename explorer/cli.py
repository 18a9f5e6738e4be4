"""The command line. Exit status: 0 done, 1 a check, compile or run failed, 2 bad input."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

import iree_explorer as ix
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.workloads.lines import expand
from iree_explorer.workloads.problem_file import read_problems

T = TypeVar("T")
Command = Callable[..., None]

_PASS_THROUGH = {"ignore_unknown_options": True}
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_timeout = click.option(
    "--timeout", default=120.0, show_default=True, help="Seconds that a compile or a run may take."
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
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
    --iree-... flags may follow it.
    """


def _problem_command(function: Command) -> click.Command:
    """A command that gets `problem`, `target` and `flags`."""

    @click.argument("words", nargs=-1, metavar="PROBLEM [--iree-FLAG]...")
    @click.option("--target", default="mi300x", show_default=True, help=", ".join(ix.TARGETS))
    @click.option(
        "--flags", multiple=True, help=f"IREE's flags, or one of: {', '.join(ix.PRESETS)}."
    )
    @functools.wraps(function)
    def command(words: Sequence[str], flags: Sequence[str], **options: Any) -> None:
        given = [flag for text in flags for flag in _preset_or_flags(text)]
        for word in words:
            if word.startswith(("--iree-", "--mlir-")):
                given.append(word)
            elif word.startswith("-"):
                known = [o for p in click.get_current_context().command.params for o in p.opts]
                raise unknown("option", word, (name for name in known if name.startswith("--")))
        problem = " ".join(word for word in words if not word.startswith("-"))
        function(problem=problem, flags=given, **options)

    return main.command(context_settings=_PASS_THROUGH)(command)


def _preset_or_flags(text: str) -> Sequence[str]:
    presets = {name.lower(): flags for name, flags in ix.PRESETS.items()}
    return presets[text.lower()] if text.lower() in presets else text.split()


def _problems(text: str) -> list[ix.Op]:
    if os.path.exists(text) or (Path(text).suffix and "=" not in text):
        return read_problems(Path(text))
    return list(expand(text))


def _progress(items: Iterable[T], total: int) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, delay=1, leave=False, unit=" problems")


def _show(result: Any, as_json: bool, ok: bool = True) -> None:
    if as_json:
        import json

        result = json.dumps(result.to_dict(), indent=2)
    click.echo(result)
    sys.exit(0 if ok else 1)


@_problem_command
@click.option("--tile", help='Estimate this tile: "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2".')
@_as_json
def explain(problem: str, target: str, flags: list[str], tile: str | None, as_json: bool) -> None:
    """IREE's choice for a problem, and why. Compiles nothing."""
    _show(ix.predict(problem, target, flags, tile=tile), as_json)


@_problem_command
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .json, .html, .png, .svg or .pdf file. May be repeated.",
)
def sweep(problem: str, target: str, flags: list[str], outputs: Sequence[Path]) -> None:
    """Predict a problem with ranges (m=1..512), or a file of problem lines."""
    from iree_explorer.report.export import format_of

    for path in outputs:
        format_of(path)
        if os.path.exists(problem) and path.exists() and path.samefile(problem):
            raise InputError(f"{path} is the input; choose another name for the output.")
    ops = _problems(problem)
    table = ix.sweep(_progress(ops, len(ops)), target, flags)
    for path in outputs:
        ix.save(table, path)
    click.echo(table)


@_problem_command
@click.option("--full", is_flag=True, help="Build the kernels, to compare grids and resources.")
@click.option("--random", "count", type=click.IntRange(1, 10**6), help="Draw this many problems.")
@click.option("--seed", type=int, help="For --random.  [default: fresh]")
@_timeout
@_as_json
def verify(
    problem: str,
    target: str,
    flags: list[str],
    full: bool,
    count: int | None,
    seed: int | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Compare the port with the installed compiler, on a problem, ranges or a file.

    With --random, PROBLEM lists the ops to draw from (default: all).
    """
    from iree_explorer.survey import Survey, random_problems, verify_each

    if count:
        seed = int.from_bytes(os.urandom(3)) if seed is None else seed
        ops = random_problems(problem.split(), count, seed, target)
    else:
        ops = _problems(problem)
    checks = _progress(verify_each(ops, target, flags, full, timeout), len(ops))
    result = next(iter(checks)) if len(ops) == 1 and not count else Survey.of(checks, seed)
    _show(result, as_json, result.ok)


@_problem_command
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The .vmfb.")
@_timeout
@_as_json
def compile(
    problem: str, target: str, flags: list[str], output: Path | None, timeout: float, as_json: bool
) -> None:
    """Compile for the target, and show the real config, grid, registers and LDS."""
    from iree_explorer.files import write_atomically

    result = ix.compile(problem, target, flags, timeout_s=timeout)
    if output and result.ok:
        write_atomically(output, result.binary)
    _show(result, as_json, result.ok)


@_problem_command
@_timeout
@_as_json
def run(problem: str, target: str, flags: list[str], timeout: float, as_json: bool) -> None:
    """Check and time a problem on the best device present: HIP, else CUDA, else the CPU."""
    result = ix.run(problem, target, flags, timeout_s=timeout)
    _show(result, as_json, result.ok)


@main.command()
@click.argument("words", nargs=-1, metavar="PROBLEM")
def mlir(words: Sequence[str]) -> None:
    """Print the MLIR that is compiled for a problem."""
    click.echo(ix.to_mlir(" ".join(words)), nl=False)


@main.command(context_settings=_PASS_THROUGH)
@click.option(
    "--folder",
    default=".",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where your copy of the notebook is kept.  [default: here]",
)
@click.argument("arguments", nargs=-1, metavar="[JUPYTERLAB OPTION]...")
def lab(folder: Path, arguments: Sequence[str]) -> None:
    """Open the explorer in JupyterLab. An existing notebook is never overwritten."""
    from iree_explorer.lab import lab_command, place_notebook

    command = lab_command(place_notebook(folder), arguments)
    os.execv(command[0], command)
