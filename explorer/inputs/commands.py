"""Flags as people give them: a preset's name, some flags, or a whole iree-compile command."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from iree_explorer.inputs.flags import (
    DEVICE,
    PRESETS,
    Flags,
    as_data,
    known_flags,
    name_of,
    value_of,
)
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.support.files import read_text

type GivenFlags = str | Iterable[str]

_PROGRAM = re.compile(r"(.*[/\\])?iree-compile(\.exe)?")
_ENDS_COMMAND = re.compile(r"[12&]?>.*|[|;<&].*")
# These say what to write or where to stop, which the explorer decides for itself.
_DRIVER = re.compile(
    r"o|h|help.*|version|compile-(to|from|mode)|output-format|emit-mlir-.*|split-input-file"
)
_AMD_DEVICE = re.compile(r"\b(hip|rocm|amdgpu)\b")
_ARCHITECTURES = frozendict(cdna3="gfx942", cdna4="gfx950")
_DEEPEST = 8  # files of flags that name each other


class Command(NamedTuple):
    """What a command line says. Its input, output, device and target are not among `flags`."""

    flags: Flags = ()
    target: str | None = None
    source: str | None = None  # the file that it compiles


def is_command(word: str) -> bool:
    return bool(_PROGRAM.fullmatch(word))


def words_of(text: str) -> list[str]:
    """Split as a shell does, but with nothing expanded."""
    text = re.sub(r"\\[ \t]*\r?\n|(?m:^[ \t]*#.*)", " ", text)
    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"The flags {shorten(text)} can't be read: {error}.") from None


def words_or_preset(text: str) -> list[str]:
    presets = {name.lower(): list(flags) for name, flags in PRESETS.items()}
    name = text.strip().lower()
    return presets[name] if name in presets else words_of(text)


def read_command(given: GivenFlags, *, from_file: bool = False) -> Command:
    """`from_file` is for text from a file or a link, whose flags are only data."""
    words = words_or_preset(given) if isinstance(given, str) else list(given)
    for word in words:
        if not (isinstance(word, str) and word.replace("\n", "").replace("\t", "").isprintable()):
            raise InputError(f"A flag is written --name or --name=value, not {shorten(word)}.")
    start = next((i + 1 for i, x in enumerate(words) if is_command(x) and x[0] != "-"), 0)
    own = takewhile(lambda word: not _ENDS_COMMAND.fullmatch(word), words[start:])
    command = _sorted(_joined(_expanded(own, from_file)), whole=start > 0)
    return command._replace(flags=as_data(command.flags)) if from_file else command


def flags_of(commands: Iterable[Command]) -> list[str]:
    """Several commands as one list of flags. A later target wins."""
    return [
        flag
        for command in commands
        for flag in (
            *command.flags,
            *[f"--iree-rocm-target={command.target}"] * bool(command.target),
        )
    ]


def _expanded(words: Iterable[str], from_file: bool, depth: int = 0) -> Iterator[str]:
    """@FILE stands for the flags in that file, as it does for IREE."""
    for word in words:
        if not word.startswith("@"):
            yield " ".join(word.split()) if "\n" in word else word
        elif from_file:
            raise InputError(f"Flags in a file or a link can't name another file: {shorten(word)}.")
        elif depth == _DEEPEST:
            raise InputError(f"{word[1:]} includes itself.")
        else:
            yield from _expanded(words_of(read_text(Path(word[1:]))), False, depth + 1)


def _joined(words: Iterator[str]) -> Iterator[str]:
    """`-name value` becomes `--name=value`."""
    for word in words:
        if word == "-" or not word.startswith("-"):
            yield word
        elif "=" not in word and known_flags().get(name_of(word)):
            yield f"--{name_of(word)}={next(words, '')}"
        elif word != "--":
            yield f"--{word.lstrip('-')}"


def _sorted(words: Iterable[str], whole: bool) -> Command:
    flags, devices, target, source = [], [], None, None
    for word in words:
        name = name_of(word)
        if not word.startswith("--"):
            if source or not whole:
                raise InputError(f"A flag is written --name or --name=value, not {shorten(word)}.")
            source = word
        elif name == "iree-rocm-target":
            chip = value_of(word).lower().partition(":")[0]
            target = _ARCHITECTURES.get(chip, chip)
        elif name in (DEVICE, "iree-hal-target-backends"):
            devices.append(word)
        elif not _DRIVER.fullmatch(name):
            flags.append(word)
    if devices and not any(_AMD_DEVICE.search(value_of(word)) for word in devices):
        raise InputError(
            f"{shorten(devices[0], 80)} is no AMD GPU. The explorer covers only those."
        )
    # A model that is spread over several devices names them, and so needs them as they are.
    named = [word for word in devices if name_of(word) == DEVICE]
    spread = len(named) > 1 or any("=" in value_of(word) for word in named)
    return Command((*flags, *named) if spread else tuple(flags), target, source)
