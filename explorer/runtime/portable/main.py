"""What `python bundle.zip` runs."""

import argparse
import json
import math
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from . import worker
from .devices import Device, cpu_code, read_uri
from .errors import CannotRun
from .job import Job, Problem, refusal
from .log import Log, Record, device_record

MANIFEST = "manifest.json"

_FINDING_S = 120


def command_for(name: str) -> str:
    return shlex.join(["python", name, "-o", f"{Path(name).stem}.timings.jsonl"])


def main() -> None:
    path = Path(sys.argv[0])
    with ZipFile(path) as archive:
        manifest = json.loads(archive.read(MANIFEST))
    parser = argparse.ArgumentParser(description="Check and time this bundle's problems.")
    results = Path(f"{path.stem}.timings.jsonl")
    parser.add_argument("-o", "--output", type=Path, default=results, help="resumed if it exists")
    parser.add_argument("--device", default=manifest["device"], help="such as hip://1, for GPU 1")
    parser.add_argument(
        "--gpu", type=str.lower, choices=manifest["gpus"], help="which it is, if it doesn't say"
    )
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one problem")
    options = parser.parse_args()
    if options.output.suffix.lower() != ".jsonl":
        parser.error("the output's name must end in .jsonl")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that nothing is left behind
    try:
        ok = _run_all(path, manifest, options)
    except (CannotRun, OSError) as error:
        parser.exit(2, f"Error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. Start it again to go on.\n")
    print(f"Bring {options.output} back to iree-explorer.")
    sys.exit(0 if ok else 1)


def _run_all(path: Path, manifest: dict[str, Any], options: argparse.Namespace) -> bool:
    device = _device(path, manifest, options.device)
    if options.gpu and manifest["gpus"][options.gpu] != device.arch:
        raise CannotRun(f"This {device} can't be an {options.gpu.upper()}.")
    device, entries = _entries_for(device, manifest["entries"])
    print(f"{len(entries):,} to measure on this {device}")
    here = {"device": device_record(device)} | ({"gpu": options.gpu} if options.gpu else {})
    log, ok = Log(options.output), True
    for done, entry in enumerate(entries, 1):
        if log.answer_to(record := entry["record"] | here):
            continue
        if "op" in entry:  # else its record says why it wasn't built
            record |= _run(path, entry, device, options.timeout)
        log.add(record)
        ok &= record["status"] == "ok"
        times, diagnosis = record["times_us"], record["diagnosis"].partition("\n")[0]
        result = f"{statistics.median(times):,.2f} us" if times else diagnosis
        label = " ".join([record["problem"], *record.get("patches", ())])
        print(f"{done:,}/{len(entries):,} {label}: {result}", flush=True)
    return ok


def _device(path: Path, manifest: dict[str, Any], uri: str) -> Device:
    if (kind := read_uri(manifest["device"])[0]) != read_uri(uri)[0]:
        raise CannotRun(f"This bundle has code for no {uri}, only for a device of kind {kind}.")
    try:
        found = _ask(path, partial(worker.finding, uri=uri), _FINDING_S)
    except CannotRun as error:
        advice = "For another kind of device, make the bundle again with --device."
        raise CannotRun(f"{str(error).splitlines()[0]}\n{advice}") from None
    if "status" in found:
        needed = f"iree-base-runtime=={manifest['iree_version']}"
        raise CannotRun(f"{found['diagnosis']}\nIs {needed} installed?")
    return Device(**found)


def _entries_for(device: Device, entries: list[Any]) -> tuple[Device, list[Any]]:
    """Those with the best code that the device can run. A CPU is named after the code it ran."""
    by_arch: dict[str, list[Any]] = {}
    for entry in entries:
        by_arch.setdefault(entry["record"]["device"]["arch"], []).append(entry)
    if device.kind == "cpu":
        usable = cpu_code()
    elif device.kind == "cuda":  # PTX runs on any later GPU
        usable = [arch for arch in by_arch if float(arch) <= float(device.arch)]
    else:
        usable = [device.arch]
    for arch in filter(by_arch.__contains__, usable):
        return device._replace(arch=arch) if device.kind == "cpu" else device, by_arch[arch]
    raise CannotRun(
        f"This bundle has code for {' and '.join(by_arch)}, and none for this {device}."
    )


def _run(path: Path, entry: dict[str, Any], device: Device, timeout_s: float) -> Record:
    op, memory = Problem(entry["op"]), math.inf
    if sys.platform == "linux":
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if reason := refusal(op, device, memory / 2, timeout_s):
        return {"status": "refused", "diagnosis": reason}
    with ZipFile(path) as archive:
        job = Job(archive.read(entry["binary"]), archive.read(entry["batch"]), entry["repeats"])
    return _ask(path, partial(worker.running, op=op, device=device, job=job), timeout_s)


def _ask(path: Path, command: Callable[[Path], list[str]], timeout_s: float) -> Record:
    """The worker's answer, or the status and diagnosis of its failure."""
    search = os.pathsep.join(filter(None, [str(path.resolve()), os.environ.get("PYTHONPATH")]))
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as folder:
        try:
            done = subprocess.run(
                command(Path(folder)),
                env=os.environ | {"PYTHONPATH": search},
                capture_output=True,
                errors="replace",
                timeout=timeout_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return {"status": "timeout", "diagnosis": f"It was stopped after {timeout_s:g} s."}
        if not done.returncode:
            return worker.answer(Path(folder))
    last = done.stderr.strip().rpartition("\n")[2][:240]
    return {
        "status": "crash" if done.returncode < 0 else "error",
        "diagnosis": f"The runtime ended with status {done.returncode}. {last}",
    }
