"""The options on another tool's command line."""

from collections.abc import Mapping, Sequence

from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.fields import Size

_ANY_SIZE = Size(least=0)


class Arguments(dict[str, str]):
    """By long name. A switch has an empty value."""

    def __init__(self, words: Sequence[str], long_names: Mapping[str, str]) -> None:
        name = None
        for word in words:
            if word in ("|", ">", "2>", "2>&1", ";", "&&"):
                break
            if word.startswith("-") and not word[1:2].isdecimal():
                option, _, value = word.lstrip("-").partition("=")
                name = long_names.get(option, option)
                self[name] = value
            elif name is None or self[name]:
                raise InputError(f"Expected an option, not {shorten(word)}.")
            else:
                self[name] = word

    def size(self, name: str, default: int) -> int:
        return _ANY_SIZE.read(f"--{name}", self[name]) if name in self else default

    def is_nonzero(self, name: str) -> bool:
        try:
            return float(self.get(name, 0)) != 0
        except ValueError:
            raise InputError(f"--{name} must be a number, not {shorten(self[name])}.") from None
