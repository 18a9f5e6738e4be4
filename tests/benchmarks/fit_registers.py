"""Fit the register costs on kernels compiled here, and score the model on others."""

import argparse
from collections import defaultdict

import numpy as np
from cases import FAMILIES, draw, in_parallel
from scipy.optimize import least_squares

import iree_explorer as ix
from iree_explorer.model.constants import FITTED, RegisterCosts
from iree_explorer.model.estimate import estimate
from iree_explorer.model.latency import load_bytes
from iree_explorer.model.registers import demand, register_budget
from iree_explorer.targets.hardware import gpu_for


def is_troubled(prediction):
    return any(advice.id in ("failure", "slow-compile") for advice in prediction.warnings)


def compiled_kernels(cases):
    sound = [case for case in cases if not is_troubled(ix.predict(*case))]
    checks = in_parallel(lambda *case: ix.verify(*case, full=True, timeout_s=5), sound)
    return [
        (ours.work, gpu_for(check.prediction.target), theirs)
        for check in checks
        if check.compilation.ok
        for ours, theirs in zip(check.prediction.dispatches, check.compilation.kernels)
    ]


def fit(kernels):
    by_kind = defaultdict(list)
    for work, _, real in kernels:
        kind, need = demand(work, load_bytes(work))
        by_kind[kind].append((*need, register_budget(work.waves), max(real.vgprs, 1)))
    return {kind: fit_kind(np.array(rows)) for kind, rows in by_kind.items()}


def fit_kind(rows):
    needs, budgets, real = rows[:, :-2], rows[:, -2], rows[:, -1]
    solution = least_squares(
        lambda costs: np.log(np.minimum(needs @ costs, budgets) / real),
        np.full(needs.shape[1], 1.5),
        bounds=([1, 1, 0, 0, 0], np.inf),  # an accumulator takes a register at least
        loss="soft_l1",
        f_scale=0.1,
    )
    return RegisterCosts(*(round(float(cost), 2) for cost in solution.x * needs.any(0)))


def score(kernels, constants):
    pairs = [(estimate(work, gpu, constants), real) for work, gpu, real in kernels]
    lds = np.mean([ours.lds_bytes == real.lds_bytes for ours, real in pairs])
    waves = np.mean([ours.occupancy.waves_per_simd == real.waves_per_simd for ours, real in pairs])
    error = np.median([abs(ours.vgprs / max(real.vgprs, 1) - 1) for ours, real in pairs])
    return (
        f"{len(pairs)} kernels, LDS exact {lds:.0%}, waves a SIMD exact {waves:.0%},"
        f" registers' median error {error:.0%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=160, help="problems a family, to fit on")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    costs = FITTED.registers | fit(compiled_kernels(draw(args.count, args.seed)))
    for kind, cost in costs.items():
        print(f'"{kind}": {cost},')
    for family in FAMILIES:
        held_out = compiled_kernels(draw(args.count // 2, args.seed + 1, [family]))
        print(f"{family}, held out: {score(held_out, FITTED._replace(registers=costs))}")


if __name__ == "__main__":
    main()
