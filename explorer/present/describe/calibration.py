"""What a calibration changed."""

from collections.abc import Iterator

from iree_explorer.model.latency import Timing
from iree_explorer.model.profile import PUBLIC
from iree_explorer.present.markup.blocks import Block, Grid, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted
from iree_explorer.tuning.calibration import Calibration


def calibration_blocks(calibration: Calibration) -> Iterator[Block]:
    yield Title(
        f"Calibration on {calibration.after.gpu}", counted(calibration.after.timings, "timing")
    )
    rows = [("Before", calibration.before), ("After, cross-validated", calibration.after)]
    rows += [(f"  {band.kind}, {band.gpu}", band) for band in calibration.profile.bands]
    yield Grid(
        ("Error", "Timings", "Median", "90th percentile"),
        [(name, f"{x.timings:,}", f"{x.median:.1%}", f"{x.p90:.1%}") for name, x in rows],
    )
    if calibration.profile.timing == PUBLIC.timing:
        yield Note(
            "info", "A refit does no better on these timings, so the constants stay as they are."
        )
    for reason, count in calibration.left_out.items():
        yield Note("warning", f"{counted(count, 'timing')} left out: {reason}")
    constants = zip(Timing._fields, PUBLIC.timing, calibration.profile.timing)
    yield Grid(
        ("Constant", "Public", "Refitted"),
        [(name, f"{old:g}", f"{new:g}") for name, old, new in constants if old != new],
    )
