"""The page's state as a study, and back. Files, links and saved notebooks all hold that study."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import iree_explorer as ix
from iree_explorer.heuristics import NamedPatch, as_patches
from iree_explorer.ir import Problem, Size
from iree_explorer.studies import Plan
from iree_explorer.widgets.settings import CHOICES, MOST_PROBLEMS, Settings, dtype_of

_UNNAMED = "The study"


def study_of(settings: Settings) -> ix.Study:
    """Its own fields are what a report needs. `page` has the rest, where that isn't the default."""
    listed = settings.workload or ix.Workload("", (), notes=settings.notes)
    plan = settings.plan()._replace(
        entries=(*listed, ix.Entry(settings.problem)),
        remarks=tuple(listed.remarks(len(listed.bad_rows))),
        name="" if listed.name == _UNNAMED else listed.name,
    )
    study = ix.Study.of(plan, settings.title)
    *lines, focus = study.problems
    study = study.changed(problems=lines, focus=focus) if lines else study
    own, implied = _texts(settings), _texts(_implied(study.changed(patches=())))
    return study.changed(page={name: x for name, x in own.items() if x != implied[name]})


def _texts(settings: Settings) -> dict[str, str]:
    """A reproducer is left out of the timings, since it may name this machine's folders."""
    timings = ix.Timings([x.changed(reproducer="") for x in settings.timings])
    return {name: getattr(settings, name) for name in CHOICES} | {
        "target": settings.setup.target.name,
        "notes": "\n".join(settings.notes),
        "lds": settings.lds,
        "kernel": "" if settings.kernel is None else str(settings.kernel),
        "tile": str(settings.tile or ""),
        "typed": " ".join(sorted(settings.typed)),
        "timings": timings.to_text() if timings else "",
        **{name: " ".join(getattr(settings, name)) for name in _WORD_LISTS},
    }


_WORD_LISTS = ("sweep", "map", "targets", "dtypes")


def settings_of(study: ix.Study) -> Settings:
    """Nothing of the page's earlier state is left in them."""
    return _with_page(_implied(study), dict(study.page))


def _implied(study: ix.Study) -> Settings:
    """The page for a study that says nothing of it."""
    listed, plan = study.changed(focus="").workload(), study.plan()
    focus = (study.read(study.focus) if study.focus else listed).entries[0].op
    axes, targets = tuple("".join(x.lower().split()) for x in study.axes), study.targets
    if len(study.problems) == 1 < len(listed) <= MOST_PROBLEMS and not axes:  # a line with ranges
        plan = Plan.of_series(next(Plan(tuple(listed), plan.setups).series()))
        listed, axes = replace(listed, entries=plan.entries), plan.axes
    is_list = bool(study.name or listed.programs) or list(listed) != [ix.Entry(focus)]
    subject = ("workload" if is_list else "sweep", "sweep", "map")[len(axes)]
    if study.dtypes and dtype_of(focus) not in study.dtypes and isinstance(focus, ix.Op):
        focus = focus.changed(dtype=study.dtypes[0])
    return Settings.first(focus, plan.setups[0]).changed(
        notes=() if is_list else tuple(listed.notes),
        workload=replace(listed, name=listed.name or _UNNAMED) if is_list else None,
        targets=targets,
        dtypes=study.dtypes,
        title=study.title,
        view=subject.title(),
        **({subject: axes, "typed": frozenset([subject])} if axes else {}),
    )


def _with_page(settings: Settings, page: dict[str, str]) -> Settings:
    """Names that this version doesn't know are passed over, so that a later one's study opens."""
    texts = _texts(settings) | page
    values: dict[str, Any] = {name: texts[name] for name in (*CHOICES, "target", "tile", "lds")}
    values |= {name: tuple(texts[name].split()) for name in _WORD_LISTS if name in page}
    values["targets"] = tuple(settings.setup.on(x).target.name for x in texts["targets"].split())
    for name, count in (("sweep", 1), ("map", 2)):
        if name in page and len(values[name]) != count:
            raise ix.InputError(f"The study's {name} needs {count} axes, not {len(values[name])}.")
    return settings.changed(
        notes=tuple(texts["notes"].splitlines()),
        kernel=Size(least=0).read("kernel", texts["kernel"]) if texts["kernel"] else None,
        typed=frozenset(texts["typed"].split()),
        timings=ix.parse_timings(texts["timings"]) if texts["timings"] else (),
        **values,
    )


def with_sources(settings: Settings, held: ix.Workload | None) -> Settings:
    """A study has a model's kernels, but not its MLIR. That is taken from the `held` files."""
    by_label = {x.label: x for x in held.programs} if held else {}

    def whole(op: Problem) -> Problem:
        if isinstance(op, ix.Program) and (file := by_label.get(op.label)):
            return replace(op, source=file.source, path=file.path, bytecode=file.bytecode)
        return op

    listed = settings.workload
    listed = listed and replace(listed, entries=[x._replace(op=whole(x.op)) for x in listed])
    return replace(settings, problem=whole(settings.problem), workload=listed)


def opened(study: ix.Study, held: Sequence[NamedPatch]) -> tuple[Settings, list[str]]:
    """The study's settings, and the names of the patches that they lack.

    A study only names its patches. One that is code is taken from those that are `held` already.
    """
    by_name, patches, lacking = {patch.name: patch for patch in held}, list[NamedPatch](), []
    for name in study.patches:
        try:
            patches += [by_name[name]] if name in by_name else as_patches(name)
        except ix.InputError:
            lacking.append(name)
    return settings_of(study.changed(patches=())).changed(patches=patches), lacking
