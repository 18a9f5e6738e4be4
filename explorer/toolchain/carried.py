"""Compiler flags that bring their own file, such as a tuning spec that was made in memory."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from iree_explorer.inputs.flags import Flags


class CarriedFile(str):
    """The flag `OPTION=NAME`, with the text of that file, which is written when it is needed.

    The name holds a hash of the text, so equal flags have equal files and caches can key on them.
    """

    option: str
    name: str
    text: str

    def __new__(cls, option: str, text: str) -> Self:
        name = f"spec-{hashlib.sha256(text.encode()).hexdigest()[:16]}.mlir"
        flag = super().__new__(cls, f"{option}={name}")
        flag.option, flag.name, flag.text = option, name, text
        return flag

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return CarriedFile, (self.option, self.text)


def written_to(folder: Path, flags: Sequence[str]) -> Flags:
    """Write the carried files into `folder`, and give flags that name them there."""

    def placed(flag: CarriedFile) -> str:
        (folder / flag.name).write_text(flag.text)
        return f"{flag.option}={folder / flag.name}"

    return tuple(placed(x) if isinstance(x, CarriedFile) else x for x in flags)


def as_shell(flags: Sequence[str]) -> str:
    """Shell commands that write the carried files into the current folder."""
    carried = (x for x in flags if isinstance(x, CarriedFile))
    return "".join(f"cat > {x.name} <<'SPEC'\n{x.text}SPEC\n" for x in carried)
