"""Everything that the page's controls set, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, Self

import iree_explorer as ix
from iree_explorer.heuristics.flags import as_flags
from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.lines import as_op
from iree_explorer.inputs.shape_list import parse_line
from iree_explorer.ir.program import Program, forming_flags
from iree_explorer.model.profile import PUBLIC, Profile, as_profile
from iree_explorer.present.plots.map_figure import MOST_CELLS
from iree_explorer.studies.axes import Axis, main_sizes, map_axis, parse_axes, sweep_axis, swept
from iree_explorer.studies.series import Plan
from iree_explorer.studies.study import Study
from iree_explorer.targets.known import find_target
from iree_explorer.tiles.tile import as_tile

MOST_PROBLEMS = 10_000

Subject = Literal["sweep", "map", "workload"]


@dataclass(frozen=True)
class Settings:
    problem: ix.Op
    target: str = "mi300x"
    flags: tuple[str, ...] = ()
    patches: tuple[Patch, ...] = ()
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
    profile: Profile = PUBLIC

    def changed(self, **values: Any) -> Self:
        """Text is read, and the settings that aren't given follow those that are."""
        new = replace(self, **values)
        new = replace(
            new,
            problem=as_op(new.problem),
            target=find_target(new.target).name,
            flags=as_flags(new.flags),
            patches=(new.patches,)
            if callable(new.patches) or isinstance(new.patches, str)
            else tuple(new.patches),
            profile=as_profile(new.profile),
            tile=as_tile(new.tile) if new.tile else None,
        )
        if new.imported and forming_flags(new.flags) != forming_flags(self.flags):
            stale = isinstance(new.problem, Program)  # these flags form other kernels
            problem = as_op(ix.Matmul.example) if stale else new.problem
            new = replace(new, workload=None, problem=problem)
        following = self._axes_for(new.problem)
        if (new.problem, new.target) != (self.problem, self.target):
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

    def _axes_for(self, op: ix.Op) -> dict[str, Any]:
        """Axes follow the problem to another op, or to a size that they don't reach."""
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
            entries = [ix.Entry(next(swept(self.problem, parse_axes(axes))))]
        elif subject == "workload" and self.workload:
            entries = self.workload.entries
        targets = (self.target, *(self.targets if subject != "map" else ()))
        overlaid = self.dtypes and subject == "sweep"
        dtypes = (self.problem.words()["dtype"], *self.dtypes) if overlaid else ()
        targets, dtypes = tuple(dict.fromkeys(targets)), tuple(dict.fromkeys(dtypes))
        return Plan(tuple(entries), targets, self.flags, self.patches, axes, dtypes, self.profile)

    @property
    def study(self) -> Study:
        entries = (*(self.workload or ()), ix.Entry(self.problem))
        study = self.plan()._replace(entries=entries).study(self.title)
        if study is None:
            raise ix.InputError("A study can't hold imported kernels: keep their file instead.")
        *listed, focus = study.problems
        return study.changed(problems=listed, focus=focus) if listed else study

    @classmethod
    def of(cls, study: Study, profile: Profile = PUBLIC) -> Self:
        entries, axes = study.changed(focus="").entries(), study.axes
        focus = (parse_line(study.focus).entries if study.focus else entries)[0].op
        if len(study.problems) == 1 < len(entries) <= MOST_PROBLEMS and not axes:
            plan = Plan.of_series(next(Plan(tuple(entries), study.targets).series()))
            entries, axes = list(plan.entries), plan.axes
        listed = entries != [ix.Entry(focus)]
        subject = ("workload" if listed else "sweep", "sweep", "map")[len(axes)]
        if study.dtypes and focus.words().get("dtype") not in study.dtypes:
            focus = focus.changed(dtype=study.dtypes[0])
        next(swept(focus, parse_axes(axes)))  # refuses axes that aren't the problem's
        return cls(focus).changed(
            target=study.targets[0],
            flags=study.flags,
            patches=study.patches,
            subject=subject,
            workload=ix.Workload("The study", entries) if listed else None,
            targets=study.targets[1:],
            dtypes=study.dtypes,
            title=study.title,
            profile=profile,
            **({subject: tuple(axes)} if axes else {}),
        )
