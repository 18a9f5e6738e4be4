"""The latency model refitted to a user's own timings."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from random import Random

from iree_explorer.inputs.flags import as_data
from iree_explorer.ir.errors import InputError
from iree_explorer.model.profile import PUBLIC, Band, Profile
from iree_explorer.predict.prediction import predict
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.support.result import Result
lazy from iree_explorer.tuning import fitting
lazy from iree_explorer.tuning.fitting import Sample

LEAST_PROBLEMS = 10
MOST_TIMINGS = 2000  # more would only slow the fit
_PULL = 0.1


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


def calibrate(timings: Iterable[Measurement], name: str = "your timings") -> Calibration:
    """Refit to those of the timings that were taken on their target's own GPU."""
    samples, left_out = [], Counter[str]()
    for timing in timings:
        found = _sample(timing)
        if isinstance(found, Sample):
            samples.append(found)
        else:
            left_out[found] += 1
    if len(samples) > MOST_TIMINGS:
        left_out[f"a random {MOST_TIMINGS:,} are enough."] = len(samples) - MOST_TIMINGS
        samples = Random(0).sample(samples, MOST_TIMINGS)
    if (count := len({x.problem for x in samples})) < LEAST_PROBLEMS:
        reasons = "".join(f" {n:,} left out: {why}" for why, n in left_out.most_common(3))
        raise InputError(
            f"Calibrating needs {LEAST_PROBLEMS} problems timed on the target's GPU, and there"
            f" are {count}.{reasons}"
        )
    gpus = " and ".join(sorted({x.gpu for x in samples}))
    before = fitting.estimates(samples, PUBLIC.timing)
    after = fitting.cross_validated(samples, PUBLIC.timing, _PULL)
    return Calibration(
        Profile(name, fitting.fit(samples, PUBLIC.timing, _PULL), fitting.bands(samples, after)),
        fitting.band_of(gpus, "all", samples, before),
        fitting.band_of(gpus, "all", samples, after),
        left_out,
    )


def _sample(timing: Measurement) -> Sample | str:
    """Or why the timing can't be one."""
    if timing.median_us is None:
        return "the run failed."
    if not timing.on_target:
        return f"the device was not the target's GPU, but {timing.device}."
    try:
        prediction = predict(
            timing.op, timing.target, as_data(timing.flags), tile=timing.tile or None
        )
    except InputError as error:
        return str(error)
    if not prediction.latency_us:
        return "the pinned compiler is predicted to give no kernel."
    return Sample.of(prediction, timing.median_us, timing.tile)
