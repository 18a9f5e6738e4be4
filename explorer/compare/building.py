"""Making stock IREE build what a setup's patches and tile ask for.

A patched config is only a config, so a tuning spec can dictate it. Everything that compiles or
runs gets its flags here.
"""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from copy import replace
from threading import Event
from typing import NamedTuple, cast

from iree_explorer.inputs.flags import Flags, name_of
from iree_explorer.inputs.outdated import refuse_outdated
from iree_explorer.ir.attribute_reader import read_attributes
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem, Program
from iree_explorer.lowering.split import SPLIT
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome, outcome_of
from iree_explorer.predict.setup import Setup
from iree_explorer.tiles.override import NO_TILE, STRATEGY
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.batches import compile_each
from iree_explorer.toolchain.carried import CarriedFile
from iree_explorer.toolchain.command_lines import Goal
from iree_explorer.toolchain.compilation import Compilation, compile_op
from iree_explorer.toolchain.matchers import foreign_targets, formed
from iree_explorer.toolchain.pool import in_parallel
from iree_explorer.toolchain.process import Limits, Status
from iree_explorer.toolchain.spec_text import FLAG, Entry, entry_for, spec_text
from iree_explorer.toolchain.splitting import splitting

_DICTATING = (name_of(FLAG), "iree-codegen-transform-dialect-library")


class Change(NamedTuple):
    """A kernel that stock IREE would build otherwise."""

    problem: Problem
    place: int | str  # among a line's launches, or its name in a program
    kernel: Kernel
    resplit: bool = False  # its problem's reduction is split otherwise, so all its kernels are new


def compiler_flags(setup: Setup, side_effects: bool = False) -> Flags:
    """The user's own. Flags that dump or print are passed on only with `side_effects`."""
    refuse_outdated(setup.flags)
    return setup.flags if side_effects else setup.quiet_flags


def changes(problem: Problem, setup: Setup) -> list[Change]:
    """What the setup's patches and tile change in a problem. It takes no compile for a line."""
    if not (setup.patches or setup.tile):
        return []
    after, stock = outcome_of(problem, setup), replace(setup, patches=(), tile=None)
    if setup.tile and not after.failure and all(x.strategy != STRATEGY for x in after.dispatches):
        raise InputError(NO_TILE)
    return [x for part in after.parts or [after] for x in _changes(part, stock)]


def _changes(after: Outcome, stock: Setup) -> Iterator[Change]:
    problem, before = after.op, outcome_of(after.op, stock)
    if after.failure and not after.dispatches and after.failure != before.failure:
        raise InputError(f"{problem} gets no config to build. {after.failure}")
    old, new = ([x.work.dispatch for x in side.dispatches] for side in (before, after))
    resplit = after.setup.policy.lowering != stock.policy.lowering and old != new
    for place, kernel in enumerate(after.dispatches):
        own = before.dispatches[place] if old and not resplit else None
        if own is None or _attributes(own) != _attributes(kernel) or kernel.strategy == STRATEGY:
            if own and own.config.ukernel:
                raise InputError(f"A ukernel takes {problem}, and a tuning spec can't undo that.")
            name = problem.kernels[0].name if isinstance(problem, Program) else None
            yield Change(problem, name or place, kernel, resplit)


def _attributes(kernel: Kernel) -> tuple[str, ...]:
    return kernel.translation_info, *kernel.lowering_configs


def change_of(problem: Problem, setup: Setup) -> str:
    """A digest of `changes`, by which a timing is known to be of them. Empty if there are none."""
    found = [
        (x.place, _attributes(x.kernel), x.kernel.work.dispatch.splits)
        for x in changes(problem, setup)
    ]
    return hashlib.sha256(repr(found).encode()).hexdigest()[:16] if found else ""


def cut_out(problem: Problem, setup: Setup, limits: Limits) -> Problem:
    """One kernel of a model with only its own MLIR, so that building it takes no whole compile."""
    if not (isinstance(problem, Program) and problem.only and problem.kernels):
        return problem
    if not problem.imported or len(problem.imported.kernels) == 1 or not problem.signatures:
        return problem
    executables = formed(problem, setup.target, compiler_flags(setup), limits).executables
    return replace(problem, source=executables.get(problem.kernels[0].name, problem.source))


