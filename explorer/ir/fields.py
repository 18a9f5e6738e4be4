"""The kinds of field that an op has. Each checks, reads and writes its own values."""

import operator
import re
from dataclasses import dataclass
from typing import Any

from iree_explorer.ir import dtypes
from iree_explorer.ir.errors import InputError, shorten, unknown

MAX_SIZE = 2**31 - 1


class Kind:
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
        if spelled not in self.options:
            raise unknown(name, value, self.options)
        return spelled


SIZE = Size()
