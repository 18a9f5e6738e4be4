"""Problem lines: `matmul m=512 n=8192 k=28672`, where a sweep may give any size as a range."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any

from iree_explorer.ir.catalog import OPS
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import SHAPE, SIZE, Kind, Size
from iree_explorer.ir.op import Op

MAX_PROBLEMS = 1_000_000

_GROUPED = re.compile(r"(?<![0-9,])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9,])")


def parse_op(line: str) -> Op:
    """The one problem that a line names. `str` of it parses back."""
    op, texts = fields_on(line)
    values = _field_values(op, texts)
    for name, options in values.items():
        if len(options) > 1:
            raise InputError(f"{name} has {len(options):,} values; only a sweep takes a range.")
    return op(**{name: options[0] for name, options in values.items()})


def expand(line: str, notes: set[str] | None = None) -> Iterator[Op]:
    """Every problem of a line with ranges; the last range varies fastest."""
    if notes is not None:
        notes.update(comma_notes(line))
    return problems_of(*fields_on(line))


def comma_notes(text: str) -> Iterator[str]:
    """A remark for each list of sizes that could also be one number with grouped thousands."""
    for found in _GROUPED.findall(text) if "," in text else ():
        sizes = " and ".join(found.split(","))
        yield f"{found} is read as the sizes {sizes}. For one size, write {found.replace(',', '')}."


def problems_of(op: type[Op], texts: Mapping[str, str]) -> Iterator[Op]:
    """The same, from each field's text."""
    values = _field_values(op, texts)
    check_count(prod(map(len, values.values())))
    ranges = {name: options for name, options in values.items() if len(options) > 1}
    if not all(isinstance(op.fields()[name].kind, Size) for name in ranges):
        return (op(**dict(zip(values, chosen))) for chosen in itertools.product(*values.values()))
    return _resized(op(**{name: options[0] for name, options in values.items()}), ranges)


def _resized(first: Op, ranges: Mapping[str, Sequence[int]]) -> Iterator[Op]:
    yield first
    for chosen in itertools.islice(itertools.product(*ranges.values()), 1, None):
        yield first.with_sizes(dict(zip(ranges, chosen)))


def check_count(count: int) -> None:
    if count > MAX_PROBLEMS:
        raise InputError(
            f"{count:,} problems are more than a sweep's limit of {MAX_PROBLEMS:,}."
            " Use a step, as in m=128..8192:128 or m=1..8192:x2."
        )


def size_range(name: str, text: str, kind: Size = SIZE) -> Sequence[int]:
    """`7`, `1..512`, `128..8192:128`, `1..8192:x2`, or several of them between commas."""
    if text.isdecimal():
        return [kind.read(name, text)]
    if re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})*,0[0-9]{2}(,[0-9]{3})*", text):
        raise InputError(f"Write {name}={text.replace(',', '')}: a comma separates sizes.")
    parts = [_one_range(name, part, kind) for part in text.split(",")]
    if len(parts) == 1:
        return parts[0]
    check_count(sum(map(len, parts)))
    return list(itertools.chain(*parts))


def _one_range(name: str, text: str, kind: Size) -> Sequence[int]:
    start, dots, rest = text.partition("..")
    first = kind.read(name, start)
    if not dots:
        return [first]
    end, colon, step = rest.partition(":")
    last = kind.read(name, end)
    if last < first:
        raise InputError(f"{name}={text} runs backward; write {last}..{first}.")
    if not step.lower().startswith("x"):
        return range(first, last + 1, SIZE.read(f"The step of {name}", step) if colon else 1)
    factor = Size(least=2).read(f"The factor of {name}", step[1:])
    if first == 0:
        raise InputError(f"{name}={text} never grows; start from 1.")
    return [size for power in range(32) if (size := first * factor**power) <= last]


def fields_on(line: str) -> tuple[type[Op], dict[str, str]]:
    """The kind of op that a line names, and the text of each field that it gives."""
    words = re.sub(r" ?([=,]) ?", r"\1", " ".join(line.split())).split()
    if not words:
        raise InputError(f"The problem is empty. Try: {OPS['matmul'].example}")
    op = OPS.get(words[0].lower())
    if op is None:
        raise unknown("op", words[0], OPS)
    fields = op.fields()
    texts: dict[str, str] = {}
    for word in words[1:]:
        name, _, text = word.partition("=")
        name = name.lower()
        if not text:
            raise InputError(f"Expected field=value, not {shorten(word)}.")
        if name not in fields:
            raise unknown(f"{op.name} field", name, fields)
        if name in texts:
            raise InputError(f"{name} is given twice.")
        if "=" in text:
            raise InputError(f"Separate fields with spaces: {shorten(word)}.")
        texts[name] = text
    return op, texts


def _field_values(op: type[Op], texts: Mapping[str, str]) -> dict[str, Sequence[Any]]:
    fields = op.fields()
    values = {name: _values(name, fields[name].kind, text) for name, text in texts.items()}
    if missing := [name for name in op.required() if name not in values]:
        raise InputError(f"{op.name} needs {', '.join(missing)}, as in: {op.example}")
    return values


def _values(name: str, kind: Kind, text: str) -> Sequence[Any]:
    if isinstance(kind, Size):
        return size_range(name, text, kind)
    if kind is SHAPE:
        sides = [size_range(name, side) for side in re.split("(?<!:)x", text.lower())]
        check_count(prod(map(len, sides)))
        return list(itertools.product(*sides))
    return [kind.read(name, text)]
