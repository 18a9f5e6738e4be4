"""Many problems in one call of the compiler, each with the result that it would get alone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import tee
from threading import Event
from typing import NamedTuple

from iree_explorer.inputs.flags import Flags
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem, Program
from iree_explorer.targets.known import Target
from iree_explorer.toolchain import compiler, sources
from iree_explorer.toolchain.command_lines import Goal, hip_flags
from iree_explorer.toolchain.compilation import Compilation
from iree_explorer.toolchain.compiler import Output
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.importing.programs import source_of
from iree_explorer.toolchain.pool import in_parallel, local_workers
from iree_explorer.toolchain.process import Limits

_MOST_IN_A_BATCH = {"configs": 25, "resources": 8, "assembly": 8}
_MOST_SLOTS = 200  # most of them cached
# Unlinked, each kernel is built as it would be alone. On one thread, their remarks don't mix.
_APART = ("--iree-hal-link-executables=false", "--mlir-disable-threading")

type _Outputs = dict[tuple[str | None, str], Output]  # by cache key and source


class _Slot(NamedTuple):
    op: Problem
    key: str | None
    cached: Output | None


class _Task(NamedTuple):
    """Sources with their cache keys and flags: only text, so that it can go to another machine."""

    together: list[tuple[str | None, str, Flags]]
    alone: list[tuple[str | None, str, Flags]]


def compile_each(
    jobs: Iterable[tuple[Problem, bool]],
    count: int,
    target: Target,
    flags: Sequence[str],
    goal: Goal,
    limits: Limits,
    executor: Executor | None = None,
) -> Iterator[Compilation]:
    """A job is an op, and whether it is expected to fail and so shouldn't hold up others."""
    version = compiler.compiler_version()
    plans, ahead = tee(_plans(jobs, count, target, flags, goal))
    work = partial(_run, goal, limits._replace(cancel=None), version)
    results = in_parallel(work, (task for _, task in ahead), limits.cancel, executor, _remember)
    for outputs, (slots, _) in zip(results, plans):
        if executor:  # its workers may have caches of their own
            _remember(outputs)
        for op, key, cached in slots:
            output = cached or outputs[key, source_of(op)]
            yield Compilation(
                op, target.name, tuple(flags), goal == "configs", version, **output._asdict()
            )


def _remember(outputs: _Outputs) -> None:
    for (key, _), output in outputs.items():
        compiler.remember(key, output)


def _plans(
    jobs: Iterable[tuple[Problem, bool]],
    count: int,
    target: Target,
    flags: Sequence[str],
    goal: Goal,
) -> Iterator[tuple[list[_Slot], _Task]]:
    """Batches shrink towards the end, so that all workers finish together."""
    slots: list[_Slot] = []
    task, shares = _Task([], []), 2 * local_workers()
    for done, (op, doubtful) in enumerate(jobs):
        size = min(_MOST_IN_A_BATCH[goal], ceil_div(count - done + len(slots), shares))
        source, own = source_of(op), hip_flags(op, target.name, flags)
        key = compiler.key_for(source, own, goal)
        slots.append(slot := _Slot(op, key, compiler.recall(key)))
        if not slot.cached:
            apart = doubtful or not key or isinstance(op, Program)
            if (key, source, own) not in (listed := task.alone if apart else task.together):
                listed.append((key, source, own))
        if len(task.together) + 2 * len(task.alone) >= size or len(slots) >= _MOST_SLOTS:
            yield slots, task
            slots, task = [], _Task([], [])
    if slots:
        yield slots, task


def _run(goal: Goal, limits: Limits, version: str, task: _Task, stop: Event) -> _Outputs:
    """Each result is in the cache as soon as it is known, whatever becomes of the sweep."""
    if compiler.compiler_version() != version:
        raise InputError(f"A worker has IREE {compiler.compiler_version()}, not {version}.")
    limits = limits._replace(cancel=stop)
    found = {}
    for group in filter(None, (task.together, *([job] for job in task.alone))):
        outputs = _isolating([source for _, source, _ in group], group[0][2], goal, limits)
        for (key, source, _), output in zip(group, outputs):
            compiler.remember(key, output)
            found[key, source] = output
    return found


def _isolating(
    texts: Sequence[str], flags: Sequence[str], goal: Goal, limits: Limits
) -> Iterator[Output]:
    """One failure loses a whole batch, so that is halved until the culprit stands alone."""
    program = compiler.compiler_path()
    if len(texts) < 2:
        yield from (compiler.run_compiler(program, x, flags, goal, limits)[0] for x in texts)
        return
    module = sources.as_one_module(texts)
    whole, ir = compiler.run_compiler(program, module, (*flags, *_APART), goal, limits)
    if whole.status == "ok":
        for text, output in zip(texts, _shares(whole, ir, texts, goal)):
            yield from [output] if output else _isolating([text], flags, goal, limits)
    elif whole.status == "cancelled":
        yield from [whole._replace(kernels=())] * len(texts)
    else:
        step = ceil_div(len(texts), 2) if whole.status in ("error", "crash") else 1
        for start in range(0, len(texts), step):
            yield from _isolating(texts[start : start + step], flags, goal, limits)


def _shares(whole: Output, ir: str, texts: Sequence[str], goal: Goal) -> Iterator[Output | None]:
    """Equal dispatches share a kernel, which then knows only what holds for all its callers.

    That can change its registers, and with a dynamic size its config. Such problems get None.
    """
    kernels = {kernel.name: kernel for kernel in whole.kernels}
    launched = sources.launches_by_problem(ir)
    callers = Counter(name for names in launched.values() for name in set(names))
    for index, text in enumerate(texts):
        names = launched[index]
        if any(callers[name] > 1 for name in names) and (goal != "configs" or "?" in text):
            yield None
            continue
        own = tuple(_as_if_alone(kernels[name]) for name in names)
        yield whole._replace(kernels=own, seconds=whole.seconds / len(texts))


def _as_if_alone(kernel: CompiledKernel) -> CompiledKernel:
    name = re.sub(r"^p\d+", "main", kernel.name)
    return kernel._replace(name=name, assembly=kernel.assembly.replace(kernel.name, name))
