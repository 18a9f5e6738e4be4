"""The latency model refitted to a user's own timings."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from random import Random
from statistics import median

from iree_explorer.inputs.flags import as_data
from iree_explorer.inputs.lines import parse_op
from iree_explorer.ir.errors import InputError
from iree_explorer.model.latency import Timing
from iree_explorer.model.profile import PUBLIC, Band, Profile, Timed
from iree_explorer.predict.prediction import predict
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.support.result import Result
lazy from iree_explorer.tuning import fitting
lazy from iree_explorer.tuning.fitting import Sample

LEAST_PROBLEMS = 10
MOST_TIMINGS = 2000  # more would only slow the fit
_MOST_FACTOR = 5  # no clock, power limit or compiler version is this far from the public timings
_MOST_ERROR = (
    0.5  # a median error over this, after the fit, means that the times are something else
)
# A few timings mostly show one overall factor. The other constants move only on good evidence.
_PULLS = dict.fromkeys(Timing._fields, 0.1) | {"scale": 0.01}


@dataclass(frozen=True, repr=False)
class Calibration(Result):
    """`before` is the public profile's error on the timings, and `after` is cross-validated."""

    profile: Profile
    before: Band
    after: Band
    left_out: Mapping[str, int]  # how many timings, by the reason

    def to_dict(self) -> dict[str, object]:
        errors = {"before": self.before._asdict(), "after": self.after._asdict()}
        return errors | {"timing": self.profile.timing._asdict(), "left_out": dict(self.left_out)}


def calibrate(
    timings: Iterable[Measurement | Timed] | Profile, name: str = "your timings"
) -> Calibration:
    """Refit to those of the timings that were taken on their target's own GPU.

    A profile stands for the timings that it was fitted to. If a refit would do no better on them
    than the public constants, the new profile keeps those.
    """
    found, left_out = [], Counter[str]()
    for timing in timings.timings if isinstance(timings, Profile) else timings:
        try:
            timed = timing if isinstance(timing, Timed) else _timed(timing)
            found.append((timed, _sample(timed)))
        except InputError as error:
            left_out[str(error)] += 1
    if len(found) > MOST_TIMINGS:
        left_out[f"a random {MOST_TIMINGS:,} are enough."] = len(found) - MOST_TIMINGS
        found = Random(0).sample(found, MOST_TIMINGS)
    samples = [sample for _, sample in found]
    if (count := len({x.problem for x in samples})) < LEAST_PROBLEMS:
        reasons = "".join(f" {n:,} left out: {why}" for why, n in left_out.most_common(3))
        raise InputError(
            f"Calibrating needs {LEAST_PROBLEMS} problems timed on the target's GPU, and there"
            f" are {count}.{reasons}"
        )

    gpus = tuple(sorted({x.gpu for x in samples}))
    constants, estimated = PUBLIC.timing, fitting.estimates(samples, PUBLIC.timing)
    _check_units(median(x.time_us / us for x, us in zip(samples, estimated)))
    before = after = fitting.band_of(" and ".join(gpus), "all", samples, estimated)
    refitted = fitting.cross_validated(samples, constants, _PULLS)
    if (band := fitting.band_of(before.gpu, "all", samples, refitted)).median < before.median:
        constants, estimated, after = fitting.fit(samples, constants, _PULLS), refitted, band
    if after.median > _MOST_ERROR or after.high > _MOST_FACTOR**2 * after.low:
        raise InputError(
            f"No profile fits these timings: the median error would be {after.median:.0%}, and"
            f" {after.p90:.0%} at the 90th percentile. Check that they are kernel times."
        )
    kept = tuple([timed for timed, _ in found])
    profile = Profile(name, constants, fitting.bands(samples, estimated), gpus, kept)
    return Calibration(profile, before, after, left_out)


def _check_units(factor: float) -> None:
    if not 1 / _MOST_FACTOR < factor < _MOST_FACTOR:
        raise InputError(
            f"These timings are typically {factor:,.4g} times the estimates, which no GPU explains."
            " Check that they are kernel times, in microseconds."
        )


def _timed(timing: Measurement) -> Timed:
    if timing.median_us is None:
        raise InputError("the run failed.")
    if timing.ran_on is None:
        raise InputError(f"the device was not the target's GPU, but {timing.device}.")
    if timing.change and (timing.patches or not timing.tile):
        raise InputError("it is of a patch's kernels.")
    gpu = timing.ran_on.name
    return Timed(str(timing.op), timing.target, gpu, timing.flags, timing.tile, timing.median_us)


def _sample(timed: Timed) -> Sample:
    problem, target, gpu, flags, tile, time_us = timed
    prediction = predict(parse_op(problem), target, as_data(flags), gpu=gpu, tile=tile or None)
    if not prediction.latency_us:
        raise InputError("the pinned compiler is predicted to give no kernel.")
    return Sample.of(prediction, time_us)._replace(rivalry=f"{problem} {gpu}")
