"""A study compiled for another machine, as one file that Python runs there."""

import io
import json
import os
import platform
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, Unpack

from iree_explorer.compare.building import flags_for
from iree_explorer.compare.running import to_be_measured
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.ir.errors import InputError
from iree_explorer.predict.setup import GivenTarget, Settings, Setup
from iree_explorer.runtime.devices import Device, kind_of
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.portable import main
from iree_explorer.runtime.portable.devices import X86_LEVELS, cpu_code
from iree_explorer.runtime.portable.job import Job
from iree_explorer.runtime.problems import problem_of
from iree_explorer.runtime.runner import build
from iree_explorer.runtime.timings import key_of, record_of
from iree_explorer.studies.cases import Case, Timed, cases_of
from iree_explorer.support.files import ending_of, write_atomically, writing_to
from iree_explorer.support.result import Result
from iree_explorer.targets.hardware import GPUS
from iree_explorer.toolchain.compiler import compiler_version, digest_of_files
from iree_explorer.toolchain.process import TIMEOUT_S, Limits, limits_for

_PACKAGE = "iree_explorer_runner"  # what the portable folder is called in a bundle
_MAIN = f"""import sys

if sys.version_info < (3, 12):
    sys.exit("A bundle needs Python 3.12 or later.")

from {_PACKAGE}.main import main

main()
"""
_OLDEST_CUDA = "8.0"


@dataclass(frozen=True, repr=False)
class Bundle(Result):
    data: bytes  # a zip file
    count: int
    failures: tuple[Measurement, ...]  # not built; they come back among the results too
    path: str = "bundle.zip"

    @property
    def ok(self) -> bool:
        return not self.failures


def bundle(
    problems: Timed,
    path: str | os.PathLike[str] | None = None,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    device: str = "hip",
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
    progress: Callable[[list[Case]], Iterable[Case]] = iter,
    **settings: Unpack[Settings],
) -> Bundle:
    """Compile problems, a study or both sides of a diff, for a device on another machine."""
    kind, outputs = kind_of(device), [Path(path)] if path else []
    for output in outputs:
        ending_of(output, ["zip"])
    with writing_to(outputs):
        cases = cases_of(problems, target, flags, settings)
        for setup in {case.setup for case in cases}:
            digest_of_files(setup.flags)  # refuses a flag's file as the output
    limits = limits_for(timeout_s, None, cancel)
    data, entries, failures = io.BytesIO(), dict[str, Any](), []
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        count = 0
        for op, setup in progress(cases):
            asked = [to_be_measured(op, setup, Device(kind, "", x)) for x in _archs(kind, setup)]
            if key_of(asked[0]) in entries:  # as when a patch leaves the problem as it is
                continue
            built = [_built(x, setup, limits) for x in asked]
            for measurement, job in built:
                entries[key_of(measurement)] = _entry(archive, len(entries), measurement, job)
            failures += [measurement for measurement, job in built if not job][:1]
            count += 1
        manifest = {
            "iree_version": compiler_version(),
            "device": device,
            "gpus": {name: gpu.arch for name, gpu in GPUS.items()},
            "entries": list(entries.values()),
        }
        archive.writestr(main.MANIFEST, json.dumps(manifest))
        archive.writestr("__main__.py", _MAIN)
        for source in sorted(Path(main.__file__).parent.glob("*.py")):
            archive.write(source, f"{_PACKAGE}/{source.name}")
    for output in outputs:
        write_atomically(output, data.getvalue())
    return Bundle(data.getvalue(), count, tuple(failures), str(path or Bundle.path))


def _archs(kind: str, setup: Setup) -> list[str]:
    """What to build for. A CPU's features are unknown, so the bundle picks among several."""
    if kind == "cpu":
        return list(X86_LEVELS) if platform.machine().lower() in ("x86_64", "amd64") else cpu_code()
    return [{"hip": setup.target.arch.name, "cuda": _OLDEST_CUDA}.get(kind, "")]


def _built(asked: Measurement, setup: Setup, limits: Limits) -> tuple[Measurement, Job | None]:
    try:
        flags = flags_for(asked.op, setup, limits)
    except InputError as error:
        measurement, job = asked.refused(str(error)), None
    else:
        measurement, job = build(asked, flags, limits)
    if measurement.status == "cancelled" or (limits.cancel and limits.cancel.is_set()):
        raise InputError("The bundle was cancelled. What was compiled is in the cache.")
    return measurement, job


def _entry(
    archive: zipfile.ZipFile, number: int, measurement: Measurement, job: Job | None
) -> dict[str, Any]:
    """Adds the job's binaries to the archive, and gives the manifest's entry for them."""
    # A reproducer may name this machine's folders.
    entry = {"record": record_of(measurement.changed(reproducer=""))}
    if not job:
        return entry
    files = {"binary": f"{number}.vmfb", "batch": f"{number}.batch.vmfb"}
    archive.writestr(files["binary"], job.binary)
    archive.writestr(files["batch"], job.batch)
    return {**entry, **files, "op": problem_of(measurement.op).data, "repeats": job.repeats}
