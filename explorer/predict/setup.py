"""Everything that a prediction depends on besides its problem, as one value."""

import re
import shlex
from collections.abc import Callable, Iterable
from copy import replace
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypedDict, Unpack

from iree_explorer.heuristics.flags import WAVES_PER_EU, Values, is_ported, policy_for
from iree_explorer.heuristics.patches import NamedPatch, as_patches, patched
from iree_explorer.heuristics.policy import Patch, Policy
from iree_explorer.inputs.commands import Command, GivenFlags, read_command
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.flags import Flags, with_roles, without_side_effects
from iree_explorer.inputs.programs import embedded_target
from iree_explorer.inputs.sources import GivenProblem, Problems, as_workload, one_problem
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem
from iree_explorer.model.profile import PUBLIC, GivenProfile, Profile, as_profile
from iree_explorer.targets.hardware import GPUS, Gpu, find_gpu, gpu_for
from iree_explorer.targets.known import TARGETS, Target, find_target
from iree_explorer.tiles.tile import Tile
lazy from iree_explorer.inputs.outdated import refuse_unknown
lazy from iree_explorer.lowering import coverage
lazy from iree_explorer.tiles import override

DEFAULT_TARGET = "mi300x"

_RDNA = re.compile(r"gfx1\d{2}\w|rdna\d|rx\d{4}\w*|[wv]\d{3,4}\w*|r9\d{3}")
_NO_FILE = Workload("", ())

type GivenTarget = Setup | str | None
type GivenTargets = GivenTarget | Iterable[Setup] | Iterable[str]


class Settings(TypedDict, total=False):
    """What every call takes by keyword, beside its target and flags."""

    gpu: str | None  # the GPU that runs the code, if the target names only an architecture
    patches: Patch | Iterable[Patch] | None
    profile: GivenProfile


@dataclass(frozen=True, repr=False)
class Setup:
    """What IREE compiles for and with, which GPU runs it, and how the explorer is to model both.

    Make one with `Setup.of`. Any call takes one in place of its target.
    """

    target: Target
    gpu: Gpu
    flags: Flags = ()
    patches: tuple[NamedPatch, ...] = ()
    profile: Profile = PUBLIC
    tile: Tile | None = None  # taken in place of the heuristics' pick

    @classmethod
    def of(
        cls,
        target: GivenTarget = None,
        flags: GivenFlags | None = None,
        problems: Workload = _NO_FILE,
        **settings: Unpack[Settings],
    ) -> Setup:
        """An argument wins over a pasted command, and that over what `problems` came with."""
        if strangers := settings.keys() - Settings.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {strangers.pop()!r}")
        gpu, patches, profile = (
            settings.get("gpu"),
            settings.get("patches"),
            settings.get("profile"),
        )
        if isinstance(target, Setup):
            return target._with(flags, gpu, patches, profile)
        command = _own_command(problems) if flags is None else read_command(flags)
        name = target or (flags is not None and command.target) or _own_target(problems)
        found = _target(name or command.target or gpu or DEFAULT_TARGET)
        if gpu is None and not target and (own := _own(problems, "gpu")):
            gpu = own if own.lower() in GPUS and find_gpu(own).arch == found.arch.name else None
        if patches is None:
            patches = shlex.split(_own(problems, "patches"))
        return cls(found, gpu_for(found), command.flags)._with(None, gpu, patches, profile)

    @classmethod
    def on_each(
        cls,
        targets: GivenTargets,
        flags: GivenFlags | None = None,
        problems: Workload = _NO_FILE,
        **settings: Unpack[Settings],
    ) -> list[Setup]:
        """As `of`, for several targets: a list, names between commas, or "all"."""
        if targets is None or isinstance(targets, Setup):
            return [cls.of(targets, flags, problems, **settings)]
        given = targets.replace(",", " ").split() if isinstance(targets, str) else list(targets)
        if setups := [x for x in given if isinstance(x, Setup)]:
            return [cls.of(setup, flags, problems, **settings) for setup in setups]
        listed = list(map(str, given))
        if "all" in (name.lower() for name in listed):
            listed = list(TARGETS)
        if not listed:
            raise InputError("Name a target, or all.")
        gpu = settings.get("gpu")
        fitting = [x for x in listed if gpu and _target(x).arch.name == find_gpu(gpu).arch]
        first = cls.of((fitting or listed)[0], flags, problems, **settings)
        return list(dict.fromkeys(map(first.on, listed)))

    def _with(
        self,
        flags: GivenFlags | None,
        gpu: str | None,
        patches: Patch | Iterable[Patch] | None,
        profile: GivenProfile,
    ) -> Setup:
        changes: dict[str, Any] = {}
        if flags is not None:
            changes["flags"] = read_command(flags).flags
        if gpu is not None:
            changes["gpu"] = found = find_gpu(gpu)
            if found.arch != self.target.arch.name:
                raise InputError(
                    f"{found.name} is a {found.arch}, and can't run code for {self.target}."
                )
        if patches is not None:
            changes["patches"] = as_patches(patches)
        if profile is not None:
            changes["profile"] = as_profile(profile)
        return replace(self, **changes) if changes else self

    def on(self, target: str) -> Setup:
        """For another target. A bare architecture keeps the GPU, if that is one of its own."""
        found = _target(target)
        keeps = found is self.target or (self.gpu_name and found.name == self.gpu.arch)
        return replace(self, target=found, gpu=self.gpu if keeps else gpu_for(found))

    def with_flags(self, *flags: str) -> Setup:
        return replace(self, flags=(*self.flags, *flags))

    def with_tile(self, tile: Tile | None) -> Setup:
        return replace(self, tile=tile)

    def own(self, problem: Problem) -> Problem:
        """The problem with `dtype=f8`, if it has that, spelled out as this target's own f8."""
        if isinstance(problem, Op) and problem.has_own_f8:
            return problem.with_own_f8(self.target.arch.f8_types)
        return problem

    @property
    def gpu_name(self) -> str | None:
        """The `gpu=` that makes this setup again: None if the target alone gives that GPU."""
        return None if self.gpu is gpu_for(self.target) else self.gpu.name.lower()

    @property
    def estimated_for(self) -> str:
        name, profile = self.gpu.name, self.profile
        if profile.on(self.gpu) is not profile:
            return f"{name}, not calibrated: {profile.name} is of {' and '.join(profile.gpus)}"
        return name if profile == PUBLIC else f"{name}, calibrated on {profile.name}"

    @cached_property
    def policy(self) -> Policy:
        """The heuristics under these flags and patches. Flags that the port can't follow raise."""
        if unported := [flag for flag in self.flags if not is_ported(flag)]:
            refuse_unknown(unported)
        for flag in with_roles(unported, "chooses"):
            raise InputError(
                f"The flag {shorten(flag, 100)} changes IREE's choice, and is not ported."
                " It still works for compile and run."
            )
        policy = patched(policy_for(self.flags), self.patches)
        return override.with_tile(policy, self.tile) if self.tile else policy

    @cached_property
    def waves_per_eu(self) -> int:
        return Values(self.flags).number(WAVES_PER_EU) or 0

    @cached_property
    def emulates_f8(self) -> bool:
        """Whether IREE converts in software the f8 types that the target lacks."""
        return Values(self.flags).switch("iree-llvmgpu-enable-small-float-emulation", False)

    @cached_property
    def quiet_flags(self) -> Flags:
        """The flags for a compile that only checks or reads: none writes a file."""
        return without_side_effects(self.flags)

    @cached_property
    def forming_flags(self) -> Flags:
        """The flags that decide which dispatches a program has."""
        return with_roles(self.flags, "forms")

    @cached_property
    def unported_forming(self) -> list[Callable[[Op], object]]:
        """Tests for the ops whose dispatches these flags change in a way that isn't ported."""
        return [
            test for x in self.forming_flags if not is_ported(x) for test in coverage.changes(x)
        ]

    def __str__(self) -> str:
        where = f"{self.target} on {self.gpu.name}" if self.gpu_name else self.target.name
        patches = [patch.name for patch in self.patches] + [f"tile {self.tile}"] * bool(self.tile)
        return " ".join([where, *map(shlex.quote, self.flags), *patches])

    def __repr__(self) -> str:
        return f"Setup({str(self)!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Without what was derived. Targets are compared by identity, so one goes by its name."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"target": self.target.name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, target=find_target(state["target"]))


