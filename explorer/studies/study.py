"""What is being looked at, as one value that the page, the commands and the reports share."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self, Unpack

from iree_explorer.inputs.commands import GivenFlags, read_command, words_or_preset
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.shape_list import parse_line
from iree_explorer.inputs.sources import as_workload
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem, Program
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.setup import GivenTargets, Settings, Setup
from iree_explorer.predict.table import Table
from iree_explorer.studies.axes import parse_axes
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.results import Results
from iree_explorer.support.files import ending_of, read_text, write_atomically
lazy from iree_explorer.compare.refinement import Refinement
lazy from iree_explorer.runtime.measurement import Measurement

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
    targets: Sequence[str] = ()  # if none, a pasted command's, or else mi300x
    flags: Sequence[str] = ()
    patches: Sequence[str] = ()
    axes: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    focus: str = ""
    title: str = ""
    gpu: str = ""  # that runs the code for a bare architecture

    def __post_init__(self) -> None:
        for name in _LISTS:
            given = getattr(self, name)
            if name == "problems" and isinstance(given, str):
                given = [line for line in given.splitlines() if line.strip()]
            if name == "flags" and isinstance(given, str):
                given = words_or_preset(given)
            several = isinstance(given, Iterable) and not isinstance(given, str | Mapping | Entry)
            self._set(name, tuple(_text(name, x) for x in (given if several else [given])))
        for name in ("focus", "title", "gpu"):
            self._set(name, _text(name, getattr(self, name)))
        if not self.problems:
            raise InputError("A study needs at least one problem.")
        command = read_command(self.flags)
        self._set("flags", command.flags)
        setups = Setup.on_each(self.targets or command.target, gpu=self.gpu or None)
        self._set("targets", tuple(setup.target.name for setup in setups))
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

    def plan(
        self,
        targets: GivenTargets = None,
        flags: GivenFlags | None = None,
        **settings: Unpack[Settings],
    ) -> Plan:
        """With its text read. What is given here takes the place of the study's own."""
        if settings.get("patches") is None:
            settings["patches"] = self.patches
        if not (targets or settings.get("gpu")):
            settings["gpu"] = self.gpu or None
        flags = self.flags if flags is None else flags
        targets = targets or read_command(flags).target or self.targets
        setups = Setup.on_each(targets, flags, **settings)
        return Plan(tuple(self.entries()), tuple(setups), tuple(self.axes), tuple(self.dtypes))

    def ops(self) -> list[Problem]:
        """Every problem of the study. They are the same for each target."""
        return self.plan().ops()

    @classmethod
    def of(cls, plan: Plan, title: str = "") -> Self | None:
        """None for imported kernels, which no problem line names."""
        if any(isinstance(entry.op, Program) for entry in plan.entries):
            return None
        first, targets = plan.setups[0], [setup.target.name for setup in plan.setups]
        gpu = next((setup.gpu_name for setup in plan.setups if setup.gpu_name), "")
        lines, names = list(map(str, plan.entries)), [patch.name for patch in first.patches]
        return cls(lines, targets, first.flags, names, plan.axes, plan.dtypes, "", title, gpu)

    def results(self, profile: GivenProfile = None) -> Results:
        """Its predictions, which print as the findings. `tables` has their rows."""
        return Results.of(self.plan(profile=profile), self.title)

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
        flags = values.pop("flags", ())
        if not isinstance(flags, str | list | tuple):
            raise InputError(f"A study's flags must be given as text, not {shorten(flags)}.")
        return cls(
            values.pop("problems", ()), flags=read_command(flags, from_file=True).flags, **values
        )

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
        ending_of(Path(path), ["json"])
        write_atomically(Path(path), self.to_json().encode())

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
        options |= {"patch": self.patches, "title": [self.title] * bool(self.title)}
        options["gpu"] = [self.gpu] * bool(self.gpu)
        words += [f"--{name}={value}" for name, values in options.items() for value in values]
        words += [f"--flags={shlex.join(self.flags)}"] * bool(self.flags)
        return shlex.join([*words, "-o", output])


def _text(name: str, value: object) -> str:
    if isinstance(value, str) or (isinstance(value, Op | Entry) and name in ("problems", "focus")):
        return str(value)
    raise InputError(f"A study's {name} must be given as text, not {shorten(value)}.")


type Subject = Study | Table | Results


def results_of(
    subject: Subject,
    timings: Iterable[Measurement] = (),
    refinements: Iterable[Refinement] = (),
    profile: GivenProfile = None,
) -> Results:
    """Whatever can be plotted or reported, with what was compiled and measured laid over it."""
    if isinstance(subject, Study):
        subject = subject.results(profile)
    elif profile is not None:
        raise InputError("These rows are already estimated. Give the profile to sweep.")
    elif isinstance(subject, Table):
        subject = Results.of_table(subject)
    elif not isinstance(subject, Results):
        raise InputError(f"Expected a Study or a Table, not a {type(subject).__name__}.")
    return subject.with_observed(timings, refinements)
