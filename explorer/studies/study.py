"""What is being looked at, as one value that the page, the commands and the reports share."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, Unpack

from iree_explorer.inputs.commands import GivenFlags, read_command, words_or_preset
from iree_explorer.inputs.entries import BadRow, Entry, Workload
from iree_explorer.inputs.shape_list import parse_line
from iree_explorer.inputs.sources import as_workload
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem, Program
from iree_explorer.model.profile import PUBLIC, GivenProfile, Profile
from iree_explorer.predict.setup import GivenTargets, Settings, Setup
from iree_explorer.predict.table import Table
from iree_explorer.studies.axes import parse_axes
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.results import Results
from iree_explorer.support.files import ending_of, read_text, write_atomically
lazy from iree_explorer.compare.refinement import Refinement
lazy from iree_explorer.inputs.saved_programs import from_data, to_data
lazy from iree_explorer.runtime.measurement import Measurement

FORMAT, FORMAT_VERSION = "iree-explorer study", 1
_LISTS = ("problems", "targets", "flags", "patches", "axes", "dtypes", "notes", "bad_rows")
_TEXTS = ("focus", "title", "gpu", "name", "profile", "models")
_ONLY_IN_FILES = ("notes", "bad_rows", "profile", "models", "page")


@dataclass(frozen=True)
class Study:
    """Problems on targets. It holds only text, so opening one never runs code.

    `problems` are models, or problem lines, which may have ranges, a tag and a count. Each is
    taken at every one of `dtypes`, if there are any, and at every point of `axes`. `focus` is the
    problem that the page has open; if it is given, the axes sweep it alone. `patches` are names.
    One string stands for a list of one.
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
    name: str = ""  # of the list of problems; a list with a name is never shown as a sweep
    notes: Sequence[str] = ()  # what had to be assumed in reading that list
    bad_rows: Sequence[str] = ()  # and its rows that could not be read, as "line 4: why"
    profile: str = ""  # a calibration, as the text of its file
    models: str = ""  # JSON: the kernels of the imported programs that its lines name
    page: Mapping[str, str] = frozendict()  # the rest of the page's state, which only it reads

    def __post_init__(self) -> None:
        programs: list[Entry] = []
        for name in _LISTS:
            given = getattr(self, name)
            if name == "problems" and isinstance(given, str):
                given = [line for line in given.splitlines() if line.strip()]
            if name == "flags" and isinstance(given, str):
                given = words_or_preset(given)
            several = isinstance(given, Iterable) and not isinstance(given, str | Mapping | Entry)
            items = list(given) if several else [given]
            self._set(name, tuple(_text(name, x) for x in items))
            entries = (x if isinstance(x, Entry) else Entry(x) for x in items)
            programs += [entry for entry in entries if isinstance(entry.op, Program)]
        for name in _TEXTS:
            self._set(name, _text(name, getattr(self, name)))
        if not isinstance(self.page, Mapping):
            raise InputError(f"A study's page must be an object, not {shorten(self.page)}.")
        self._set("page", frozendict({name: _text("page", x) for name, x in self.page.items()}))
        if not self.problems:
            raise InputError("A study needs at least one problem.")
        command = read_command(self.flags)
        self._set("flags", command.flags)
        setups = Setup.on_each(self.targets or command.target, gpu=self.gpu or None)
        self._set("targets", tuple(setup.target.name for setup in setups))
        parse_axes(self.axes)
        if programs:
            plan = Plan(tuple(programs), (Setup.of(setups[0], self.flags),)).imported()
            self._set("models", json.dumps(to_data(plan.entries)))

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
        return list(self.workload())

    def workload(self) -> Workload:
        """The entries, with the list's name and what was assumed or left out in reading it."""
        read = _read(tuple(self.lines), self.models)
        if self.focus and self.axes:
            return replace(read, name="")
        bad_rows = [BadRow(*text.partition(": ")[::2]) for text in self.bad_rows]
        return Workload(self.name, read.entries, bad_rows, [*self.notes, *read.notes])

    def read(self, line: str) -> Workload:
        """One of its lines. If that names a model, it is the study's own copy, and never a file."""
        return _read_line(line, _programs(self.models))

    def plan(
        self,
        targets: GivenTargets = None,
        flags: GivenFlags | None = None,
        **settings: Unpack[Settings],
    ) -> Plan:
        """With its text read. What is given here takes the place of the study's own."""
        if settings.get("patches") is None:
            settings["patches"] = self.patches
        if settings.get("profile") is None and self.profile:
            settings["profile"] = Profile.from_text(self.profile, "The study's profile")
        if not (targets or settings.get("gpu")):
            settings["gpu"] = self.gpu or None
        flags = self.flags if flags is None else flags
        targets = targets or read_command(flags).target or self.targets
        setups = Setup.on_each(targets, flags, **settings)
        listed, axes, dtypes = self.workload(), tuple(self.axes), tuple(self.dtypes)
        remarks = tuple(replace(listed, name=listed.name or "The list").remarks())
        return Plan(tuple(listed), tuple(setups), axes, dtypes, remarks, listed.name)

    def ops(self) -> list[Problem]:
        """Every problem of the study. They are the same for each target."""
        return self.plan().ops()

    @classmethod
    def of(cls, plan: Plan, title: str = "") -> Self:
        first, targets = plan.setups[0], [setup.target.name for setup in plan.setups]
        gpu = next((setup.gpu_name for setup in plan.setups if setup.gpu_name), "")
        lines: Any = plan.entries
        names = [patch.name for patch in first.patches]
        return cls(
            *(lines, targets, first.flags, names, plan.axes, plan.dtypes),
            title=title,
            gpu=gpu,
            name=plan.name,
            notes=[x.text for x in plan.remarks if x.level != "error"],
            bad_rows=[
                x.text.removeprefix(f"{plan.name}, ") for x in plan.remarks if x.level == "error"
            ],
            profile="" if first.profile == PUBLIC else first.profile.to_text(),
        )

    def results(self, profile: GivenProfile = None) -> Results:
        """Its predictions, which print as the findings. `tables` has their rows."""
        return Results.of(self.plan(profile=profile), self.title)

    def _given(self) -> dict[str, Any]:
        pairs = ((x.name, getattr(self, x.name)) for x in fields(self))
        plain: dict[str, type] = {"page": dict, **dict.fromkeys(_LISTS, list)}
        return {name: plain.get(name, str)(value) for name, value in pairs if value}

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
        return cls.from_dict(_loaded(text))

    def save(self, path: str | os.PathLike[str]) -> None:
        ending_of(Path(path), ["json"])
        write_atomically(Path(path), self.to_json().encode())

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_json(read_text(Path(path).expanduser()))

    def as_python(self) -> str:
        given = (pair for pair in self._given().items() if pair[0] not in _ONLY_IN_FILES)
        arguments = "".join(f"    {name}={value!r},\n" for name, value in given)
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


@lru_cache(maxsize=2)  # the page saves one long list again after every change
def _read(lines: tuple[str, ...], models: str) -> Workload:
    programs = _programs(models)
    return as_workload(_read_line(line, programs) for line in lines)


def _read_line(line: str, programs: Mapping[str, Entry]) -> Workload:
    return Workload(line, [programs[line]]) if line in programs else parse_line(line)


def _programs(models: str) -> dict[str, Entry]:
    return {str(entry): entry for entry in from_data(_loaded(models))} if models else {}


def _loaded(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"This study is not valid JSON: {error}.") from None


def _text(name: str, value: object) -> str:
    kinds = {"problems": (Op, Program, Entry), "focus": (Op, Entry)}.get(name, ())
    if isinstance(value, (str, *kinds)):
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
