"""The heuristics' numbers. Each describes itself, and `name=value` is a patch that sets it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.ir.errors import InputError

_CODEGEN = "compiler/src/iree/compiler/Codegen"
_KERNEL_CONFIG = f"{_CODEGEN}/LLVMGPU/KernelConfig.cpp"
_CONFIG_UTILS = f"{_CODEGEN}/Dialect/GPU/TargetUtils/ConfigUtils.cpp"
_KNOWN_TARGETS = f"{_CODEGEN}/Dialect/GPU/TargetUtils/KnownTargets.cpp"
_REDUCTIONS = f"{_CODEGEN}/Dialect/GPU/TargetUtils/ReductionConfigUtils.cpp"


class Source(NamedTuple):
    """Where a number is in iree-org/iree."""

    file: str
    constant: str


@dataclass(frozen=True)
class Knob:
    name: str
    summary: str
    default: int
    values: Sequence[int]  # all that it takes, ascending
    upstream: tuple[Source, ...]  # what to edit to make the same change in IREE
    store: Callable[[Policy, int], Policy] = field(compare=False, repr=False)

    def check(self, value: int) -> int:
        if value not in self.values:
            least, *_, most = self.values
            kind = "number" if isinstance(self.values, range) else "power of two"
            raise InputError(f"{self.name} takes a {kind} from {least} to {most}, not {value}.")
        return value


def _powers(least: int, most: int) -> tuple[int, ...]:
    return tuple(1 << n for n in range(least.bit_length() - 1, most.bit_length()))


def _store_skinny(policy: Policy, value: int) -> Policy:
    return replace(policy, skinny=value)


def _store(record: str, number: str, policy: Policy, value: int) -> Policy:
    return replace(policy, **{record: getattr(policy, record)._replace(**{number: value})})


def _store_seed(kind: str, size: str, seed: str, policy: Policy, value: int) -> Policy:
    """On every architecture."""
    changed = {
        key: table | {size: table[size]._replace(**{seed: value})}
        for key, table in policy.seeds.items()
        if key[1] == kind
    }
    return replace(policy, seeds=policy.seeds | changed)


def _knobs(
    record: str, file: str, where: str, *numbers: tuple[str, Sequence[int], str, str]
) -> Iterator[Knob]:
    """Fields of one record of the policy. `where` words a constant's place in the file."""
    for number, values, constant, summary in numbers:
        default = getattr(getattr(DEFAULT_POLICY, record), number)
        name, source = f"{record}.{number}".replace("_", "-"), Source(file, where.format(constant))
        yield Knob(name, summary, default, values, (source,), partial(_store, record, number))


def _seed_knobs() -> Iterator[Knob]:
    numbers = (
        ("waves", _WAVES, "bestSubgroupCountPerWorkgroup", "Waves per workgroup"),
        ("tiles", _powers(1, 128), "bestMNTileCountPerSubgroup", "MFMA tiles per wave"),
        ("k_bits", _powers(64, 16384), "bestKElementCountPerSubgroup", "Bits per row of a K step"),
    )
    for kind, noun, table in (
        ("gemm", "GEMM", "gemm"),
        ("convolution", "convolution", "conv"),
        ("scaled", "scaled GEMM", "scaledGemm"),
    ):
        sets = "kCDNA4Seeds" if kind == "scaled" else "kDefaultSeeds and kCDNA4Seeds"
        for size, seeds in DEFAULT_POLICY.seeds["gfx950", kind].items():
            row = f"the {size.title().replace(' ', '')}Gemm row of {table} in {sets}"
            for seed, values, constant, what in numbers:
                yield Knob(
                    f"{kind}.{size}.{seed}".replace("_", "-").replace(" ", "-"),
                    f"{what} that a {size} {noun} aims for.",
                    getattr(seeds, seed),
                    values,
                    (Source(_KNOWN_TARGETS, f"{constant} in {row}"),),
                    partial(_store_seed, kind, size, seed),
                )


_WAVES = _powers(1, 16)
_RIDGE = "this arithmetic intensity, in percent of the chip's ridge point."

# fmt: off
KNOBS = {knob.name: knob for knob in (
    Knob("skinny",
         "Up to this many rows, a matmul is a matrix-vector product and attention is decoding.",
         DEFAULT_POLICY.skinny, range(1, 65),
         (Source(f"{_CODEGEN}/Common/GPU/GPUHeuristics.cpp", "kVerySkinnyDimThreshold"),
          Source(_KERNEL_CONFIG, "kVerySkinnyDimThreshold")),
         _store_skinny),
    *_knobs(
        "cutoffs", _CONFIG_UTILS, "the factor of {} in computeGemmCutoffsForAI (100% is 1.0f)",
        ("small", range(101), "smallGemmCutoff", f"A GEMM is small up to {_RIDGE}"),
        ("large", range(2001), "largeGemmCutoff", f"A GEMM is large from {_RIDGE}"),
        ("very_large", range(10_001), "veryLargeGemmCutoff", f"A GEMM is very large from {_RIDGE}"),
    ),
    *_seed_knobs(),
    *_knobs(
        "attention", _KERNEL_CONFIG, "{} in pvMatmulSeeds",
        ("waves", _WAVES, "bestSubgroupCountPerWorkgroup",
         "Waves per workgroup that attention on MFMA aims for."),
        ("tiles", _powers(1, 64), "bestMNTileCountPerSubgroup",
         "MFMA tiles of the output per wave that attention aims for."),
        ("k_tiles", _powers(1, 32), "bestKTileCountPerSubgroup",
         "MFMA tiles per step over the keys that attention aims for."),
    ),
    *_knobs(
        "decode", _KERNEL_CONFIG, "{} in the AttentionReductionHeuristicSeeds",
        ("waves", _WAVES, "numSubgroups", "Waves over the keys in attention without MFMA."),
        ("key_loads", _powers(1, 32), "numKeyVectors",
         "128-bit loads of a key per lane in attention without MFMA."),
        ("value_loads", _powers(1, 16), "numValueVectors",
         "128-bit loads of a value per lane in attention without MFMA."),
    ),
    *_knobs(
        "reduction", _REDUCTIONS, "{} in setReductionConfig",
        ("rows", range(8193), "parallelThreshold",
         "With more outputs than this, a reduction gets fewer threads per workgroup."),
        ("loads", range(1, 65), "targetVectorCount",
         "A reduction's threads are halved only until each makes this many loads."),
    ),
)}
# fmt: on
