"""What the parts of the speed benchmark share."""

import functools
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import iree_explorer as ix
from iree_explorer.toolchain.command_lines import hip_flags

BIN = Path(sys.executable).parent
TARGET = "mi300x"
BUILD = [*hip_flags(ix.Matmul(m=1, n=1, k=1), TARGET, ()), "-o", os.devnull]
CONFIGURE = [*BUILD, "--compile-to=executable-configurations"]


def seconds(action, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def process(*command, source=None):
    return lambda: subprocess.run(command, input=source, text=True, capture_output=True, check=True)


def command(*words):
    return process(BIN / "iree-explorer", *map(str, words))


def looped(ops, flags=CONFIGURE):
    """Seconds a problem, in a loop over the `iree-compile` on PATH."""
    calls = (process(BIN / "iree-compile", "-", *flags, source=ix.to_mlir(op)) for op in ops)
    return statistics.mean(map(seconds, calls))


def _time(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def _line(work, ours, theirs="", ratio=""):
    print(f"| {work} | {ours} | {theirs} | {ratio} |", flush=True)


heading = functools.partial(_line, "Work", "Ours", "Compiler", "Ratio")


def against(work, ours, theirs):
    ratio = theirs / ours
    _line(work, _time(ours), _time(theirs), f"{ratio:,.{int(ratio < 100)}f}x")


def within(work, ours):
    _line(work, _time(ours))


def growth(work, small, large, note=""):
    _line(work, f"{_time(small)} to {_time(large)}", ratio=f"{large / small:.1f}x{note}")
