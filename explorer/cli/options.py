"""The options that commands share."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.calls import GivenCall, is_runner
from iree_explorer.inputs.commands import flags_of, is_command, read_command, words_of
from iree_explorer.inputs.flags import known_flags, name_of
from iree_explorer.ir.errors import unknown
from iree_explorer.predict.setup import DEFAULT_TARGET, Settings
from iree_explorer.support.files import writing_to
lazy from iree_explorer.heuristics.patch_file import blame, load_patch
lazy from iree_explorer.present.files.saving import check_ending

type Callback = Callable[..., None]

PASS_THROUGH = {"ignore_unknown_options": True}
FILE = click.Path(dir_okay=False, path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
timeout_option = click.option(
    "--timeout", default=120.0, show_default=True, help="Seconds that a compile or a run may take."
)


def output_option(kind: type, endings: str) -> Callable[[Callback], Callback]:
    """Gives `outputs`, whose endings suit a result of that kind."""

    def checked(
        context: click.Context, _: click.Parameter, paths: Sequence[Path]
    ) -> Sequence[Path]:
        for path in paths:
            check_ending(kind, path)
        context.with_resource(writing_to(paths))
        return paths

    text = f"{endings} May be repeated."
    return click.option(
        "-o", "--output", "outputs", multiple=True, type=FILE, callback=checked, help=text
    )


def problem_command(function: Callback) -> click.Command:
    """A command that takes a problem and a setup. It gets them as `given`."""

    @click.argument("words", nargs=-1, metavar="PROBLEM [--iree-FLAG]... [-- iree-compile ...]")
    @click.option(
        "--target",
        "targets",
        multiple=True,
        help=f"{', '.join(ix.TARGETS)}.  [default: {DEFAULT_TARGET}]",
    )
    @click.option(
        "--gpu", help="The GPU that runs the code, if the target is only an architecture."
    )
    @click.option(
        "--flags",
        multiple=True,
        help=f"IREE's flags, a whole command, or one of: {', '.join(ix.PRESETS)}.",
    )
    @click.option(
        "--patch",
        "patches",
        multiple=True,
        metavar="NAME|KNOB=N|FILE.py",
        help="Change the heuristics; see `iree-explorer patches`. May be repeated.",
    )
    @click.option("--profile", metavar="FILE", help="Estimate with what `calibrate` saved.")
    @click.option("--function", "called", help="The function of a model to call.")
    @click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="4x128xi64",
        help="One for each of its arguments, as iree-benchmark-module takes them.",
    )
    @functools.wraps(function)
    def command(
        words: Sequence[str],
        targets: Sequence[str],
        gpu: str | None,
        flags: Sequence[str],
        patches: Sequence[str],
        profile: str | None,
        called: str | None,
        inputs: Sequence[str],
        **options: Any,
    ) -> None:
        words, runner = _without_runner(words)
        pasted = GivenCall.of(None, runner)
        call = GivenCall.of(called or pasted.function, inputs or pasted.inputs)
        problem, given = _split(words, flags)
        listed = [name for text in targets for name in text.replace(",", " ").split()]
        with loaded_patches(patches) as loaded:
            settings = Settings(gpu=gpu, patches=loaded or None, profile=profile)
            function(given=Given(problem, listed, given, settings, call), **options)

    return click.command(context_settings=PASS_THROUGH)(command)


def _without_runner(words: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """Take out a pasted iree-benchmark-module command, be it one quoted word or several."""
    for start, word in enumerate(words):
        if is_runner(word):
            end = next((i for i in range(start, len(words)) if is_command(words[i])), len(words))
            return [*words[:start], *words[end:]], list(words[start:end])
        if any(map(is_runner, word.split()[:2])):
            return [*words[:start], *words[start + 1 :]], words_of(word)
    return words, []


def _split(words: Sequence[str], texts: Sequence[str]) -> tuple[list[str], list[str] | None]:
    """The problem's words, and the flags. A pasted command's input stands in for a problem."""
    start = next((i for i, word in enumerate(words) if is_command(word)), len(words))
    problem, loose = [], []
    own = iter(words[:start])
    for word in own:
        if word.startswith(("--iree-", "--mlir-", "@")):
            takes_value = "=" not in word and known_flags().get(name_of(word))
            loose += [word, next(own, "")] if takes_value else [word]
        elif word.startswith("-") and word != "-":
            known = [o for p in click.get_current_context().command.params for o in p.opts]
            raise unknown("option", word, (name for name in known if name.startswith("--")))
        else:
            problem.append(word)
    commands = [read_command(x) for x in (*texts, words[start:], loose) if x or x in texts]
    sources = [x.source for x in commands if x.source]
    if all("=" in word and " " not in word for word in problem):  # none, or only kernel=4
        problem = [*sources[-1:], *problem]
    return problem, flags_of(commands) if commands else None


@contextmanager
def loaded_patches(texts: Sequence[str]) -> Iterator[list[Patch]]:
    """Only here does a path become a patch, since that runs the file. Its errors are bad input."""
    files = {text: Path(text) for text in texts if text.lower().endswith(".py")}
    try:
        yield [load_patch(files[text]) if text in files else text for text in texts]
    except Exception as error:
        for path in files.values():
            if blamed := blame(error, path):
                raise blamed from None
        raise
