"""Fitting the timing constants to measured times, and scoring them on problems left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
from scipy.optimize import least_squares

from iree_explorer.model.latency import Timing, latency
from iree_explorer.model.load import Load
from iree_explorer.model.profile import LEAST, MOST, Band, kind_of
from iree_explorer.predict.prediction import Prediction

Floats = npt.NDArray[np.float64]

FOLDS = 5
LEAST_FOR_A_BAND = 20
_NOISE = 0.08  # errors far beyond this count by their size, not by its square


class Sample(NamedTuple):
    problem: str  # all timings of one share a fold, so that none is scored on its own twin
    gpu: str
    kind: str
    loads: tuple[Load, ...]
    time_us: float
    weight: float = 1
    ranking: str = ""  # timings that share this are of an unknown device: only their ratios count

    @classmethod
    def of(cls, prediction: Prediction, time_us: float, tile: str = "") -> Sample:
        loads = tuple(kernel.estimate.load for kernel in prediction.dispatches)
        kind = kind_of(prediction.main.work)
        return cls(f"{prediction.op} {tile}", loads[0].gpu.name, kind, loads, time_us)


def estimates(samples: Sequence[Sample], timing: Timing) -> Floats:
    return np.array([sum([latency(load, timing)[1] for load in x.loads]) for x in samples])


def fit(samples: Sequence[Sample], start: Timing, pull: float) -> Timing:
    """`pull` draws each constant to `start`, so that those which the timings don't show stay."""
    measured = np.array([x.time_us for x in samples])
    weights = np.array([x.weight for x in samples])
    rankings = np.array([x.ranking for x in samples])
    origin = np.array(start, float)
    scale = np.maximum(origin, (np.array(MOST) - LEAST) / 100)

    def residuals(values: Floats) -> Floats:
        errors = np.log(estimates(samples, Timing(*values.tolist())) / measured)
        for name in set(rankings) - {""}:
            errors[rankings == name] -= np.median(errors[rankings == name])
        return np.concatenate([errors * weights, pull * (values - origin) / scale])

    found = least_squares(
        residuals,
        origin,
        bounds=(LEAST, MOST),
        x_scale=scale,
        loss="soft_l1",
        f_scale=_NOISE,
        ftol=1e-4,
        max_nfev=40,
    )
    return Timing(*(float(f"{value:.3g}") for value in found.x))


def cross_validated(samples: Sequence[Sample], start: Timing, pull: float) -> Floats:
    """Each sample's estimate from a fit that never saw its problem."""
    problems = sorted({x.problem for x in samples})
    places = dict(zip(problems, np.random.default_rng(0).permutation(len(problems))))
    folds = np.array([places[x.problem] % FOLDS for x in samples])
    found = np.zeros(len(samples))
    for fold in range(FOLDS):
        timing = fit([x for x, own in zip(samples, folds) if own != fold], start, pull)
        found[folds == fold] = estimates(samples, timing)[folds == fold]
    return found


def band_of(gpu: str, kind: str, samples: Sequence[Sample], estimated: Floats) -> Band:
    ratios = np.array([x.time_us for x in samples]) / estimated
    figures = (*np.percentile(abs(1 / ratios - 1), [50, 90]), *np.percentile(ratios, [10, 90]))
    return Band(gpu, kind, len(samples), *(round(float(x), 3) for x in figures))


def bands(samples: Sequence[Sample], estimated: Floats) -> tuple[Band, ...]:
    places: dict[tuple[str, str], list[int]] = {}
    for place, sample in enumerate(samples):
        if not sample.ranking:
            places.setdefault((sample.gpu, sample.kind), []).append(place)
    return tuple(
        band_of(*key, [samples[place] for place in own], estimated[own])
        for key, own in sorted(places.items())
        if len(own) >= LEAST_FOR_A_BAND
    )
