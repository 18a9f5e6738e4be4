"""What runs when a bundle is started. It needs only iree-base-runtime and NumPy."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from iree_explorer.ir.errors import InputError
from iree_explorer.runtime import worker
from iree_explorer.runtime.devices import KINDS, Device
from iree_explorer.runtime.job import Job, refusal
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.timings import Log, from_record, key_of
from iree_explorer.support.words import duration

MANIFEST = "manifest.json"


class _ChildFailed(Exception):
    """With a status and a diagnosis."""


def command_for(name: str) -> str:
    return shlex.join(["python", name, "-o", f"{Path(name).stem}.timings.jsonl"])


def main() -> None:
    path = Path(sys.argv[0])
    parser = argparse.ArgumentParser(description="Check and time this bundle's problems.")
    results = Path(f"{path.stem}.timings.jsonl")
    parser.add_argument("-o", "--output", type=Path, default=results, help="resumed if it exists")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one problem")
    arguments = parser.parse_args()
    try:
        ok = _run_all(path, arguments.output, arguments.timeout)
    except (InputError, OSError) as error:
        parser.exit(2, f"Error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. Start it again to go on.\n")
    print(f"Bring {arguments.output} back to iree-explorer.")
    sys.exit(0 if ok else 1)


def _run_all(path: Path, output: Path, timeout_s: float) -> bool:
    archive = zipfile.ZipFile(path)
    manifest = json.loads(archive.read(MANIFEST))
    device = _device(path, manifest)
    jobs = [
        (number, asked.changed(device=device), job["repeats"])
        for number, job in enumerate(manifest["jobs"])
        if (asked := from_record(job["asked"])).device.arch == device.arch or device.kind != "hip"
    ]
    if not jobs:
        raise InputError(f"This bundle has no code for {device}. Make one for that target.")
    print(f"{len(jobs):,} of {len(manifest['jobs']):,} problems are for this {device}")
    log = Log(output)
    for done, (number, asked, repeats) in enumerate(jobs, 1):
        if log.is_settled(key_of(asked)):
            continue
        if repeats:
            job = Job(archive.read(f"{number}.vmfb"), archive.read(f"{number}.batch.vmfb"), repeats)
            asked = _run(path, asked, job, timeout_s)
        log.add(asked)
        result = duration(asked.median_us) if asked.median_us else asked.diagnosis.split("\n")[0]
        print(f"{done:,}/{len(jobs):,} {asked.op}: {result.replace('µ', 'u')}", flush=True)
    return log.timings(key_of(asked) for _, asked, _ in jobs).ok


def _device(path: Path, manifest: dict[str, Any]) -> Device:
    kind = manifest["device"]
    try:
        found = _ask(path, partial(worker.finding, kinds=(kind,)), 60)
    except _ChildFailed as failed:
        needed = f"iree-base-runtime=={manifest['iree_version']}"
        raise InputError(f"{failed.args[1]} Is {needed} installed?") from None
    if found is None:
        raise InputError(
            f"This bundle is for a device of kind {kind} ({KINDS[kind]}), and IREE's runtime finds"
            " none here. For another kind, make it again with --device."
        )
    return Device(*found)


def _run(path: Path, asked: Measurement, job: Job, timeout_s: float) -> Measurement:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if reason := refusal(asked.op, asked.device, memory // 2, timeout_s):
        return asked.changed(diagnosis=reason)
    try:
        command = partial(worker.running, problem=str(asked.op), device=asked.device, job=job)
        return asked.answered(**_ask(path, command, timeout_s))
    except _ChildFailed as failed:
        return asked.changed(status=failed.args[0], diagnosis=failed.args[1])


def _ask(path: Path, command: Callable[[str], list[str]], timeout_s: float) -> Any:
    search = os.pathsep.join(filter(None, [str(path.resolve()), os.environ.get("PYTHONPATH")]))
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as folder:
        try:
            done = subprocess.run(
                command(folder),
                env=os.environ | {"PYTHONPATH": search},
                capture_output=True,
                errors="replace",
                timeout=timeout_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise _ChildFailed("timeout", f"It was stopped after {timeout_s:g} s.") from None
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2][:240]
            status = "crash" if done.returncode < 0 else "error"
            raise _ChildFailed(status, f"The runtime ended with status {done.returncode}. {last}")
        return worker.answer(folder)
