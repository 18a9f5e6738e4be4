"""Measurements together, and their records in a timings file."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from iree_explorer.inputs.entries import BadRow
from iree_explorer.inputs.lines import parse_op
from iree_explorer.ir.errors import InputError
from iree_explorer.runtime.devices import Device, as_input_errors
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.portable import log
from iree_explorer.support.result import Result
from iree_explorer.targets.hardware import find_gpu
from iree_explorer.targets.known import find_target

_ONLY_IF_SET = ("gpu", "patches", "change", "files")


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
        return "\n".join([log.HEADER, *(json.dumps(record_of(x)) for x in self), ""])

    def to_dict(self) -> dict[str, object]:
        return {"measurements": [measurement.to_dict() for measurement in self]}


def record_of(measurement: Measurement) -> log.Record:
    fields = {name: x for name, x in vars(measurement).items() if x or name not in _ONLY_IF_SET}
    fields["device"] = log.device_record(measurement.device)
    return {"problem": str(fields.pop("op")), **fields}


def key_of(measurement: Measurement) -> str:
    """Equal for two measurements of the same thing on the same device."""
    return log.key_of(record_of(measurement))


def from_record(record: Any) -> Measurement:
    """Its flags and patches are only labels: reading a record opens no file that they name."""
    try:
        fields = dict(record)
        fields["op"], fields["device"] = parse_op(fields.pop("problem")), Device(**fields["device"])
        fields["target"] = find_target(fields["target"]).name
        fields["gpu"] = find_gpu(fields["gpu"]).name.lower() if fields.get("gpu") else None
        fields["flags"] = tuple(map(str, fields["flags"]))
        fields["patches"] = tuple(map(str, fields.get("patches", ())))
        fields["times_us"] = tuple(map(float, fields["times_us"]))
        found = Measurement(**{x: fields[x] for x in fields.keys() & Measurement.__match_args__})
    except InputError:
        raise
    except TypeError, ValueError, KeyError, AttributeError, OverflowError:
        raise InputError("It is no measurement.") from None
    texts = (found.status, found.diagnosis, found.reproducer, found.tile, found.change, found.files)
    numbers = (found.repeats, *found.device[3:], found.error, found.tolerance)
    if not all(isinstance(x, str) for x in (*texts, *found.device[:3])) or not all(
        isinstance(x, int | float | None) for x in numbers
    ):
        raise InputError("A field has the wrong type.")
    if found.ok != bool(found.times_us) or not all(0 < x < math.inf for x in found.times_us):
        raise InputError("Its times must be above zero, and present only if its status is ok.")
    return found


def from_text(text: str, name: object) -> Timings:
    """A later measurement replaces one that failed, or whose tuning spec has changed since."""
    found, bad = [], []
    with as_input_errors():
        lines = log.lines_of(text, name)
    for number, line in lines:
        try:
            found.append(from_record(json.loads(line)))
        except InputError as error:
            bad.append(BadRow(f"line {number}", str(error)))
        except ValueError, RecursionError:
            bad.append(BadRow(f"line {number}", "It is not whole, as after a power cut."))
    records = [record_of(x) for x in found]
    last = {log.key_of(record): record for record in records}
    kept = [
        measurement
        for measurement, record in zip(found, records)
        if record is (latest := last[log.key_of(record)]) or log.still_holds(record, latest)
    ]
    return Timings(kept, bad)
