"""A child process with a time limit and a memory cap, which never outlives its call."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Event
from typing import Any, Literal, NamedTuple

import psutil

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.errors import InputError

type Status = Literal["ok", "error", "crash", "timeout", "out of memory", "cancelled"]

TIMEOUT_S = 120.0

_POLL_S = 0.05
_KEPT_LOG_BYTES = 2**20
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_MEMORY = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)
_CGROUP_CPU = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
# Signals that somebody sent, which say nothing about the child.
_SENT: dict[str, Status] = {
    "SIGINT": "cancelled",
    "SIGTERM": "cancelled",
    "SIGHUP": "cancelled",
    "SIGKILL": "out of memory",
    "SIGXCPU": "timeout",
}
# What a program says as it dies of a limit on its memory or its threads, such as `ulimit -v`.
_STARVED = re.compile(
    r"ERROR: out of memory|bad_alloc|failed to map segment|pthread_create failed|MemoryError"
)
_LEAST_WINDOWS_CRASH = 0xC0000000
# It waits for its input to close, which happens when we die. Then it cleans up in our place.
_GUARD = 'trap "" HUP INT TERM; read _; kill -KILL "$0"; [ -z "$1" ] || rm -rf -- "$1"'


class Limits(NamedTuple):
    timeout_s: float = TIMEOUT_S
    memory_bytes: int | None = None  # None: three quarters of what is available
    cancel: Event | None = None

    def memory_cap(self, held: int = 0) -> int:
        return self.memory_bytes or (held + available_memory()) * 3 // 4


def limits_for(timeout_s: float, memory_bytes: int | None, cancel: Event | None) -> Limits:
    if not timeout_s > 0 or (memory_bytes is not None and not memory_bytes > 0):
        raise InputError("The time limit and the memory cap must be above zero.")
    return Limits(timeout_s, memory_bytes, cancel)


class Finished(NamedTuple):
    status: Status
    detail: str  # what happened, in words that follow the program's name
    log: str
    seconds: float


def available_memory() -> int:
    """Free memory, or what is left of this container's limit if that is less."""
    limits = [psutil.virtual_memory().available]
    for limit, statistics, used in _CGROUP_MEMORY:
        with contextlib.suppress(OSError, ValueError, LookupError):
            lines = (_CGROUP / statistics).read_text().splitlines()
            in_use = int(dict(line.split() for line in lines)[used])
            limits.append(max(0, int((_CGROUP / limit).read_text()) - in_use))
    return min(limits)


def available_cores() -> int:
    """Those that this process may run on, or its container's quota if that is less."""
    counts = [os.process_cpu_count() or 1]
    for names in _CGROUP_CPU:
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((_CGROUP / x).read_text() for x in names).split())
            counts += [ceil_div(quota, period)] * (quota > 0)
    return min(counts)


def run_child(command: Sequence[str], limits: Limits, folder: Path | None = None) -> Finished:
    """`folder` is a temporary one that the caller removes. The child's own such files go there."""
    start = time.monotonic()
    environment = os.environ | dict.fromkeys(("TMPDIR", "TMP") if folder else (), str(folder))
    with tempfile.TemporaryFile() as output:
        child = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment
        )
        try:
            with _guarded(child.pid, folder):
                status, detail = _watch(child, limits, start)
        finally:
            _kill(child)
        output.seek(0)
        log = output.read(_KEPT_LOG_BYTES).decode(errors="replace")
    if status in ("error", "crash") and _STARVED.search(log):
        status, detail = "out of memory", "was refused memory or threads by this machine"
    return Finished(status, detail, log, time.monotonic() - start)


@contextlib.contextmanager
def _guarded(pid: int, folder: Path | None) -> Iterator[None]:
    """If this process is killed outright, a shell ends the child and removes its folder."""
    if os.name != "posix":
        yield
        return
    command = ["/bin/sh", "-c", _GUARD, str(pid), str(folder or "")]
    streams: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, stdin=subprocess.PIPE, **streams) as guard:
        try:
            yield
        finally:
            guard.kill()


def _watch(child: psutil.Popen, limits: Limits, start: float) -> tuple[Status, str]:
    while True:
        with contextlib.suppress(psutil.TimeoutExpired):
            return _ending(child.wait(_POLL_S) or 0)
        if limits.cancel and limits.cancel.is_set():
            return "cancelled", "was cancelled"
        if time.monotonic() - start > limits.timeout_s:
            return "timeout", f"was stopped at the time limit of {limits.timeout_s:g} s"
        with contextlib.suppress(psutil.NoSuchProcess):
            held = child.memory_info().rss
            # What is free is asked again, since other children may be growing too.
            if held > (cap := limits.memory_cap(held)):
                return "out of memory", f"was stopped at the memory cap of {cap / 2**20:,.0f} MiB"


def _ending(code: int) -> tuple[Status, str]:
    if code >= _LEAST_WINDOWS_CRASH:
        return "crash", f"crashed with exception {code:#X}"
    if code >= 0:
        return ("error", f"failed with exit status {code}") if code else ("ok", "finished")
    name = signal.Signals(-code).name
    if name == "SIGXFSZ":
        raise OSError(errno.EFBIG, "A file passed this machine's limit on their size (ulimit -f)")
    if name in _SENT:
        return _SENT[name], f"was ended from outside by {name}"
    return "crash", f"crashed with {name}"


def _kill(child: psutil.Popen) -> None:
    if child.is_running():
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in (*child.children(recursive=True), child):
                process.kill()
        child.wait()
