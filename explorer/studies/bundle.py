"""A study compiled for another machine, as one file that Python runs there."""

import io
import json
import os
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Unpack

from iree_explorer.compare.building import compiler_flags
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.predict.setup import GivenTarget, Settings
from iree_explorer.runtime import remote
from iree_explorer.runtime.devices import KINDS, Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import build
from iree_explorer.runtime.timings import record_of
from iree_explorer.studies.cases import Case, cases_of
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.study import Study
from iree_explorer.support.files import ending_of, write_atomically, writing_to
from iree_explorer.support.result import Result
from iree_explorer.toolchain.compiler import compiler_version
from iree_explorer.toolchain.process import TIMEOUT_S, Limits

_MAIN = f"from {remote.__name__} import main\n\nmain()\n"


@dataclass(frozen=True, repr=False)
class Bundle(Result):
    data: bytes  # a zip file
    count: int
    failures: tuple[Measurement, ...]  # of compiles; they come back among the results too
    path: str = "bundle.zip"

    @property
    def ok(self) -> bool:
        return not self.failures


def bundle(
    problems: Study | Plan | Problems,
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
    """Compile problems, or a study, for the target's GPU or another kind of device elsewhere."""
    if device not in KINDS:
        raise unknown("device", device, KINDS)
    outputs = [Path(path)] if path else []
    for output in outputs:
        ending_of(output, ["zip"])
    with writing_to(outputs):
        cases = cases_of(problems, target, flags, settings)
    limits = Limits(timeout_s, None, cancel)
    data, jobs, failures = io.BytesIO(), [], []
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for number, (op, setup) in enumerate(progress(cases)):
            own, given = setup.target, compiler_flags(setup)
            arch = {"hip": own.arch.name, "cuda": "8.0"}.get(device, "")
            asked = Measurement(op, own.name, given, Device(device, "", arch), "refused")
            asked, job = build(asked, own, limits)
            if asked.status == "cancelled":
                raise InputError("The bundle was cancelled. What was compiled is in the cache.")
            if job:
                archive.writestr(f"{number}.vmfb", job.binary)
                archive.writestr(f"{number}.batch.vmfb", job.batch)
            else:
                failures.append(asked)
            # A reproducer may name this machine's folders.
            record = record_of(asked.changed(reproducer=""))
            jobs.append({"asked": record, "repeats": job.repeats if job else None})
        manifest = {"iree_version": compiler_version(), "device": device, "jobs": jobs}
        archive.writestr(remote.MANIFEST, json.dumps(manifest))
        archive.writestr("__main__.py", _MAIN)
        package = Path(__file__).parents[1]
        for source in sorted(package.rglob("*.py")):
            archive.write(source, Path("iree_explorer", source.relative_to(package)))
    for output in outputs:
        write_atomically(output, data.getvalue())
    return Bundle(data.getvalue(), len(cases), tuple(failures), str(path or Bundle.path))
