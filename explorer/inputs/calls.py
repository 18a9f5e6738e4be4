"""Which function to call and with what, from the options of IREE's tools that run a module."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

lazy import numpy as np

from iree_explorer.inputs.commands import words_of
from iree_explorer.ir.errors import InputError
from iree_explorer.support.files import read_text
lazy from iree_explorer.ir.program import Program
lazy from iree_explorer.ir.signature import OPEN, read_input

_RUNNER = re.compile(r"(\S*[/\\])?iree-(benchmark|run)-module(\.exe)?")
_OPTION = re.compile(r"--?(function|input|flagfile)(?:=(.*))?", re.DOTALL)


class GivenCall(NamedTuple):
    function: str | None = None
    inputs: tuple[str, ...] = ()

    @classmethod
    def of(cls, function: str | None, inputs: str | Iterable[str] = ()) -> GivenCall:
        """`inputs` are values of --input, or a whole command; `function` wins over that one's."""
        words = words_of(inputs) if isinstance(inputs, str) else list(map(str, inputs))
        if any(is_runner(word) or _OPTION.fullmatch(word) for word in words):
            options = list(_options(words))
            function = function or dict(options).get("function")
            words = [value for name, value in options if name == "input"]
        return cls(function, tuple(map(_input, words)))

    def applied(self, program: Program) -> Program:
        """What isn't given here stays as the program has it."""
        if not any(self):
            return program
        other = program.called(self.function or program.function, self.inputs or program.inputs)
        return other.with_sizes({x: n for x, n in program.sizes.items() if x in other.size_names})

    @property
    def words(self) -> list[str]:
        """For a problem line."""
        values = {"function": self.function, "inputs": ",".join(self.inputs)}
        return [f"{name}={value}" for name, value in values.items() if value]


def is_runner(word: str) -> bool:
    return bool(_RUNNER.fullmatch(word))


def _options(words: Iterable[str], nested: bool = False) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for found in filter(None, map(_OPTION.fullmatch, remaining)):
        value = next(remaining, "") if found[2] is None else found[2]
        if found[1] != "flagfile":
            yield found[1], value.strip("\"'")
        elif nested:
            raise InputError(f"A flag file names another, {value}. Give that one's flags yourself.")
        else:
            yield from _options(map(str.strip, read_text(Path(value)).splitlines()), nested=True)


def _input(text: str) -> str:
    """A .npy file gives its shape. One that isn't here leaves the input open."""
    if not text.startswith(("@", "+", "*")) or not text.endswith(".npy"):
        return read_input(text)
    if text[0] == "*":
        raise InputError(f"{text} stands for several inputs. Give each one's shape.")
    if text[0] == "+" or not (path := Path(text[1:]).expanduser()).is_file():
        return OPEN
    try:
        array = np.load(path, mmap_mode="r")
    except OSError, ValueError, EOFError:
        raise InputError(f"{path} is not a .npy file of numbers.") from None
    dtype = {"b": "i1", "f": f"f{8 * array.itemsize}"}.get(array.dtype.kind)
    return "".join(f"{size}x" for size in array.shape) + (dtype or f"i{8 * array.itemsize}")
