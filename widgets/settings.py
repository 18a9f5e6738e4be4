"""All of the page's state, as one value. Whatever the page shows follows from it."""

from collections.abc import Callable, Iterable, Sequence
from copy import replace
from dataclasses import dataclass
from math import prod
from typing import Any, Literal, Self

import iree_explorer as ix
from iree_explorer.inputs import one_problem, read_command
from iree_explorer.ir import Problem, unknown
from iree_explorer.model import PUBLIC
from iree_explorer.present.plots import COLOURINGS, MOST_CELLS
from iree_explorer.runtime import KINDS
from iree_explorer.studies import Plan, parse_axes, swept
from iree_explorer.tiles import as_tile
from iree_explorer.widgets import ranges
lazy from iree_explorer.runtime import Measurement

MOST_PROBLEMS = 10_000

type Subject = Literal["sweep", "map", "workload"]

# The settings that are one of a few words. The first is the default.
CHOICES: frozendict[str, Sequence[str]] = frozendict(
    view=(
        "Sweep",
        "Map",
        "Roofline",
        "Occupancy",
        "Layout",
        "What if",
        "Compile & run",
        "Workload",
        "Export",
    ),
    subject=("sweep", "map", "workload"),
    detail=("Why", "Attributes", "MLIR", "Command", "Assembly"),
    what_if=("Edit the tile", "Patch the heuristics"),
    colouring=tuple(dict.fromkeys(("tile", *COLOURINGS))),
    layout=("lanes", "banks"),
    product=("QK", "PV"),
    knob=tuple(ix.KNOBS),
    compared_on=("this target", "all targets"),
    built_with=("the edited tile", "IREE's pick"),
    sample=("12", "24", "100", "all"),
    run_on=("", *KINDS),  # the first is the best that is present
    device=tuple(KINDS),  # that a bundle is for
)


