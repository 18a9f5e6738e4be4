"""What is being looked at, as one value that the page, the commands and the reports share."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from iree_explorer.heuristics.flags import PORTED, as_flags
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.shape_list import parse_line
from iree_explorer.inputs.sources import as_workload
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.op import Op
from iree_explorer.model.profile import GivenProfile
from iree_explorer.studies.axes import parse_axes, swept, typed
from iree_explorer.support.files import read_text, write_atomically
from iree_explorer.targets.known import find_target

if TYPE_CHECKING:
    from iree_explorer.studies.results import Results

FORMAT, FORMAT_VERSION = "iree-explorer study", 1
_LISTS = ("problems", "targets", "flags", "patches", "axes", "dtypes")


@dataclass(frozen=True)
class Study:
    """Problems on targets. It holds only text, so opening one never runs code.

    `problems` are problem lines, which may have ranges, a tag and a count. Each is taken at every
    one of `dtypes`, if there are any, and at every point of `axes`. `focus` is the problem that the
    page has open; if it is given, the axes sweep it alone. `patches` are names. One string stands
    for a list of one.
    """

    problems: Sequence[str]
    targets: Sequence[str] = ("mi300x",)
    flags: Sequence[str] = ()
    patches: Sequence[str] = ()
    axes: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    focus: str = ""
    title: str = ""

    def __post_init__(self) -> None:
        for name in _LISTS:
            given = getattr(self, name)
            if name == "flags" and isinstance(given, str):
                given = given.split()
            several = isinstance(given, Iterable) and not isinstance(given, str | Mapping | Entry)
            self._set(name, tuple(_text(name, x) for x in (given if several else [given])))
        for name in ("focus", "title"):
            self._set(name, _text(name, getattr(self, name)))
        if not (self.problems and self.targets):
            raise InputError("A study needs at least one problem and one target.")
        self._set("targets", tuple(dict.fromkeys(find_target(x).name for x in self.targets)))
        as_flags(self.flags)
        parse_axes(self.axes)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def changed(self, **values: Any) -> Self:
        return replace(self, **values)

    @property
    def lines(self) -> Sequence[str]:
        """The problems that count: under axes, the focus stands in for them all."""
        return [self.focus] if self.focus and self.axes else self.problems

    def entries(self) -> list[Entry]:
        """Those with their tags and counts, before types and axes are applied."""
        return list(as_workload(x for line in self.lines for x in parse_line(line).entries))

    def ops(self) -> Iterator[Op]:
        """Every problem of the study. They are the same for each target."""
        axes = parse_axes(self.axes)
        for entry in self.entries():
            for op in typed(entry.op, self.dtypes):
                yield from swept(op, axes) if axes else [op]

    def results(self, profile: GivenProfile = None) -> Results:
        """Its predictions, which print as the findings. `tables` has their rows."""
        from iree_explorer.studies.results import results_of

        return results_of(self, profile=profile)

    def _given(self) -> dict[str, Any]:
        pairs = ((x.name, getattr(self, x.name)) for x in fields(self))
        return {name: list(value) if name in _LISTS else value for name, value in pairs if value}

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "format_version": FORMAT_VERSION, **self._given()}

    @classmethod
    def from_dict(cls, data: object) -> Self:
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InputError(f'This is not a study: it lacks "format": "{FORMAT}".')
        if (version := data.get("format_version")) != FORMAT_VERSION:
            raise InputError(
                f"This study has format version {shorten(version)}, and this iree-explorer reads"
                f" version {FORMAT_VERSION}."
            )
        values = {k: v for k, v in data.items() if k not in ("format", "format_version")}
        known = [field.name for field in fields(cls)]
        for name in values:
            if name not in known:
                raise unknown("study field", name, known)
        study = cls(values.pop("problems", ()), **values)
        for flag in study.flags:  # some others make the compiler write files, or run programs
            if flag.lstrip("-").partition("=")[0] not in PORTED:
                raise InputError(f"A saved study may have only ported flags, not {shorten(flag)}.")
        return study

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"This study is not valid JSON: {error}.") from None
        return cls.from_dict(data)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.to_json().encode())

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_json(read_text(Path(path).expanduser()))

    def as_python(self) -> str:
        arguments = "".join(f"    {name}={value!r},\n" for name, value in self._given().items())
        return f"import iree_explorer as ix\n\nstudy = ix.Study(\n{arguments})\n"

    def as_command(self, output: str = "report.html") -> str:
        """The command that writes this study's report."""
        words = ["iree-explorer", "report", *self.lines]
        options = {"target": self.targets, "axis": self.axes, "dtype": self.dtypes}
        options |= {"patch": self.patches, "title": [self.title] if self.title else []}
        words += [f"--{name}={value}" for name, values in options.items() for value in values]
        words += [f"--flags={flag}" for flag in self.flags]
        return shlex.join([*words, "-o", output])


def _text(name: str, value: object) -> str:
    if isinstance(value, str) or (isinstance(value, Op | Entry) and name in ("problems", "focus")):
        return str(value)
    raise InputError(f"A study's {name} must be given as text, not {shorten(value)}.")
