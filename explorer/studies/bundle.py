"""A study compiled for another machine, as one file that Python runs there."""

import io
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import iree_explorer
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.present.markup.blocks import Block, Code, Note, Title
from iree_explorer.runtime import remote
from iree_explorer.runtime.devices import KINDS, Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import build
from iree_explorer.runtime.timings import record_of
from iree_explorer.studies.cases import Case, Problems, cases_of
from iree_explorer.support.files import write_atomically
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted
from iree_explorer.toolchain.compiler import compiler_version
from iree_explorer.toolchain.process import TIMEOUT_S, Limits

_MAIN = f"from {remote.__name__} import main\n\nmain()\n"
_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Bundle(Displayable):
    data: bytes  # a zip file
    count: int
    failures: tuple[Measurement, ...]  # of compiles; they come back among the results too
    path: str = "bundle.zip"

    @property
    def ok(self) -> bool:
        return not self.failures

    def blocks(self) -> Iterator[Block]:
        built = counted(self.count - len(self.failures), "problem")
        yield Title(self.path, f"{built}, {len(self.data) / 2**20:.1f} MiB")
        for failed in self.failures[:_SHOWN]:
            yield Note("error", f"{failed.op}: {failed.diagnosis.splitlines()[0]}")
        install = f"pip install iree-base-runtime=={compiler_version()}"
        run = remote.command_for(Path(self.path).name)
        yield Code("On the other machine, with Python 3.11 or later", f"{install}\n{run}")


def bundle(
    problems: Problems,
    path: str | os.PathLike[str] | None = None,
    target: str | None = None,
    flags: Iterable[str] = (),
    *,
    device: str = "hip",
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
    progress: Callable[[list[Case]], Iterable[Case]] = iter,
) -> Bundle:
    """Compile problems, or a study, for the target's GPU or another kind of device elsewhere."""
    if device not in KINDS:
        raise unknown("device", device, KINDS)
    cases, limits = cases_of(problems, target, flags), Limits(timeout_s, None, cancel)
    data, jobs, failures = io.BytesIO(), [], []
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for number, (op, own, given) in enumerate(progress(cases)):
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
        package = Path(iree_explorer.__file__).parent
        for source in sorted(package.rglob("*.py")):
            archive.write(source, Path("iree_explorer", source.relative_to(package)))
    if path is not None:
        write_atomically(Path(path).expanduser(), data.getvalue())
    return Bundle(data.getvalue(), len(cases), tuple(failures), str(path or Bundle.path))
