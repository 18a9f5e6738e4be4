"""Fitting the timing constants to measured times, and scoring them on problems left out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from scipy.optimize import least_squares

from iree_explorer.model.latency import Timing, latency
from iree_explorer.model.load import Load
from iree_explorer.model.profile import LEAST, MOST, Band, kind_of
from iree_explorer.predict.prediction import Prediction

type Floats = npt.NDArray[np.float64]

FOLDS = 5
LEAST_FOR_A_BAND = 10
_NOISE = 0.1  # errors far beyond this count by their size, not by its square
_RIVALS = 1.7  # timings of one problem are compared if they are within this factor of its best
_RIVALS_WEIGHT = 1.6


class Sample(NamedTuple):
    problem: str  # all timings of one share a fold, so that none is scored on its own twin
    gpu: str
    kind: str  # empty if a kernel spills: such times are too erratic for an error band
    loads: tuple[Load, ...]
    time_us: float
    weight: float = 1
    rivalry: str = ""  # timings that share this are of one problem, on one device

    @classmethod
    def of(cls, prediction: Prediction, time_us: float) -> Sample:
        estimates = [kernel.estimate for kernel in prediction.dispatches]
        kind = kind_of(prediction.main.work, prediction.setup.tile is not None)
        spills = any(x.likely_spills for x in estimates)
        loads = tuple([x.load for x in estimates])
        return cls(str(prediction.op), loads[0].gpu.name, "" if spills else kind, loads, time_us)


def estimates(samples: Sequence[Sample], timing: Timing) -> Floats:
    return np.array([sum([latency(load, timing)[1] for load in x.loads]) for x in samples])


def fit(samples: Sequence[Sample], start: Timing, pulls: Mapping[str, float]) -> Timing:
    """Fit the constants that `pulls` names, on a log scale.

    Each is drawn to `start` by its pull, so that one which the timings don't show stays there.
    The ratios between close rivals count once more, as they decide which tile is picked.
    """
    measured, weights = np.array([(x.time_us, x.weight) for x in samples]).T
    _, groups = np.unique([x.rivalry or str(i) for i, x in enumerate(samples)], return_inverse=True)
    best = np.full(len(samples), np.inf)
    np.minimum.at(best, groups, measured)
    close = measured < _RIVALS * best[groups]
    origin, least, most = (np.log([getattr(x, y) for y in pulls]) for x in (start, LEAST, MOST))

    def timing_at(point: Floats) -> Timing:
        return start._replace(**dict(zip(pulls, np.exp(point).tolist())))

    def residuals(point: Floats) -> Floats:
        errors = np.log(estimates(samples, timing_at(point)) / measured)
        means = np.bincount(groups, errors * close) / np.bincount(groups, close)
        relative = _RIVALS_WEIGHT * _robust(errors - means[groups])[close]
        return np.concatenate(
            [_robust(errors) * weights, relative, (point - origin) * [*pulls.values()]]
        )

    found = least_squares(residuals, origin, bounds=(least, most), ftol=1e-4, max_nfev=20)
    return Timing(*(float(f"{value:.3g}") for value in timing_at(found.x)))


def _robust(errors: Floats) -> Floats:
    """Residuals whose squares add up to the soft L1 loss."""
    return np.sign(errors) * np.sqrt(2 * _NOISE * (np.hypot(errors, _NOISE) - _NOISE))


def cross_validated(samples: Sequence[Sample], start: Timing, pulls: Mapping[str, float]) -> Floats:
    """Each sample's estimate from a fit that never saw its problem."""
    problems = sorted({x.problem for x in samples})
    places = dict(zip(problems, np.random.default_rng(0).permutation(len(problems))))
    folds = np.array([places[x.problem] % FOLDS for x in samples])
    found = np.zeros(len(samples))
    for fold in range(FOLDS):
        timing = fit([x for x, own in zip(samples, folds) if own != fold], start, pulls)
        found[folds == fold] = estimates(samples, timing)[folds == fold]
    return found


def band_of(gpu: str, kind: str, samples: Sequence[Sample], estimated: Floats) -> Band:
    ratios = np.array([x.time_us for x in samples]) / estimated
    figures = (*np.percentile(abs(1 / ratios - 1), [50, 90]), *np.percentile(ratios, [10, 90]))
    return Band(gpu, kind, len(samples), *(round(float(x), 3) for x in figures))


def bands(samples: Sequence[Sample], estimated: Floats) -> tuple[Band, ...]:
    places: dict[tuple[str, str], list[int]] = {}
    for place, sample in enumerate(samples):
        if sample.kind:
            places.setdefault((sample.gpu, sample.kind), []).append(place)
    return tuple(
        band_of(*key, [samples[place] for place in own], estimated[own])
        for key, own in sorted(places.items())
        if len(own) >= LEAST_FOR_A_BAND
    )
