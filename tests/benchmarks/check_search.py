"""Does a knob search only exploit the model? Its moves, set against measured tiles.

Usage: check_search.py WORKLOAD.csv TILES.csv...

A search's own tiles are seldom among the measured ones. So for each problem of the tile sets that
the winner changes, the measured tiles nearest to both picks stand in, if they are near enough.
Then the worst case of picking by the model: its favourite of each set, against IREE's pick.
"""

import csv
import sys
from collections import defaultdict
from math import log2, prod
from statistics import geometric_mean, median

import iree_explorer as ix
from iree_explorer.tuning.editor import tile_of

NEAR = 2  # doublings of M, N, K or the waves; another intrinsic or way of loading counts as one


def distance(a, b):
    sides = ((prod(getattr(x, name)) for x in (a, b)) for name in ("m", "n", "k", "subgroups"))
    return sum(abs(log2(x / y)) for x, y in sides) + (a.mfma != b.mfma) + (a.dma != b.dma)


def nearest_us(tile, rows):
    least = min(distance(tile, other) for other, _ in rows)
    times = [us for other, us in rows if distance(tile, other) == least]
    return median(times) if least <= NEAR else None


def report(what, pairs):
    estimated, measured = (geometric_mean(x) for x in zip(*pairs))
    losses = sum(gain < 1 / 1.1 for _, gain in pairs)
    print(
        f"{what}, {len(pairs)} problems: estimated {estimated:.2f}x, measured {measured:.2f}x;"
        f" {losses} measured over 10% slower"
    )


def read_sets(paths):
    """By problem and GPU: the measured tiles, and the setup and time of IREE's own pick."""
    sets, own = defaultdict(list), {}
    for path in paths:
        with open(path) as file:
            for row in csv.DictReader(file):
                op, us = ix.parse(row["problem"]), float(row["time_us"])
                setup = ix.Setup.of(row["target"], row.get("flags") or None)
                tile = ix.Tile.parse(row["tile"]) if row["tile"] else tile_of(ix.predict(op, setup))
                sets[op, setup.gpu.name].append((tile, us))
                if not row["tile"]:
                    own[op, setup.gpu.name] = setup, us
    return sets, own


def main(workload, *paths):
    sets, own = read_sets(paths)
    winners = {gpu: ix.search(workload, gpu, budget_s=600) for gpu in {gpu for _, gpu in sets}}
    moves, favourites = defaultdict(list), []
    for (op, gpu), rows in sets.items():
        before, after = (ix.predict(op, gpu, patches=x) for x in ((), winners[gpu].patches))
        tiles = tile_of(before), tile_of(after)
        if all(tiles) and tiles[0] != tiles[1]:
            old, new = (nearest_us(tile, rows) for tile in tiles)
            if old and new:
                moves[gpu].append((before.latency_us / after.latency_us, old / new))
        if (op, gpu) in own:
            setup, own_us = own[op, gpu]
            checks = ((ix.check_tile(op, setup, tile), us) for tile, us in rows)
            estimated, us = min((x.prediction.latency_us, us) for x, us in checks if x.legal)
            favourites.append((ix.predict(op, setup).latency_us / estimated, own_us / us))
    for target, found in winners.items():
        print(f"{target}:\n{found}\n")
    for gpu, pairs in moves.items():
        report(f"The winner's moves on {gpu}", pairs)
    report("The model's favourite measured tile", favourites)


if __name__ == "__main__":
    main(*sys.argv[1:])
