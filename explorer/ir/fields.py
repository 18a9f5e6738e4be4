"""The kinds of field that an op has. Each checks, reads and writes its own values."""

import operator
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from iree_explorer.ir import dtypes
from iree_explorer.ir.errors import InputError, shorten, unknown

MAX_SIZE = 2**31 - 1
MAX_RANK = 6
ASSUMED_SIZE = 1024  # at run time, of a dynamic size that the input leaves open
OWN_F8 = frozendict(f8="f8E4M3", bf8="f8E5M2")  # each stands for the target's type of that layout


class Kind:
    """A kind of field: how its text is read and written, and which values it may have."""

    def check(self, name: str, value: Any) -> Any:
        """The value in its stored form, or an InputError that names the field."""
        raise NotImplementedError

    def read(self, name: str, text: str) -> Any:
        return text

    def write(self, value: Any) -> str:
        return str(value)


@dataclass(frozen=True)
class Size(Kind):
    least: int = 1

    def check(self, name: str, value: Any) -> int:
        if type(value) is int and self.least <= value <= MAX_SIZE:
            return value
        if isinstance(value, bool) or not hasattr(value, "__index__"):
            raise InputError(f"{name} must be a whole number, not {shorten(value)}.")
        size = operator.index(value)
        if not self.least <= size <= MAX_SIZE:
            raise InputError(f"{name} must be from {self.least} to {MAX_SIZE:,}, not {size}.")
        return size

    def read(self, name: str, text: str) -> int:
        if not re.fullmatch(r"-?[0-9]{1,30}", text):
            raise InputError(f"{name} must be a whole number, not {shorten(text)}.")
        return self.check(name, int(text))


@dataclass(frozen=True)
class Choice(Kind):
    options: tuple[str, ...]

    def check(self, name: str, value: Any) -> str:
        if value in self.options:
            return str(value)
        spelled = dtypes.canonical(str(value))
        if spelled not in self.options and not (
            spelled in OWN_F8 and set(dtypes.OCP_F8) <= set(self.options)
        ):
            raise unknown(name, value, self.options)
        return spelled


SIZE = Size()


@dataclass(frozen=True)
class Numbers(Kind):
    """A shape, or a list of axes."""

    separator: str
    element: Size

    def check(self, name: str, value: Any) -> tuple[int, ...]:
        if isinstance(value, str):
            return self.read(name, value)
        values = tuple(value) if hasattr(value, "__iter__") else (value,)
        if not 1 <= len(values) <= MAX_RANK:
            raise InputError(f"{name} takes 1 to {MAX_RANK} numbers, not {len(values)}.")
        return tuple([self.element.check(name, number) for number in values])

    def read(self, name: str, text: str) -> tuple[int, ...]:
        parts = text.lower().split(self.separator)
        return self.check(name, [self.element.read(name, part) for part in parts])

    def write(self, value: Any) -> str:
        return self.separator.join(map(str, value))


class Axes(Numbers):
    """Counted from 0; negative ones from the end."""

    def read(self, name: str, text: str) -> tuple[int, ...]:
        return super().read(name, "-1" if text.lower() == "last" else text)


class Switch(Kind):
    options = ("false", "true")

    def check(self, name: str, value: Any) -> bool:
        if isinstance(value, bool):
            return value
        if str(value).lower() not in self.options:
            raise unknown(name, value, self.options)
        return str(value).lower() == "true"

    def write(self, value: Any) -> str:
        return str(value).lower()


class Dynamic(NamedTuple):
    """A size that the compiler isn't told, except that it is a multiple of `multiple`."""

    size: str
    multiple: int = 1

    def __str__(self) -> str:
        return self.size if self.multiple == 1 else f"{self.size}/{self.multiple}"


@dataclass(frozen=True)
class DynamicSize(Kind):
    sizes: tuple[str, ...]

    def check(self, name: str, value: Any) -> Dynamic:
        size, slash, multiple = str(value).lower().partition("/")
        if size not in self.sizes:
            raise unknown("dynamic size", size, self.sizes)
        return Dynamic(size, SIZE.read("The multiple of a dynamic size", multiple) if slash else 1)


SHAPE = Numbers("x", SIZE)
AXES = Axes(",", Size(least=-MAX_RANK))
