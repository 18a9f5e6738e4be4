"""The two sides of a diff: what answers for each, and how each is described."""

from collections.abc import Callable, Iterator

from iree_explorer.compare.sides import Port, Side
from iree_explorer.heuristics.knobs import KNOBS
from iree_explorer.heuristics.patches import as_patches
from iree_explorer.ir.errors import InputError
from iree_explorer.predict.setup import Setup
from iree_explorer.support.result import Note
from iree_explorer.targets.known import IREE_VERSION
lazy from iree_explorer.compare.compilers import Compiler, find_build


def set_up(
    side: Side, shared: Setup, full: bool, timeout_s: float
) -> tuple[str, Callable[[Setup], Port]]:
    """The side in words, and what answers for it under each of the shared setups."""
    own = side.applied_to(shared)
    if side.compiler and own.patches:
        raise InputError("A patch changes the port, so a side can't have a compiler as well.")
    words = [f"on {own.target}"] * bool(side.target or own.target is not shared.target)
    words += [f"run on {own.gpu.name}"] * bool(own.gpu_name)
    if changes := [*map(str, own.patches), *own.flags[len(shared.flags) :]]:
        words.append(f"with {' '.join(changes)}")
    if not side.compiler:
        return " ".join([f"the port of {IREE_VERSION}", *words]), lambda x: Port(side.applied_to(x))
    build = find_build(side.compiler)
    text = " ".join([f"iree-compile {build.version}", *words])
    return text, lambda x: Compiler(side.applied_to(x), build, full, timeout_s)


def notes_on(before: Side, after: Side, full: bool) -> Iterator[Note]:
    for patch in dict.fromkeys(as_patches([*before.patches, *after.patches])):
        if patch.summary:
            commit = f" (iree-org/iree@{patch.commit})" if patch.commit else ""
            yield Note("info", f"{patch.name}{commit}: {patch.summary}")
        if knob := KNOBS.get(patch.name.partition("=")[0]):
            places = " and ".join(f"{x.constant} in {x.file}" for x in knob.upstream)
            yield Note("info", f"To set {patch.name} in IREE, edit {places}.")
    if (before.compiler or after.compiler) and not full:
        yield Note("info", "Compiles stopped at the configs; failures after that are predicted.")
