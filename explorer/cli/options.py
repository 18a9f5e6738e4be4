"""What the commands share: their options, and how they show a result."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import iree_explorer as ix
from iree_explorer.heuristics.policy import Patch
from iree_explorer.ir.errors import unknown

Command = Callable[..., None]

PASS_THROUGH = {"ignore_unknown_options": True}
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
profile_option = click.option(
    "--profile", metavar="FILE", help="Estimate with what `calibrate` saved."
)
timeout_option = click.option(
    "--timeout", default=120.0, show_default=True, help="Seconds that a compile or a run may take."
)


def output_option(kinds: str) -> Callable[[Command], Command]:
    paths = click.Path(dir_okay=False, path_type=Path)
    text = f"{kinds} May be repeated."
    return click.option("-o", "--output", "outputs", multiple=True, type=paths, help=text)


def problem_command(function: Command) -> click.Command:
    """A command that gets `problem`, `target` and `flags`."""

    @click.argument("words", nargs=-1, metavar="PROBLEM [--iree-FLAG]...")
    @click.option("--target", default="mi300x", show_default=True, help=", ".join(ix.TARGETS))
    @click.option(
        "--flags", multiple=True, help=f"IREE's flags, or one of: {', '.join(ix.PRESETS)}."
    )
    @functools.wraps(function)
    def command(words: Sequence[str], flags: Sequence[str], **options: Any) -> None:
        given = [flag for text in flags for flag in preset_or_flags(text)]
        for word in words:
            if word.startswith(("--iree-", "--mlir-")):
                given.append(word)
            elif word.startswith("-") and word != "-":
                known = [o for p in click.get_current_context().command.params for o in p.opts]
                raise unknown("option", word, (name for name in known if name.startswith("--")))
        problem = " ".join(word for word in words if word == "-" or not word.startswith("-"))
        function(problem=problem, flags=given, **options)

    return click.command(context_settings=PASS_THROUGH)(command)


def preset_or_flags(text: str) -> Sequence[str]:
    presets = {name.lower(): flags for name, flags in ix.PRESETS.items()}
    return presets[text.lower()] if text.lower() in presets else text.split()


def patch_option(function: Command) -> Command:
    """Gives `patches`. Only here does a path become a patch, since that runs the file."""

    @click.option(
        "--patch",
        "patches",
        multiple=True,
        metavar="NAME|KNOB=N|FILE.py",
        help="Change the heuristics; see `iree-explorer patches`. May be repeated.",
    )
    @functools.wraps(function)
    def command(patches: Sequence[str], **options: Any) -> None:
        with loaded_patches(patches) as loaded:
            function(patches=loaded, **options)

    return command


@contextmanager
def loaded_patches(texts: Sequence[str]) -> Iterator[list[Patch]]:
    """An error in a patch's file is bad input, whenever the file's code comes to run."""
    files = {text: Path(text) for text in texts if text.lower().endswith(".py")}
    if not files:
        yield list(texts)
        return
    from iree_explorer.heuristics.patch_file import blame, load_patch

    try:
        yield [load_patch(files[text]) if text in files else text for text in texts]
    except Exception as error:
        for path in files.values():
            if blamed := blame(error, path):
                raise blamed from None
        raise


def print_result(result: Any, as_json: bool) -> None:
    if as_json:
        import json

        result = json.dumps(result.to_dict(), indent=2)
    click.echo(result)


def show(result: Any, as_json: bool, ok: bool = True) -> None:
    print_result(result, as_json)
    sys.exit(0 if ok else 1)
