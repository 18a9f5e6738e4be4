"""Timings from a file: our own, or a spreadsheet of problems and times."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from iree_explorer.inputs.commands import read_command
from iree_explorer.inputs.entries import BadRow
from iree_explorer.inputs.records import Record, read_records
from iree_explorer.inputs.sources import as_op
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.runtime.devices import MODEL, Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.portable.log import is_timings
from iree_explorer.runtime.timings import Timings, from_text
from iree_explorer.support.files import as_text, read_text
from iree_explorer.targets.hardware import GPUS, gpu_for
from iree_explorer.targets.known import Target, find_target

_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "usec": 1.0, "ms": 1e3, "msec": 1e3, "s": 1e6, "sec": 1e6}
_TIME = re.compile(
    r"(?:(?:kernel|gpu|measured|median|mean|avg)_)?"
    r"(?:time|latency|duration|runtime|measured|median|mean|avg)(?:_in)?_(\w+)|(us|ms|ns)"
)
_UNITS = re.compile(r"(\d{1,4})[ -]?(?:CUs?|compute units)\b", re.IGNORECASE)
_ARCH = re.compile(r"gfx\w+")
_NO_MODEL = re.compile(r"(AMD )?(Radeon Graphics|Instinct|GPU)", re.IGNORECASE)


def read_timings(path: str | os.PathLike[str], target: str | None = None) -> Timings:
    """What `measure` or a bundle wrote, or a CSV with a problem and a `time_us` in each row.

    `target` is for rows that name none. A row's time is of its target's GPU, unless a `gpu` or a
    `device` column names another.
    """
    path = Path(path).expanduser()
    return parse_timings(read_text(path), target, str(path))


def parse_timings(data: str | bytes, target: str | None = None, name: str = "The file") -> Timings:
    """`read_timings` for a paste or an upload."""
    text = as_text(data, name)
    if is_timings(text):
        return from_text(text, name)
    found, bad = [], []
    columns: dict[int, tuple[str, float]] = {}
    for record in read_records(text, set()) or ():
        if isinstance(record, BadRow):
            bad.append(record)
            continue
        if id(record.columns) not in columns:
            columns[id(record.columns)] = _time_column(record, name)
        try:
            found.append(_measurement(record, *columns[id(record.columns)], target))
        except InputError as error:
            bad.append(BadRow(record.where, str(error)))
    if not found:
        cause = f", {bad[0]}" if bad else " has no rows under a header with a problem and time_us."
        raise InputError(f"{name}{cause}")
    return Timings(found, bad)


def _time_column(record: Record, name: str) -> tuple[str, float]:
    names = record.columns.names
    if "limiter" in names:  # an exported sweep, whose own latency is an estimate
        names = [column for column in names if not column.startswith("latency")]
    matches = filter(None, map(_TIME.fullmatch, names))
    units = {x[0]: _MICROSECONDS[unit] for x in matches if (unit := x[1] or x[2]) in _MICROSECONDS}
    if not units:
        raise InputError(f"{name} has no measured time with its unit. Name the column time_us.")
    if len(units) > 1 and "time_us" not in units:
        raise InputError(f"{name} has times in {' and '.join(units)}. Call the one to use time_us.")
    column = "time_us" if "time_us" in units else next(iter(units))
    return column, units[column]


def _measurement(record: Record, column: str, unit: float, default: str | None) -> Measurement:
    cells = record.cells
    if len(record.ops) != 1:
        raise InputError("A time is of one problem, not of a range.")
    if not (named := cells.get("target", default)):
        raise InputError("It names no target. Add a target column, or give one with --target.")
    target = find_target(named)
    gpu = GPUS.get(cells.get("gpu", "").lower())
    is_other = gpu and gpu.arch == target.arch.name and gpu is not gpu_for(target)
    patches = cells.get("patches", "")
    return Measurement(
        as_op(record.ops[0], "have a measured time"),
        target.name,
        read_command(cells.get("flags", ""), from_file=True).flags,
        _device(cells, target),
        "ok",
        times_us=(unit * _time(cells.get(column, ""), record.columns.decimal_mark),),
        tile=cells.get("tile", "") if "=" in cells.get("tile", "") else "",
        gpu=cells["gpu"].lower() if is_other else None,
        patches=(patches,) if patches else (),
        change=patches,
    )


def _time(text: str, decimal_mark: str) -> float:
    """Thousands may be grouped where the decimals show which mark is which."""
    grouping = ",.".replace(decimal_mark, "")
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{grouping}]\d{{3}}", text):
        raise InputError(
            f"The time {text} may be a fraction or thousands. Write it without groups."
        )
    whole, mark, decimals = text.partition(decimal_mark)
    if re.fullmatch(rf"\d{{1,3}}([{grouping}'\s]\d{{3}})+", whole) and not whole.startswith("0"):
        text = re.sub(r"\D", "", whole) + mark + decimals
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 1e-9 < value < 1e15:
        raise InputError(f"A time is a number above zero, not {shorten(text)}.")
    return value


def _device(cells: Mapping[str, str], target: Target) -> Device:
    """From free text, such as "MI300X CPX" or "AMD Radeon Graphics (gfx942, 304 CUs)"."""
    text = cells.get("device") or cells.get("gpu") or target.arch.name
    name = re.sub(r"^AMD GPU: | ?\((gfx\w+|\d+ CUs|hip://\d+|, )+\)$", "", text)
    arch = found[0] if (found := _ARCH.search(text.lower())) else target.arch.name
    if name.lower() in (target.name, target.arch.name):
        name = cells["gpu"] if MODEL.search(cells.get("gpu", "")) else gpu_for(target).name
    elif not (found or MODEL.search(name) or _NO_MODEL.fullmatch(name)):
        return Device("", text)
    name = " ".join(filter(None, [name, cells.get("partition"), cells.get("compute_partition")]))
    units = _UNITS.search(f"{text} {cells.get('compute_units') or cells.get('cus')} CUs")
    return Device("hip", name, arch, int(units[1]) if units else None)
