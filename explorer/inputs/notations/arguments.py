"""The options on another tool's command line."""

from collections.abc import Mapping, Sequence

from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.fields import Size

_ANY_SIZE = Size(least=0)


def options(listing: str) -> Mapping[str, str]:
    """Each spelling's long name, from words such as `sizem,m` or `alpha`."""
    return {name: word.partition(",")[0] for word in listing.split() for name in word.split(",")}


class Arguments(dict[str, str]):
    """The values by long name. A switch has an empty one."""

    def __init__(self, tool: str, words: Sequence[str], known: Mapping[str, str]) -> None:
        name = None
        for word in words:
            if word in ("|", ">", "2>", "2>&1", ";", "&&"):
                break
            if word.startswith("-") and not word[1:2].isdecimal():
                option, _, value = word.lstrip("-").partition("=")
                if option not in known:
                    raise InputError(f"{tool} has no option {shorten(word)}.")
                name = known[option]
                self[name] = value
            elif name is None or self[name]:
                raise InputError(f"Expected an option, not {shorten(word)}.")
            else:
                self[name] = word

    def size(self, name: str, default: int) -> int:
        return _ANY_SIZE.read(f"--{name}", self[name]) if name in self else default

    def is_on(self, name: str) -> bool:
        return self.get(name, "0").lower() not in ("0", "false")

    def is_nonzero(self, name: str) -> bool:
        try:
            return float(self.get(name, 0)) != 0
        except ValueError:
            raise InputError(f"--{name} must be a number, not {shorten(self[name])}.") from None
