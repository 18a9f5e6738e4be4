"""Measurements together, and the file that keeps them. Bundles use this, so it needs no library.

The file is JSON Lines: a header, then a measurement a line. It is only ever appended to.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iree_explorer.inputs.entries import BadRow
from iree_explorer.inputs.lines import parse_op
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.op import Op
from iree_explorer.runtime.devices import Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.support.files import read_text
from iree_explorer.support.result import Result
from iree_explorer.targets.known import find_target

FORMAT, FORMAT_VERSION = "iree-explorer timings", 1
_HEADER = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION}) + "\n"
_WORTH_RETRYING = ("cancelled", "refused", "timeout", "out of memory")  # under other limits

Key = tuple[Op, str, tuple[str, ...], Device]


@dataclass(frozen=True, repr=False)
class Timings(Result):
    """Iterating gives each `Measurement`, failed ones too."""

    measurements: Sequence[Measurement]
    bad_rows: Sequence[BadRow] = ()  # of the file that they were read from

    def __len__(self) -> int:
        return len(self.measurements)

    def __iter__(self) -> Iterator[Measurement]:
        return iter(self.measurements)

    def __add__(self, other: Timings) -> Timings:
        return Timings([*self, *other], [*self.bad_rows, *other.bad_rows])

    @property
    def ok(self) -> bool:
        return all(measurement.ok for measurement in self)

    def to_text(self) -> str:
        return _HEADER + "".join(map(line_of, self))

    def to_dict(self) -> dict[str, object]:
        return {"measurements": [measurement.to_dict() for measurement in self]}


def record_of(measurement: Measurement) -> dict[str, Any]:
    fields = vars(measurement) | {"device": measurement.device._asdict()}
    return {"problem": str(fields.pop("op")), **fields}


def line_of(measurement: Measurement) -> str:
    return json.dumps(record_of(measurement)) + "\n"


def from_record(record: Any) -> Measurement:
    try:
        fields = dict(record)
        fields["op"], fields["device"] = parse_op(fields.pop("problem")), Device(**fields["device"])
        fields["target"] = find_target(fields["target"]).name
        fields["flags"] = tuple(map(str, fields["flags"]))
        fields["times_us"] = tuple(map(float, fields["times_us"]))
        found = Measurement(**fields)
    except InputError:
        raise
    except TypeError, ValueError, KeyError, AttributeError, OverflowError:
        raise InputError("It is no measurement.") from None
    texts = (found.status, found.diagnosis, found.reproducer, found.tile, *found.device[:3])
    numbers = (found.repeats, found.device.compute_units, found.error, found.tolerance)
    if not all(isinstance(x, str) for x in texts) or not all(
        isinstance(x, int | float | None) for x in numbers
    ):
        raise InputError("A field has the wrong type.")
    if found.ok != bool(found.times_us) or not all(0 < x < math.inf for x in found.times_us):
        raise InputError("Its times must be above zero, and present only if its status is ok.")
    return found


def is_timings(text: str) -> bool:
    return FORMAT in text[:200].partition("\n")[0]


def from_text(text: str, name: object) -> Timings:
    """A later measurement of a problem replaces one that was stopped."""
    header, *lines = text.split("\n")
    try:
        version = json.loads(header)["format_version"] if is_timings(text) else None
    except ValueError, TypeError, KeyError, RecursionError:
        version = None
    if version is None:
        raise InputError(f"{name} is not a file of timings from iree-explorer.")
    if version != FORMAT_VERSION:
        raise InputError(f"{name} has format version {shorten(version)}. Update iree-explorer.")
    found, bad = [], []
    for number, line in enumerate(lines, 2):
        try:
            found += [from_record(json.loads(line))] if line.strip() else []
        except InputError as error:
            bad.append(BadRow(f"line {number}", str(error)))
        except ValueError, RecursionError:
            bad.append(BadRow(f"line {number}", "It is not whole, as after a power cut."))
    return Timings(_latest(found), bad)


def key_of(x: Measurement) -> Key:
    return x.op, x.target, x.flags, x.device


def _latest(found: Sequence[Measurement]) -> list[Measurement]:
    last = {key_of(x): x for x in found}
    return [x for x in found if x.status not in _WORTH_RETRYING or last[key_of(x)] is x]


class Log:
    """The measurements of a sweep so far. With a path, each is on disk as soon as it is taken."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        text = read_text(path) if path and path.exists() else ""
        self._taken = {key_of(x): x for x in (from_text(text, path) if text else ())}
        self._append(_HEADER if not text else "" if text.endswith("\n") else "\n")

    def _append(self, text: str) -> None:
        if self._path:
            with self._path.open("a") as file:
                file.write(text)

    def is_settled(self, key: Key) -> bool:
        return key in self._taken and self._taken[key].status not in _WORTH_RETRYING

    def add(self, measurement: Measurement) -> None:
        self._taken[key_of(measurement)] = measurement
        self._append(line_of(measurement))

    def timings(self, keys: Iterable[Key]) -> Timings:
        return Timings([self._taken[key] for key in keys if key in self._taken])
