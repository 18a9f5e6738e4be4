"""Patches derive a policy from the default one. Those that ship are changes made upstream."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from iree_explorer.heuristics import attention_lanes, default, generic, reduction
from iree_explorer.heuristics.policy import Patch, Policy
from iree_explorer.heuristics.undo import UNDONE
from iree_explorer.heuristics.user_code import HoldsFunctions, no_monkeypatching
from iree_explorer.ir.config import Config
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import Size
lazy from iree_explorer.heuristics.knobs import KNOBS


@dataclass(frozen=True)
class NamedPatch(HoldsFunctions):
    """A patch with what is shown of it. Equal patches derive the same policy."""

    name: str
    summary: str
    commit: str  # in iree-org/iree, if there is one
    derive: Callable[[Policy], Policy] = field(repr=False)

    def __str__(self) -> str:
        return self.name

    def __call__(self, policy: Policy) -> Policy:
        return self.derive(policy)


@dataclass(frozen=True)
class _Bound:
    """A function with some of its arguments. Unlike a `partial`, it compares by value."""

    function: Callable[..., Any]
    arguments: frozendict[str, object]

    def __call__(self, *args: object, **more: object) -> Any:
        return self.function(*args, **self.arguments, **more)


def _replacing(name: str, strategy: Callable[..., Config | None], **options: object) -> _Bound:
    bound = _Bound(strategy, frozendict(options))
    return _Bound(Policy.replacing, frozendict(name=name, strategy=bound))


@dataclass(frozen=True)
class _Setting:
    knob: str
    value: int

    def __call__(self, policy: Policy) -> Policy:
        return KNOBS[self.knob].store(policy, self.value)


@dataclass(frozen=True)
class UserPatch:
    """A user's function, which may only return a policy. One from a file compares by its source."""

    name: str
    identity: Hashable
    function: Callable[[Policy], Policy] = field(compare=False)

    def __call__(self, policy: Policy) -> Policy:
        with no_monkeypatching(self.name):
            return self.function(policy)


PATCHES = {
    patch.name: patch
    for patch in (
        NamedPatch(
            "tiny-attention-fallback",
            "Attention without MFMA falls to the Distribute pipeline if its head or values are"
            " unaligned, or it has at most 4 keys. Prediction only: 2ba8b6f5 reverted it the same"
            " day for breaking an MI355 test, and no release can build the fallback.",
            "81f4decf",
            _replacing("attention-lanes", attention_lanes.unless_tiny),
        ),
        NamedPatch(
            "thread-tile-from-root",
            "Reductions as before this commit, in 3.10: the thread tile comes from the root op"
            " alone, and an op that it doesn't fit loses VectorDistribute.",
            "34f93d20",
            _replacing("reduction", reduction.across_lanes, narrowing="never"),
        ),
        NamedPatch(
            "thread-tile-from-all-ops",
            "Reductions as of this commit, in 3.11: one thread tile, shrunk until every op fits.",
            "34f93d20",
            _replacing("reduction", reduction.across_lanes, narrowing="together"),
        ),
        NamedPatch(
            "elementwise-default-rule",
            "Elementwise ops go to the default rule, as they did at this commit in 2023.",
            "7465d7e7",
            _replacing("generic", generic.only_reductions),
        ),
        NamedPatch(
            "no-small-inner-sizes",
            "The default rule as before this commit: all threads lie along the innermost loop,"
            " however short. Ops on tensors reach it only with elementwise-default-rule.",
            "7465d7e7",
            _replacing("default", default.default, spreads=False),
        ),
        *(
            NamedPatch(undo.__name__.replace("_", "-"), undo.__doc__ or "", commit, undo)
            for undo, commit in UNDONE.items()
        ),
    )
}


def as_patches(patches: Patch | Iterable[Patch]) -> tuple[NamedPatch, ...]:
    if isinstance(patches, str) or not isinstance(patches, Iterable):
        return (_named(patches),)
    return tuple(map(_named, patches))


def patched(policy: Policy, patches: Iterable[NamedPatch]) -> Policy:
    for patch in patches:
        policy = patch(policy)
        if not isinstance(policy, Policy):
            raise InputError(f"The patch {patch.name} must return a policy, not {shorten(policy)}.")
        # A user's hook may read variables that have changed since, so it shares no cached result.
        policy = policy.crediting(
            patch.name, object() if type(patch.derive) is UserPatch else patch
        )
        try:
            hash(policy)
        except TypeError as error:
            raise InputError(f"The patch {patch.name} gives a mutable value: {error}.") from None
    return policy


def _named(patch: object) -> NamedPatch:
    if isinstance(patch, NamedPatch):
        return patch
    if isinstance(patch, str):
        return _from_text(patch)
    if not callable(patch):
        raise InputError(
            "A patch is a name, knob=value or a function from policy to policy, not"
            f" {shorten(patch)}."
        )
    summary = "" if isinstance(patch, partial) else " ".join((patch.__doc__ or "").split())
    name = getattr(patch, "__name__", "unnamed")
    identity = patch if isinstance(patch, Hashable) else id(patch)
    return NamedPatch(name, summary, "", UserPatch(name, identity, patch))


def _from_text(text: str) -> NamedPatch:
    name, equals, number = re.sub(r"\s", "", text.lower()).replace("_", "-").partition("=")
    if name in KNOBS:
        knob = KNOBS[name]
        if not equals:
            raise InputError(f"{name} needs a value, as in {name}={knob.default}.")
        value = knob.check(Size(least=0).read(name, number))
        summary = f"{knob.summary} IREE has {knob.default}."
        return NamedPatch(f"{name}={value}", summary, "", _Setting(name, value))
    if equals:
        raise unknown("knob", name, KNOBS)
    if name not in PATCHES:
        raise unknown("patch", text, PATCHES)
    return PATCHES[name]
