"""Everything about the heuristics that a flag or a patch may change, as one value."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, wraps
from typing import Any, NamedTuple, Self, cast, get_args

from iree_explorer.heuristics.seeds import SEEDS, Cutoffs, SeedTable
from iree_explorer.heuristics.user_code import HoldsFunctions
from iree_explorer.heuristics.wrapping import Hook, HookPoint, Wrapped
from iree_explorer.ir.config import Config
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.hooks import NO_HOOKS, Hooks
from iree_explorer.ir.nest import Kind
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.targets.known import Target

# Configures a dispatch, or returns None to pass it on to the next strategy.
type Strategy = Callable[[Dispatch, Target, Policy, Trace], Config | None]
# Why a strategy must pass a dispatch on, if it must.
type Guard = Callable[[Dispatch, Target], str | None]


def for_kinds(*kinds: Kind) -> Callable[[Strategy], Strategy]:
    """The strategy passes on every dispatch whose root is of another kind."""

    def restricted(strategy: Strategy) -> Strategy:
        @wraps(strategy)
        def checking(
            dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
        ) -> Config | None:
            suits = dispatch.group.root.kind in kinds
            return strategy(dispatch, target, policy, trace) if suits else None

        _restricted[checking] = kinds, strategy
        return checking

    return restricted


_restricted: dict[Strategy, tuple[tuple[Kind, ...], Strategy]] = {}


class AttentionSeeds(NamedTuple):
    waves: int = 4
    tiles: int = 4
    k_tiles: int = 4


class DecodeSeeds(NamedTuple):
    waves: int = 8
    key_loads: int = 8
    value_loads: int = 2


class ReductionSeeds(NamedTuple):
    rows: int = 256
    loads: int = 8


@dataclass(frozen=True, eq=False)
class Policy(HoldsFunctions):
    """Immutable, hashable and picklable. Each method that changes it returns a new policy."""

    strategies: Mapping[str, Strategy]  # by name, in the order in which they are tried
    disabled: frozenset[str] = frozenset()  # these keep their place, so that patches can name them
    lowering: LoweringOptions = field(default_factory=LoweringOptions)
    seeds: frozendict[tuple[str, str], SeedTable] = SEEDS
    cutoffs: Cutoffs = field(default_factory=Cutoffs)
    attention: AttentionSeeds = field(default_factory=AttentionSeeds)
    decode: DecodeSeeds = field(default_factory=DecodeSeeds)
    reduction: ReductionSeeds = field(default_factory=ReductionSeeds)
    skinny: int = 4  # a side of at most this makes a matmul a matrix-vector product
    direct_load: bool = True
    pad_convolution: bool = True
    prefetch_stages: int | None = None  # None leaves each strategy its own default
    tensor_ukernels: bool = False  # --iree-rocm-enable-tensor-ukernels
    ukernels: frozenset[str] = frozenset()  # the bitcode ones that are on: "argmax", "multi_mma"
    specialize: bool = False  # --iree-rocm-specialize-dispatches
    hook_points: frozendict[str, HookPoint] = field(default=frozendict(), repr=False)  # by name
    wrapped: Hooks = NO_HOOKS  # the steps that have a hook; those on splitting are in `lowering`

    def __post_init__(self) -> None:
        """A patch may give plain dicts and sets."""
        seeds = {key: frozendict(table) for key, table in self.seeds.items()}
        object.__setattr__(self, "seeds", frozendict(seeds))
        object.__setattr__(self, "strategies", frozendict(self.strategies))
        object.__setattr__(self, "disabled", frozenset(self.disabled))

    @cached_property
    def _identity(self) -> tuple[int, tuple[object, ...]]:
        """Every field and their hash. Mappings compare in any order, but strategies have one."""
        values = (tuple(self.strategies), *(getattr(self, x.name) for x in fields(self)))
        return hash(values), values

    def __hash__(self) -> int:
        return self._identity[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self._identity == other._identity

    def stages(self, default: int) -> int:
        return default if self.prefetch_stages is None else self.prefetch_stages

    @cached_property
    def active(self) -> Mapping[Kind, list[tuple[str, Strategy]]]:
        """For each kind of root, the strategies that are on and may take it."""
        found: dict[Kind, list[tuple[str, Strategy]]] = {kind: [] for kind in get_args(Kind)}
        for name, strategy in self.strategies.items():
            kinds, unchecked = _restricted.get(strategy, (found, strategy))
            for kind in () if name in self.disabled else kinds:
                found[kind].append((name, unchecked))
        return found

    @cached_property
    def hooks(self) -> Hooks:
        """As `wrapped`, but a plain dict of all steps, which is faster to index."""
        steps = [point.function for point in self.hook_points.values()]
        return cast(Hooks, {step: self.wrapped[step] for step in steps})

    def strategy(self, name: str) -> Strategy:
        if name not in self.strategies:
            raise unknown("strategy", name, self.strategies)
        return self.strategies[name]

    def without(self, *names: str) -> Self:
        for name in names:
            self.strategy(name)
        return replace(self, disabled=self.disabled.union(names))

    def replacing(self, name: str, strategy: Strategy) -> Self:
        self.strategy(name)
        return replace(self, strategies={**self.strategies, name: strategy})

    def adding(self, name: str, strategy: Strategy, *, before: str) -> Self:
        self.strategy(before)
        if name == before:
            raise InputError(f"The strategy {name} can't come before itself.")
        pairs = [pair for pair in self.strategies.items() if pair[0] != name]
        pairs.insert([other for other, _ in pairs].index(before), (name, strategy))
        return replace(self, strategies=frozendict(pairs))

    def moving(self, name: str, *, before: str) -> Self:
        return self.adding(name, self.strategy(name), before=before)

    def guarding(self, name: str, guard: Guard) -> Self:
        """Where `guard` gives a reason, what the strategy would have taken goes on to the next."""
        return self.replacing(name, _Guarded(name, self.strategy(name), guard, guard))

    def wrapping(self, name: str, hook: Hook) -> Self:
        """`hook(iree, *values)` decides one step, where `iree(*values)` is the step as it was."""
        if name not in self.hook_points:
            raise unknown("hook point", name, self.hook_points)
        point = self.hook_points[name]
        point.check(hook)
        in_lowering = point.function.__module__.startswith("iree_explorer.lowering.")
        hooks = self.lowering.hooks if in_lowering else self.wrapped
        hooks = Hooks(hooks | {point.function: Wrapped(point, hooks[point.function], hook, hook)})
        if in_lowering:
            return replace(self, lowering=self.lowering._replace(hooks=hooks))
        return replace(self, wrapped=hooks)

    def crediting(self, patch: str, origin: Hashable) -> Self:
        """The hooks and guards that no patch has claimed yet get this name and this origin."""

        def credited(step: Any) -> Any:
            if not isinstance(step, Wrapped | _Guarded) or step.patch:
                return step
            return replace(step, inner=credited(step.inner), patch=patch, origin=origin)

        strategies, hooks, in_lowering = (
            {key: credited(step) for key, step in steps.items()}
            for steps in (self.strategies, self.wrapped, self.lowering.hooks)
        )
        lowering = self.lowering._replace(hooks=Hooks(in_lowering))
        return replace(self, strategies=strategies, wrapped=Hooks(hooks), lowering=lowering)


@dataclass(frozen=True)
class _Guarded:
    name: str
    inner: Strategy
    guard: Guard = field(compare=False)
    origin: Hashable  # equal origins make equal guards
    patch: str = ""

    def __call__(
        self, dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
    ) -> Config | None:
        start = len(trace.steps)
        config = self.inner(dispatch, target, policy, trace)
        if config and (reason := self.guard(dispatch, target)):
            del trace.steps[start:]
            sentence = "The patch {patch} skips the {name} strategy: {reason}"
            rule = Rule(f"{self.name}.guard", "a patch", "rejected", sentence)
            trace(rule, patch=self.patch, name=self.name, reason=reason)
            return None
        return config


# A function, the name of a patch that ships, or `knob=value`. Text never runs a user's code.
Patch = Callable[[Policy], Policy] | str
