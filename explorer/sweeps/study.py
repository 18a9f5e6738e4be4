"""What is being looked at, as one value that the page, the commands and the reports share."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, Self

from iree_explorer.files import MAX_BYTES, write_atomically
from iree_explorer.heuristics.flags import as_flags
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import Size
from iree_explorer.ir.op import Op
from iree_explorer.targets.known import find_target
from iree_explorer.workloads.lines import check_count, expand, size_range

FORMAT, FORMAT_VERSION = "iree-explorer study", 1
_LISTS = ("problems", "targets", "flags", "patches", "axes", "dtypes")


class Axis(NamedTuple):
    """Sizes that move together over some values: `m=1..512`, or `m=n=k=128..8192:128`."""

    sizes: tuple[str, ...]
    values: Sequence[int]

    @classmethod
    def parse(cls, text: str) -> "Axis":
        *sizes, values = "".join(text.lower().split()).split("=")
        if not (sizes and all(sizes) and values):
            raise InputError(f"An axis is written m=1..512 or m=n=k=64..512, not {shorten(text)}.")
        listed = size_range(sizes[0], values, Size(least=0))
        return cls(tuple(sizes), listed if isinstance(listed, range) else sorted(set(listed)))

    @property
    def name(self) -> str:
        return "=".join(self.sizes)


def swept(op: Op, axes: Sequence[Axis]) -> Iterator[Op]:
    """The op at each point that its other fields allow. It is an error if they allow none."""
    names = [size for axis in axes for size in axis.sizes]
    for name in names:
        if name not in op.sizes:
            raise unknown(f"size of {op.name}", name, op.sizes)
        if names.count(name) > 1:
            raise InputError(f"{name} is on the axes twice.")
    check_count(prod(len(axis.values) for axis in axes))
    refusal, found = None, False
    for point in product(*(axis.values for axis in axes)):
        try:
            other = _at(op, {size: x for axis, x in zip(axes, point) for size in axis.sizes})
        except InputError as error:
            refusal = refusal or error
        else:
            found = True
            yield other
    if refusal and not found:
        raise refusal


def _at(op: Op, sizes: Mapping[str, int]) -> Op:
    if "shape" in op.fields():
        return op.changed(shape=tuple((op.sizes | dict(sizes)).values()))
    return op.changed(**sizes)


@dataclass(frozen=True)
class Study:
    """Problems on targets. It holds only text, so opening one never runs code.

    `problems` are problem lines, which may have ranges. Each is taken at every one of `dtypes`,
    if there are any, and at every point of `axes`. `focus` is the problem that the page has open;
    if it is given, the axes sweep it alone. `patches` are names. One string stands for a list of
    one.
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
            several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
            self._set(name, tuple(_text(name, x) for x in (given if several else [given])))
        for name in ("focus", "title"):
            self._set(name, _text(name, getattr(self, name)))
        if not (self.problems and self.targets):
            raise InputError("A study needs at least one problem and one target.")
        if len(self.axes) > 2:
            raise InputError(f"A study has up to two axes, not {len(self.axes)}.")
        self._set("targets", tuple(dict.fromkeys(find_target(x).name for x in self.targets)))
        as_flags(self.flags)
        for axis in self.axes:
            Axis.parse(axis)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def changed(self, **values: Any) -> Self:
        return replace(self, **values)

    def bases(self) -> Iterator[Op]:
        """The problems that the axes are applied to, at each type."""
        for line in [self.focus] if self.focus and self.axes else self.problems:
            for op in expand(line):
                yield from [op.changed(dtype=dtype) for dtype in self.dtypes] or [op]

    def ops(self) -> Iterator[Op]:
        """Every problem of the study. They are the same for each target."""
        axes = [Axis.parse(axis) for axis in self.axes]
        for op in self.bases():
            yield from swept(op, axes) if axes else [op]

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
        return cls(values.pop("problems", ()), **values)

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
        path = Path(path).expanduser()
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
        return cls.from_json(path.read_bytes())

    def as_python(self) -> str:
        arguments = "".join(f"    {name}={value!r},\n" for name, value in self._given().items())
        return f"import iree_explorer as ix\n\nstudy = ix.Study(\n{arguments})\n"

    def as_command(self, output: str = "report.html") -> str:
        """The command that writes this study's report."""
        lines = [self.focus] if self.focus and self.axes else self.problems
        words = ["iree-explorer", "report", *lines]
        options = {"target": self.targets, "axis": self.axes, "dtype": self.dtypes}
        options |= {"patch": self.patches, "title": [self.title] if self.title else []}
        words += [f"--{name}={value}" for name, values in options.items() for value in values]
        words += [f"--flags={flag}" for flag in self.flags]
        return shlex.join([*words, "-o", output])


def _text(name: str, value: object) -> str:
    if isinstance(value, str) or (isinstance(value, Op) and name in ("problems", "focus")):
        return str(value)
    raise InputError(f"A study's {name} must be given as text, not {shorten(value)}.")
