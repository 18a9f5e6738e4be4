"""Everything that the page's controls set, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, Self

import iree_explorer as ix
from iree_explorer.inputs import as_op, parse_line, read_command
from iree_explorer.ir import Problem, Program
from iree_explorer.model import PUBLIC, Profile
from iree_explorer.present.plots import MOST_CELLS
from iree_explorer.studies import (
    Axis,
    Plan,
    Study,
    main_sizes,
    map_axis,
    parse_axes,
    sweep_axis,
    swept,
)
from iree_explorer.tiles import as_tile

MOST_PROBLEMS = 10_000

Subject = Literal["sweep", "map", "workload"]


@dataclass(frozen=True)
class Settings:
    problem: Problem
    setup: ix.Setup
    kernel: int | None = None  # of the problem's kernels; None is the main one
    tile: ix.Tile | None = None  # in the editor; None is IREE's pick
    subject: Subject = "sweep"  # which of the next three the page's study is about
    sweep: tuple[str, ...] = ()  # axes, as a Study has them
    map: tuple[str, ...] = ()
    workload: ix.Workload | None = None
    imported: ix.Workload | None = None  # the MLIR whose kernels the workload is
    targets: tuple[str, ...] = ()  # to compare with
    dtypes: tuple[str, ...] = ()
    title: str = ""

    def changed(self, **values: Any) -> Self:
        """Text is read, and the settings that aren't given follow those that are."""
        setup = self.setup
        command = read_command(values.pop("flags", setup.flags))
        setup = setup.on(values.pop("target", None) or command.target or setup.target.name)
        given = {name: values.pop(name) for name in ("gpu", "patches", "profile") if name in values}
        if "profile" in given:
            given["profile"] = given["profile"] or PUBLIC
        new = replace(self, setup=ix.Setup.of(setup, command.flags, **given), **values)
        new = replace(
            new, problem=ix.parse(new.problem), tile=as_tile(new.tile) if new.tile else None
        )
        if new.imported and new.setup.forming_flags != self.setup.forming_flags:
            stale = isinstance(new.problem, Program)  # these flags form other kernels
            problem = ix.parse(ix.Matmul.example) if stale else new.problem
            new = replace(new, workload=None, problem=problem)
        following = self._axes_for(new.problem)
        if (new.problem, new.setup.target) != (self.problem, self.setup.target):
            following |= {"kernel": None, "tile": None}
        new = replace(new, **{name: x for name, x in following.items() if name not in values})
        line, cells = (prod(len(x.values) for x in parse_axes(y)) for y in (new.sweep, new.map))
        for count, most in (
            (max(line, len(new.workload or ())), MOST_PROBLEMS),
            (cells, MOST_CELLS),
        ):
            if count > most:
                raise ix.InputError(
                    f"This view takes up to {most:,} problems, not {count:,}. Give a range a"
                    " step, as in 128..8192:128, or use iree-explorer sweep."
                )
        return new

    def _axes_for(self, op: Problem) -> dict[str, Any]:
        """Axes follow the problem to another op, or to a size that they don't reach."""
        if isinstance(op, Program):
            return {"sweep": (), "map": (), "dtypes": ()}
        names, old = main_sizes(op), self.problem
        if not self.sweep or (op.name, list(op.sizes)) != (old.name, list(old.sizes)):
            return {
                "sweep": tuple(sweep_axis(op, name) for name in names[:1]),
                "map": tuple(map_axis(op, name) for name in names[:2] if len(names) > 1),
                "dtypes": (),
            }
        axis = Axis.parse(self.sweep[0])
        size = op.sizes[axis.sizes[0]]
        if size == old.sizes[axis.sizes[0]] or axis.values[0] <= size <= axis.values[-1]:
            return {}
        return {"sweep": (sweep_axis(op, axis.name),)}

    @property
    def op(self) -> ix.Op:
        return as_op(self.problem, "be taken at other sizes")

    @property
    def subjects(self) -> list[str]:
        present = {"sweep": self.sweep, "map": self.map, "workload": self.workload}
        return [name for name, value in present.items() if value or name == self.subject]

    def plan(self, subject: Subject | None = None) -> Plan:
        """It is the same wherever the problem is on the axes. The page's own target and type
        come first."""
        subject = subject or self.subject
        axes = {"sweep": self.sweep, "map": self.map}.get(subject, ())
        entries: Sequence[ix.Entry] = [ix.Entry(self.problem)]
        if axes:
            entries = [ix.Entry(next(swept(self.op, parse_axes(axes))))]
        elif subject == "workload" and self.workload:
            entries = self.workload.entries
        targets = (self.setup.target.name, *(self.targets if subject != "map" else ()))
        overlaid = self.dtypes and subject == "sweep"
        dtypes = (self.op.words()["dtype"], *self.dtypes) if overlaid else ()
        targets, dtypes = tuple(dict.fromkeys(targets)), tuple(dict.fromkeys(dtypes))
        return Plan(tuple(entries), tuple(map(self.setup.on, targets)), axes, dtypes)

    @property
    def study(self) -> Study:
        entries = (*(self.workload or ()), ix.Entry(self.problem))
        study = Study.of(self.plan()._replace(entries=entries), self.title)
        if study is None:
            raise ix.InputError("A study can't hold imported kernels: keep their file instead.")
        *listed, focus = study.problems
        return study.changed(problems=listed, focus=focus) if listed else study

    @classmethod
    def of(cls, study: Study, profile: Profile = PUBLIC) -> Self:
        entries, axes = study.changed(focus="").entries(), study.axes
        first = (parse_line(study.focus).entries if study.focus else entries)[0].op
        focus, setups = as_op(first, "be in a study"), study.plan(profile=profile).setups
        if len(study.problems) == 1 < len(entries) <= MOST_PROBLEMS and not axes:
            plan = Plan.of_series(next(Plan(tuple(entries), setups).series()))
            entries, axes = list(plan.entries), plan.axes
        listed = entries != [ix.Entry(focus)]
        subject = ("workload" if listed else "sweep", "sweep", "map")[len(axes)]
        if study.dtypes and focus.words().get("dtype") not in study.dtypes:
            focus = focus.changed(dtype=study.dtypes[0])
        next(swept(focus, parse_axes(axes)))  # refuses axes that aren't the problem's
        return cls(focus, setups[0]).changed(
            subject=subject,
            workload=ix.Workload("The study", entries) if listed else None,
            targets=study.targets[1:],
            dtypes=study.dtypes,
            title=study.title,
            **({subject: tuple(axes)} if axes else {}),
        )