@dataclass(frozen=True)
class Settings:
    problem: Problem
    setup: ix.Setup
    notes: tuple[str, ...] = ()  # what had to be assumed in reading the problem
    kernel: int | None = None  # of the problem's kernels; None is the main one
    tile: ix.Tile | None = None  # in the editor; None is IREE's pick
    sweep: tuple[str, ...] = ()  # axes, as a study has them
    map: tuple[str, ...] = ()
    typed: frozenset[str] = frozenset()  # which of those two the user gave, and so never move
    workload: ix.Workload | None = None
    targets: tuple[str, ...] = ()  # that are compared, the page's own among them; or none
    dtypes: tuple[str, ...] = ()  # likewise
    timings: tuple[Measurement, ...] = ()
    title: str = ""
    lds: str = ""  # in the Layout view: another padding or swizzle than IREE's
    view: str = CHOICES["view"][0]
    subject: Subject = "sweep"  # what the page's study is about: the last of them that was open
    detail: str = CHOICES["detail"][0]
    what_if: str = CHOICES["what_if"][0]
    colouring: str = CHOICES["colouring"][0]
    layout: str = CHOICES["layout"][0]
    product: str = CHOICES["product"][0]
    knob: str = CHOICES["knob"][0]
    compared_on: str = CHOICES["compared_on"][0]
    built_with: str = CHOICES["built_with"][0]
    sample: str = CHOICES["sample"][0]
    run_on: str = CHOICES["run_on"][0]
    device: str = CHOICES["device"][0]

    @classmethod
    def first(cls, problem: Problem, setup: ix.Setup) -> Self:
        return cls(
            problem, setup, sweep=ranges.default_sweep(problem), map=ranges.default_map(problem)
        )

    def changed(self, **values: Any) -> Settings:
        """Text is read, and the settings that aren't given follow those that are.

        The parts of the setup may be given one by one: target, gpu, flags, patches and profile.
        """
        values = _read(self.setup, values)
        new = replace(self, **values)
        new = replace(new, **{k: x for k, x in new._following(self).items() if k not in values})
        new = replace(
            new,
            targets=_around(new.targets, self.setup.target.name, new.setup.target.name),
            dtypes=_around(new.dtypes, dtype_of(self.problem), dtype_of(new.problem)),
        )
        new._check(values)
        return new

    def _following(self, old: Settings) -> dict[str, Any]:
        op, found = self.problem, dict[str, Any]()
        if self.view != old.view and self.view.lower() in CHOICES["subject"]:
            found["subject"] = self.view.lower()
        if self.workload is not old.workload:
            found["title"] = ""
        if (op, self.setup.target) != (old.problem, old.setup.target):
            found |= {"kernel": None, "tile": None}
        if op == old.problem and op.sizes == old.problem.sizes:
            return found
        found["notes"] = ()
        defaults = {"sweep": ranges.default_sweep(op), "map": ranges.default_map(op)}
        if _kind(op) != _kind(old.problem):
            found |= defaults | {"typed": frozenset(), "dtypes": ()}
            return found if self.workload else found | {"title": ""}
        if ranges.free_sizes(op) != ranges.free_sizes(old.problem):
            found |= {name: axes for name, axes in defaults.items() if name not in self.typed}
        elif self.sweep and "sweep" not in self.typed and not ranges.reaches(self.sweep[0], op):
            found["sweep"] = (ranges.around(op, ranges.name_of(self.sweep[0])),)
        return found

    def _check(self, given: Iterable[str]) -> None:
        for name, options in CHOICES.items():
            if getattr(self, name) not in options:
                raise unknown(name, getattr(self, name), options)
        line, cells = (prod(len(x.values) for x in parse_axes(y)) for y in (self.sweep, self.map))
        rows = max(line, len(self.workload or ()))
        for count, most in ((rows, MOST_PROBLEMS), (cells, MOST_CELLS)):
            if count > most:
                raise ix.InputError(
                    f"This view takes up to {most:,} problems, not {count:,}. Give a range a"
                    " step, as in 128..8192:128, or use iree-explorer sweep."
                )
        for name in {"sweep", "map"}.intersection(given):
            next(swept(self.problem, parse_axes(getattr(self, name))))  # or it says why not

    @property
    def subjects(self) -> list[str]:
        present = {"sweep": self.sweep, "map": self.map, "workload": self.workload}
        return [name for name, value in present.items() if value or name == self.subject]

    def axes(self, subject: Subject) -> tuple[str, ...]:
        """A sweep goes through the problem itself, so that no spike there is missed."""
        if subject == "sweep":
            return tuple(ranges.through(axis, self.problem) for axis in self.sweep)
        return self.map if subject == "map" else ()

    def plan(self, subject: Subject | None = None) -> Plan:
        """It is the same wherever the problem is on the axes, and whichever compared one it is."""
        subject = subject or self.subject
        targets = self.targets if subject != "map" else ()
        setups = tuple(map(self.setup.on, targets)) or (self.setup,)
        if subject == "workload" and (listed := self.workload):
            return Plan(tuple(listed), setups, remarks=tuple(listed.remarks()), name=listed.name)
        op, axes = self.problem, self.axes(subject)
        dtypes = self.dtypes if subject == "sweep" else ()
        if dtypes and isinstance(op, ix.Op):
            op = op.changed(dtype=dtypes[0])
        remarks = tuple(ix.Workload("", (), notes=self.notes).remarks())
        return Plan((ix.Entry(next(swept(op, parse_axes(axes)))),), setups, axes, dtypes, remarks)


def _kind(problem: Problem) -> object:
    """Problems of one kind can share their axes."""
    return problem.name, list(problem.sizes), isinstance(problem, ix.Program) and bool(problem.only)


def dtype_of(problem: Problem) -> str:
    return problem.words()["dtype"] if isinstance(problem, ix.Op) else ""


def _read(setup: ix.Setup, values: dict[str, Any]) -> dict[str, Any]:
    values, setup = dict(values), values.get("setup", setup)
    if "flags" in values:
        command = read_command(values.pop("flags"))
        setup = replace(setup.on(command.target or setup.target.name), flags=command.flags)
    if "target" in values:
        setup = setup.on(values.pop("target"))
    if "profile" in values:
        values["profile"] = values["profile"] or PUBLIC
    parts = {name: values.pop(name) for name in ("gpu", "patches", "profile") if name in values}
    values["setup"] = ix.Setup.of(setup, **parts)
    if "problem" in values and not isinstance(values["problem"], ix.Op | ix.Program):
        read = one_problem(values["problem"])
        values |= {"problem": read.entries[0].op, "notes": tuple(read.notes)}
    readers: dict[str, Callable[[Any], object]] = {
        "tile": lambda x: as_tile(x) if x else None,
        "timings": tuple,
    }
    return values | {name: read(values[name]) for name, read in readers.items() if name in values}


def _around(compared: Sequence[str], old: str, own: str) -> tuple[str, ...]:
    """The page's own target or type is always compared, in the place of its earlier one."""
    if own not in compared:
        compared = (
            [own if x == old else x for x in compared] if old in compared else [own, *compared]
        )
    unique = tuple(dict.fromkeys(compared))
    return unique if len(unique) > 1 else ()