def spec_entry(change: Change, setup: Setup, limits: Limits, more: Flags = ()) -> Entry:
    """It takes one short compile for each problem, to read its ops."""
    problem, place, kernel, _ = change
    if any(name_of(flag) in _DICTATING for flag in setup.flags):
        raise InputError(
            "IREE takes one tuning spec, and the flags already name one. Leave that flag out to"
            " build a patch or a tile."
        )
    kernels = formed(problem, setup.target, (*compiler_flags(setup), *more), limits)
    if isinstance(place, int):
        if len(kernels.launched) != len(outcome_of(problem, setup).dispatches):
            raise InputError(f"The compiler forms other kernels of {problem} than the port does.")
        place = kernels.launched[place]
    given = kernel.strategy == STRATEGY
    about = [str(problem), f"on {setup.with_tile(None)}", *[str(setup.tile)] * given]
    group = kernel.work.dispatch.group
    return entry_for(about, kernels.ops_of(place), group, kernel.config, anywhere=given)


def spec_flag(entries: Iterable[Entry], setup: Setup, limits: Limits) -> CarriedFile:
    foreign = foreign_targets(setup.target, setup.quiet_flags, limits)
    return CarriedFile(FLAG, spec_text(entries, foreign))


def flags_for(problem: Problem, setup: Setup, limits: Limits, side_effects: bool = False) -> Flags:
    """All that the compiler needs beside the target. It raises if a change can't be built."""
    flags, found = compiler_flags(setup, side_effects), changes(problem, setup)
    if not found:
        return flags
    added = splitting(_pieces(problem, setup)) if found[0].resplit else ()
    added += (spec_flag([spec_entry(x, setup, limits, added) for x in found], setup, limits),)
    alone = cut_out(problem, setup, limits)
    built = compile_op(alone, setup.target, (*setup.quiet_flags, *added), True, limits)
    got = [read_attributes(x.translation_info, x.lowering_configs) for x in built.kernels]
    for kernel in (change.kernel for change in found if built.ok):
        if read_attributes(kernel.translation_info, kernel.lowering_configs) not in got:
            raise InputError(f"IREE doesn't take the config for {kernel.name} from a tuning spec.")
    return (*flags, *added)


def _pieces(problem: Problem, setup: Setup) -> tuple[int, ...]:
    steps = outcome_of(problem, setup, record=True).trace
    return next((cast(tuple[int, ...], x.values["per_loop"]) for x in steps if x.rule is SPLIT), ())


def compile_many(
    jobs: Iterable[tuple[Problem, bool]],
    count: int,
    setup: Setup,
    goal: Goal,
    limits: Limits,
    executor: Executor | None,
    side_effects: bool = False,
) -> Iterator[Compilation]:
    """As `compile_each`. A problem that needs a spec is compiled alone, or else fails."""
    flags = compiler_flags(setup, side_effects)
    if not (setup.patches or setup.tile):
        yield from compile_each(jobs, count, setup.target, flags, goal, limits, executor)
        return

    def alone(problem: Problem, stop: Event) -> Compilation:
        own = limits._replace(cancel=stop)
        try:
            given = flags_for(problem, setup, own, side_effects)
        except InputError as error:
            about = (setup.target.name, flags, goal == "configs", compiler.compiler_version())
            status: Status = "cancelled" if stop.is_set() else "error"
            return Compilation(problem, *about, status, (), b"", str(error), 0.0, False)
        [built] = compile_each([(problem, True)], 1, setup.target, given, goal, own, executor)
        return built

    marked = [(job, _needs_spec(job[0], setup)) for job in jobs]
    plain = [job for job, changed in marked if not changed]
    batched = compile_each(plain, len(plain), setup.target, flags, goal, limits, executor)
    singly = in_parallel(alone, (job[0] for job, changed in marked if changed), limits.cancel)
    yield from (next(singly if changed else batched) for _, changed in marked)


def _needs_spec(problem: Problem, setup: Setup) -> bool:
    try:
        return bool(changes(problem, setup))
    except InputError:
        return True
