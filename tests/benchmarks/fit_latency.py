"""Fit the timing constants to CSV files with columns problem, target, flags and time_us."""

import argparse
import csv
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

import iree_explorer as ix
from iree_explorer.model.constants import FITTED, Timing
from iree_explorer.model.estimate import estimate
from iree_explorer.targets.hardware import gpu_for

FOLDS = 5
# The fit starts from the hardware's own figures, and may not leave what is physically possible.
START = Timing(2.4, 0.6, 0.8, 40, 0.5, 0.7, 500, 2000, 2)
LEAST = Timing(1, 0.1, 0.1, 8, 0, 0.2, 200, 0, 1)  # a step waits for L2 at least
MOST = Timing(5, 1, 1, 128, 4, 1, 4000, 20000, 8)


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    found = [
        (ix.predict(row["problem"], row["target"], row.get("flags", "")), float(row["time_us"]))
        for row in rows
    ]
    return [(path.name, prediction, us) for prediction, us in found if not prediction.failure]


def ratios(timing, rows):
    constants = FITTED._replace(timing=Timing(*timing))
    return np.array(
        [
            sum(estimate(k.work, gpu_for(p.target), constants).latency_us for k in p.dispatches)
            / us
            for _, p, us in rows
        ]
    )


def fit(rows):
    return least_squares(
        lambda timing: np.log(ratios(timing, rows)),
        START,
        bounds=(LEAST, MOST),
        x_scale=np.array(START),
        loss="soft_l1",
        f_scale=0.1,
    ).x


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    rows = np.array([row for path in parser.parse_args().files for row in read(path)], object)
    print(Timing(*(float(f"{value:.3g}") for value in fit(rows))))

    # All timings of one problem share a fold, so that none is scored on its own twin.
    problems = sorted({str(prediction.op) for _, prediction, _ in rows})
    order = dict(zip(problems, np.random.default_rng(0).permutation(len(problems))))
    folds = np.array([order[str(prediction.op)] % FOLDS for _, prediction, _ in rows])
    errors = np.zeros(len(rows))
    for fold in range(FOLDS):
        errors[folds == fold] = abs(ratios(fit(rows[folds != fold]), rows[folds == fold]) - 1)
    for name in dict.fromkeys(rows[:, 0]):
        own = errors[rows[:, 0] == name]
        median, p90 = np.percentile(own, [50, 90])
        print(f"{name}: {len(own)} timings, cross-validated median {median:.1%}, p90 {p90:.1%}")


if __name__ == "__main__":
    main()
