"""Times from real devices, and the bundles that take them elsewhere."""

from collections.abc import Iterator
from pathlib import Path

from iree_explorer.present.markup.blocks import Block, Code, Facts, Grid, Title
from iree_explorer.runtime.devices import Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.portable.main import command_for
from iree_explorer.runtime.timings import Timings
from iree_explorer.studies.bundle import Bundle
from iree_explorer.studies.measuring import MeasuredSweep
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration, significant
from iree_explorer.toolchain.compiler import compiler_version

_MOST_ROWS, _MOST_FAILURES = 40, 10


def measurement_blocks(run: Measurement) -> Iterator[Block]:
    yield Title(str(run.op))
    if not run.ok:
        yield Note("warning" if run.status in ("refused", "cancelled") else "error", run.diagnosis)
        if run.reproducer:
            yield Code("Reproducer", run.reproducer)
    if not run.median_us:
        return
    yield Facts("Run", "measured", list(_facts(run, run.median_us)))
    yield from _which_gpu(run)


def _which_gpu(run: Measurement) -> Iterator[Note]:
    wanted, found = run.wanted_gpu.name, run.ran_on
    if found is None:
        whole = "whole " * (run.device.kind == "hip")
        yield Note("info", f"That device is no {whole}{wanted}: its time says nothing about one.")
    elif not run.on_target:
        advice = f"Give --gpu {found.name.lower()} for estimates of this one."
        yield Note("info", f"That device is an {found.name}, not an {wanted}. {advice}")
    elif wanted not in run.device.name.upper() and not run.gpu:
        reason = "by its architecture and compute units. If it is another, name that with --gpu."
        yield Note("info", f"That device counts as an {wanted}, {reason}")


def _facts(run: Measurement, median_us: float) -> Iterator[tuple[str, str]]:
    yield "Device", str(run.device)
    if changed := _changed_by(run):
        yield "With", changed
    how = f"on the device, in batches of {run.repeats}"
    if run.repeats == 1:
        how = "as imported" if run.error is None else "a call, host overhead included"
    yield "Time", f"{duration(median_us)} {how}"
    if run.quartiles_us:
        low, high = map(duration, run.quartiles_us)
        yield "Spread", f"{low} to {high} between the quartiles of {len(run.times_us)} samples"
    yield "Rate", f"{significant(run.op.flops / median_us / 1e3)} GFLOP/s"
    if run.error is not None:
        match = f"largest error {run.error:.1e}, allowed {run.tolerance:.1e}"
        yield "Result", f"matches NumPy: {match if run.tolerance else 'exactly'}"


def timings_blocks(timings: Timings) -> Iterator[Block]:
    by_device: dict[Device, list[Measurement]] = {}
    for measurement in timings:
        by_device.setdefault(measurement.device, []).append(measurement)
    for device, own in by_device.items():
        yield Title(str(device), f"measured: {sum(x.ok for x in own):,} of {len(own):,}")
        yield Grid(("Problem", "Target", "Median", "Quartiles"), [*map(_cells, own[:_MOST_ROWS])])
        yield from dict.fromkeys(note for x in own if x.ran_on for note in _which_gpu(x))
        if len(own) > _MOST_ROWS:
            yield Note("info", f"{counted(len(own) - _MOST_ROWS, 'more problem')}.")
    for row in timings.bad_rows[:_MOST_ROWS]:
        yield Note("error", str(row))
    if not timings.measurements:
        yield Note("info", "Nothing has been measured.")


def _changed_by(x: Measurement) -> str:
    return " ".join([*(x.patches if x.change else ()), x.tile]).strip()


def _cells(x: Measurement) -> list[str]:
    problem = f"{x.op} {_changed_by(x)}".rstrip()
    if x.median_us is None:
        return [problem, x.target, x.status, x.diagnosis.partition("\n")[0]]
    spread = " to ".join(map(duration, x.quartiles_us or ()))
    return [problem, x.target, duration(x.median_us), spread]


def measured_sweep_blocks(sweep: MeasuredSweep) -> Iterator[Block]:
    if sweep.running:
        yield Note("info", f"Measuring: {sweep.done:,} of {sweep.total:,}.")
    elif error := sweep.error:
        yield Note("error", f"Stopped at {sweep.done:,} of {sweep.total:,}: {error}")
    yield from timings_blocks(sweep.timings)


def bundle_blocks(bundle: Bundle) -> Iterator[Block]:
    built = counted(bundle.count - len(bundle.failures), "problem")
    yield Title(bundle.path, f"{built}, {len(bundle.data) / 2**10:,.0f} KiB")
    for failed in bundle.failures[:_MOST_FAILURES]:
        yield Note("error", f"{failed.op}: {failed.diagnosis.splitlines()[0]}")
    if len(bundle.failures) > _MOST_FAILURES:
        yield Note("error", f"{len(bundle.failures) - _MOST_FAILURES:,} more were not built.")
    install = f"pip install iree-base-runtime=={compiler_version()}"
    run = command_for(Path(bundle.path).name)
    yield Code("On the other machine, with Python 3.12 or later", f"{install}\n{run}")
