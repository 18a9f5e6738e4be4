"""Fit the register costs to the kernels that kernels.py compiled, and write them into the model."""

import subprocess
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import kernels
import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

import iree_explorer as ix
from iree_explorer.model import fitted_registers
from iree_explorer.model.occupancy import occupancy
from iree_explorer.model.registers import demand, register_budget

FOLDS = 5
SPILLS_A_REGISTER = 3  # LLVM counts each time that a value is spilled
HEADER = '"""Registers for a unit of each demand. tests/benchmarks/fit_registers.py writes this."""'


def waves_with(kernel, vgprs):
    gpu, waves = kernel.estimate.load.gpu, kernel.work.waves
    return occupancy(gpu, waves, min(vgprs, register_budget(waves)), kernel.lds_bytes, 1)[0]


def row_of(kernel, real):
    """The registers that it wanted, and the span that would give it the same occupancy."""
    budget = register_budget(kernel.work.waves)
    right = waves_with(kernel, real.vgprs)
    same = [x for x in range(8, budget + 1, 8) if waves_with(kernel, x) == right]
    low, high = same[0] - 7.5, same[-1] + 0.5 if same[-1] < budget else np.inf
    return max(real.vgprs, 1) + real.spills / SPILLS_A_REGISTER, low, high


def fit(amounts, wanted, low, high):
    """First for the count; then also for the occupancy, through an ever sharper step."""

    def logs(costs):
        return np.log(np.maximum(amounts @ costs, 1))

    def losses(costs, softness):
        found = logs(costs)
        outside = expit((found - np.log(high)) / softness) + expit((np.log(low) - found) / softness)
        distance = np.hypot(found - np.log(wanted), 0.1) - 0.0999
        return np.sqrt(np.r_[outside + 1e-9, 0.8 * distance])

    start = np.r_[20, np.full(amounts.shape[1] - 1, 0.3)]
    options = {"bounds": (0, np.inf), "max_nfev": 40}
    costs = least_squares(
        lambda x: logs(x) - np.log(wanted), start, loss="soft_l1", f_scale=0.1, **options
    ).x
    for softness in (0.06, 0.025):
        costs = least_squares(losses, costs + 1e-4, args=(softness,), **options).x
    return np.round(costs * amounts.any(0), 2)


def main():
    by_kind = defaultdict(list)
    for (problem, target, tile), reals in kernels.read().items():
        prediction = ix.predict(problem, target, tile=tile or None)
        for kernel, real in zip(prediction.dispatches, reals):
            name = "given tiles" if tile else prediction.op.name
            fold = zlib.crc32(problem.encode() + tile.encode()) % FOLDS
            by_kind[demand(kernel.work)[0]].append((kernel, real, name, fold))

    costs, scores = {}, defaultdict(list)
    for kind, own in sorted(by_kind.items()):
        demands = [{"base": 1, **demand(kernel.work)[1]} for kernel, *_ in own]
        amounts = np.array([list(x.values()) for x in demands], float)
        facts = np.array([row_of(kernel, real) for kernel, real, *_ in own])
        folds = np.array([fold for *_, fold in own])
        costs[kind] = dict(zip(demands[0], fit(amounts, *facts.T).tolist()))
        fits = [fit(amounts[folds != x], *facts[folds != x].T) for x in range(FOLDS)]
        for (kernel, real, name, fold), amount in zip(own, amounts):
            wanted, budget = round(amount @ fits[fold]), register_budget(kernel.work.waves)
            scores[name].append(
                (
                    kernel.lds_bytes == real.lds_bytes,
                    waves_with(kernel, wanted) == real.waves_per_simd,
                    abs(min(wanted, budget) / max(real.vgprs, 1) - 1),
                    wanted > budget,
                    real.spills > 0,
                )
            )

    path = Path(fitted_registers.__file__)
    path.write_text(f"{HEADER}\n\nCOSTS: dict[str, dict[str, float]] = {costs!r}\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", path], check=True)

    print("| Op | Kernels | LDS exact | Waves a SIMD exact | Registers, median error |")
    for name, rows in sorted(scores.items()):
        lds, waves, error, *_ = np.array(rows).T
        cells = f"{len(rows):,} | {lds.mean():.1%} | {waves.mean():.0%} | {np.median(error):.0%}"
        print(f"| {name} | {cells} |")
    *_, warned, spilled = np.concatenate(list(scores.values())).T.astype(bool)
    print(
        f"{spilled.sum()} spill; {warned.sum()} are warned of, {(warned & spilled).sum()} rightly"
    )


if __name__ == "__main__":
    main()