def _target(name: str) -> Target:
    if _RDNA.fullmatch(str(name).lower()):
        raise InputError(f"{name} is an RDNA GPU. The explorer covers CDNA's gfx942 and gfx950.")
    return find_target(name)


def _only[T](values: Iterable[T], problems: Workload, what: str) -> T | None:
    """The one value that all the problems came with, if they came with any."""
    found = list(dict.fromkeys(values))
    if len(found) > 1:
        raise InputError(
            f"{problems.name} has rows that differ in their {what}. Give the {what} to use."
        )
    return found[0] if found else None


def _own(problems: Workload, column: str) -> str:
    return _only(problems.settings.get(column, ()), problems, column) or ""


def _own_target(problems: Workload) -> str | None:
    names = [name.lower() for name in problems.settings.get("target", ())]
    names += [
        x.imported.target if x.imported else embedded_target(x.source) or ""
        for x in problems.programs
    ]
    return _only(filter(None, names), problems, "target")


def _own_command(problems: Workload) -> Command:
    commands = [read_command(x, from_file=True) for x in problems.settings.get("flags", ())]
    commands += [Command(x.imported.flags) for x in problems.programs if x.imported]
    return _only((x._replace(source=None) for x in commands), problems, "flags") or Command()


def settled(
    problems: Problems, target: GivenTarget, flags: GivenFlags | None, settings: Settings
) -> tuple[Workload, Setup]:
    """What a call on many problems was given."""
    workload = as_workload(problems)
    setup = Setup.of(target, flags, workload, **settings)
    if any(entry.op.has_own_f8 for entry in workload if isinstance(entry.op, Op)):
        workload = replace(workload, entries=[x._replace(op=setup.own(x.op)) for x in workload])
    return workload, setup


def settled_one(
    problem: GivenProblem | Workload,
    target: GivenTarget,
    flags: GivenFlags | None,
    settings: Settings,
) -> tuple[Problem, Setup]:
    """What a call on one problem was given."""
    workload, setup = settled(one_problem(problem), target, flags, settings)
    return workload.entries[0].op, setup
