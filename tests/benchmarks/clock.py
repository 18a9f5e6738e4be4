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
BUILD = [*hip_flags(TARGET), "-o", os.devnull]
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


def _line(work, ours, theirs, ratio, bars, verdict):
    print(f"| {work} | {ours} | {theirs} | {ratio} | {bars} | {verdict} |", flush=True)


def _verdict(short_of_bar, short_of_goal):
    if short_of_bar > 1:
        return f"MISSED by {short_of_bar:.2f}x"
    return "goal met" if short_of_goal <= 1 else f"{short_of_goal:.1f}x to go"


heading = functools.partial(_line, "Work", "Ours", "Compiler", "Ratio", "Must; goal", "Distance")


def against(work, ours, theirs, must=None, goal=None):
    ratio = theirs / ours
    bars = (f"{must:,}x; {goal:,}x", _verdict(must / ratio, goal / ratio)) if must else ("", "")
    _line(work, _time(ours), _time(theirs), f"{ratio:,.{int(ratio < 100)}f}x", *bars)


def within(work, ours, must=None, goal=None):
    bars = "", ""
    if must:
        bars = (
            "; ".join(map(_time, filter(None, (must, goal)))),
            _verdict(ours / must, ours / (goal or must)),
        )
    _line(work, _time(ours), "", "", *bars)


def growth(work, small, large, note=""):
    _line(work, f"{_time(small)} to {_time(large)}", "", f"{large / small:.1f}x{note}", "", "")
