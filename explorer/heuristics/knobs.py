"""The heuristics' numbers. Each describes itself, and `name=value` is a patch that sets it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.ir.errors import InputError


@dataclass(frozen=True)
class Knob:
    name: str
    summary: str
    default: int
    values: Sequence[int]  # all that it takes, ascending
    store: Callable[[Policy, int], Policy] = field(compare=False, repr=False)

    def check(self, value: int) -> int:
        if value not in self.values:
            least, *_, most = self.values
            kind = "number" if isinstance(self.values, range) else "power of two"
            raise InputError(f"{self.name} takes a {kind} from {least} to {most}, not {value}.")
        return value


def _powers(least: int, most: int) -> tuple[int, ...]:
    return tuple(1 << n for n in range(least.bit_length() - 1, most.bit_length()))


def _store(record: str, field: str, policy: Policy, value: int) -> Policy:
    return replace(policy, **{record: getattr(policy, record)._replace(**{field: value})})


def _store_skinny(policy: Policy, value: int) -> Policy:
    return replace(policy, skinny=value)


def _knob(record: str, field: str, values: Sequence[int], summary: str) -> Knob:
    default = getattr(getattr(DEFAULT_POLICY, record), field)
    name = f"{record}.{field}".replace("_", "-")
    return Knob(name, summary, default, values, partial(_store, record, field))


def _store_seed(kind: str, size: str, field: str, policy: Policy, value: int) -> Policy:
    """On every architecture."""
    changed = {
        key: table | {size: table[size]._replace(**{field: value})}
        for key, table in policy.seeds.items()
        if key[1] == kind
    }
    return replace(policy, seeds=policy.seeds | changed)


def _seed_knobs() -> Iterator[Knob]:
    fields = (
        ("waves", _WAVES, "Waves a workgroup"),
        ("tiles", _powers(1, 128), "Instructions a wave, over M and N,"),
        ("k_bits", _powers(64, 16384), "Bits in a row of one K step"),
    )
    for kind, noun in (("gemm", "GEMM"), ("convolution", "convolution"), ("scaled", "scaled GEMM")):
        for size, seeds in DEFAULT_POLICY.seeds["gfx950", kind].items():
            for seed, values, what in fields:
                name = f"{kind}.{size}.{seed}".replace("_", "-").replace(" ", "-")
                summary = f"{what} that a {size} {noun} starts from."
                store = partial(_store_seed, kind, size, seed)
                yield Knob(name, summary, getattr(seeds, seed), values, store)


_WAVES = _powers(1, 16)
_OF_RIDGE = "in percent of the chip's ridge point."

KNOBS = {
    knob.name: knob
    for knob in (
        Knob(
            "skinny",
            "Up to this many rows, a matmul is a matrix-vector product and attention is decoding.",
            DEFAULT_POLICY.skinny,
            range(1, 65),
            _store_skinny,
        ),
        _knob("cutoffs", "small", range(101), f"A GEMM is small up to this intensity, {_OF_RIDGE}"),
        _knob("cutoffs", "large", range(2001), f"It is large from this intensity, {_OF_RIDGE}"),
        _knob("cutoffs", "very_large", range(10_001), f"It is very large from this, {_OF_RIDGE}"),
        *_seed_knobs(),
        _knob("attention", "waves", _WAVES, "Waves that attention on MFMA starts from."),
        _knob("attention", "tiles", _powers(1, 64), "Its instructions a wave, over the output."),
        _knob("attention", "k_tiles", _powers(1, 32), "Its instructions in one step over keys."),
        _knob("decode", "waves", _WAVES, "Waves over the keys in attention without MFMA."),
        _knob("decode", "key_loads", _powers(1, 32), "128-bit loads of a key that a lane takes."),
        _knob("decode", "value_loads", _powers(1, 16), "Loads of a value that a lane takes."),
        _knob("reduction", "rows", range(8193), "With more outputs, a reduction sheds threads."),
        _knob("reduction", "loads", range(1, 65), "It does so until a thread makes so many loads."),
    )
}
