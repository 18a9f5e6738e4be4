"""Compile random tiles that are called legal, and count those that get the config asked for."""

import argparse
import os
from itertools import islice
from random import Random

from cases import in_parallel

import iree_explorer as ix
from iree_explorer.inputs.sampling import random_op
from iree_explorer.tiles.override import instructions, tiled_nest
from iree_explorer.tiles.tile import sides_of

FAMILIES = ("matmul", "conv2d", "attention")


def random_tile(rng, dispatch, target):
    """Far wider than what tune tries: odd counts, sides beyond the problem, any depth."""
    nest = tiled_nest(dispatch)
    offered = instructions(nest, target)
    name = rng.choice(list(offered))
    unit = offered[name]
    waves = [rng.choice([1, 1, 1, 2, 2, 2, 3, 4, 4, 8]) for _ in "mn"]
    sides = {}
    units = (unit.m, unit.n, unit.k)
    for side, size, count, loops in zip(
        "mnk", units, (*waves, 1), sides_of(nest, dispatch.unknown)
    ):
        inner = size * count * rng.choice([1, 1, 1, 2, 2, 2, 3, 4, 4, 5, 8])
        outer = [rng.choice([1, 1, 1, 2, 3]) for _ in loops[1:]]
        sides[side] = (*outer, inner) if rng.random() < 0.5 else inner
    return ix.Tile(
        **sides,
        mfma=name,
        subgroups=waves,
        qk=rng.choice([None, *offered]) if nest.kind == "attention" else None,
        batch=rng.choice([None, None, 1, 2, 4])
        if nest.kind != "attention" and nest.roles.batch
        else None,
        prefetch=rng.choice([None, None, 0, 1, 2, 3, 4]),
        dma=rng.random() < 0.3,
    )


def legal_cases(family, rng):
    """Problem, target, flags and tile, without end."""
    while True:
        target = rng.choice(list(ix.TARGETS.values()))
        op = random_op(rng, family, target.arch.f8_types)
        flags = rng.choice([(), (), (), ix.PRESETS["BOO"]])
        default = ix.predict(op, target.name, (*flags, *ix.PRESETS["no DMA"]))
        dispatch = default.main.work.dispatch if default.dispatches else None
        if dispatch and (nest := tiled_nest(dispatch)) and instructions(nest, target):
            for _ in range(200):
                tile = random_tile(rng, dispatch, target)
                if ix.check_tile(op, target.name, tile, flags).legal:
                    yield op, target.name, flags, tile
                    break


def compiles_as_asked(op, target, flags, tile):
    [proof] = ix.tuning_spec({op: tile}, target, flags).prove()
    if not (good := proof.ok and proof.compilation.ok):
        causes = [*map(str, proof.differences), *proof.compilation.diagnosis.splitlines()[:2]]
        print(f"{op} | {target} {' '.join(flags)} | {tile}\n  {' '.join(causes)}", flush=True)
    return good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(3)))
    args = parser.parse_args()
    for family in args.families:
        cases = list(islice(legal_cases(family, Random(f"{family} {args.seed}")), args.count))
        good = sum(in_parallel(compiles_as_asked, cases))
        print(f"{family}: {good} of {args.count} legal tiles compiled as asked (seed {args.seed})")


if __name__ == "__main__":
    main()
