"""Imported programs as JSON data, so that a study can hold a model.

It has the kernels' loop nests and the host's size arithmetic, and neither MLIR nor a path. Reading
it opens no file and runs nothing.
"""

import base64
import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, get_args, get_origin

import cattrs

from iree_explorer.inputs.commands import read_command
from iree_explorer.inputs.entries import Entry
from iree_explorer.ir.dispatch import LoopSizes
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import SIZE
from iree_explorer.ir.host import Number
from iree_explorer.ir.imported import Imported
from iree_explorer.ir.program import Program
from iree_explorer.support.files import unzipped

_DAMAGED = "The model in this study is damaged, or was saved by another version of iree-explorer."


@dataclass(frozen=True)
class _Call:
    """An entry whose problem is a program. `model` is a place in `_Saved.models`."""

    label: str
    model: int = 0
    function: str | None = None
    inputs: tuple[str, ...] = ()
    sizes: tuple[tuple[str, int], ...] = ()
    dims: tuple[tuple[str, int], ...] = ()
    dynamic: int | None = None
    kernel: str | None = None
    launch: int = 1
    tag: str = ""
    count: int = 1


@dataclass(frozen=True)
class _Saved:
    calls: list[_Call]
    models: list[str]  # each an `Imported` as JSON, gzipped, in Base64


def _number(value: object, _: object) -> Number:
    if isinstance(value, int | float):
        return value
    raise TypeError


def _is_frozendict(kind: Any) -> bool:
    return get_origin(kind) is frozendict


_CONVERTER = cattrs.Converter(
    omit_if_default=True, forbid_extra_keys=True, unstruct_collection_overrides={frozenset: sorted}
)
_CONVERTER.register_structure_hook_func(lambda kind: kind in (Number, int | float), _number)
_CONVERTER.register_structure_hook(
    LoopSizes, lambda value, _: LoopSizes(_CONVERTER.structure(value, dict[str, int]))
)
_CONVERTER.register_structure_hook_func(
    _is_frozendict,
    lambda value, kind: frozendict(
        {name: _CONVERTER.structure(x, get_args(kind)[1]) for name, x in value.items()}
    ),
)
_CONVERTER.register_unstructure_hook_func(
    _is_frozendict, lambda value: _CONVERTER.unstructure(dict(value))
)


def to_data(entries: Sequence[Entry]) -> dict[str, Any]:
    """For entries whose problems are imported programs. Calls of one import share it."""
    calls, places = [], dict[Imported, int]()
    for op, tag, repeats in entries:
        if not (isinstance(op, Program) and op.imported):
            raise InputError(f"{op} is not an imported program. Make one with from_mlir.")
        model, sizes = places.setdefault(op.imported, len(places)), tuple(op.sizes.items())
        call = _Call(op.label, model, op.function, op.inputs, sizes, op.dims, op.assumed, op.only)
        calls.append(replace(call, launch=op.launch, tag=tag, count=repeats))
    data: dict[str, Any] = json.loads(_as_json(_Saved(calls, list(map(packed, places)))))
    return data


def from_data(data: object) -> list[Entry]:
    try:
        saved = _CONVERTER.structure(data, _Saved)
        return [_entry(call, unpacked(saved.models[call.model])) for call in saved.calls]
    except InputError:
        raise
    except (
        cattrs.BaseValidationError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
    ):
        raise InputError(_DAMAGED) from None


def _entry(call: _Call, imported: Imported) -> Entry:
    program = Program(
        label=call.label,
        source="",
        dims=call.dims,
        assumed=None if call.dynamic is None else SIZE.check("dynamic", call.dynamic),
        only=call.kernel,
        launch=SIZE.check("launch", call.launch),
        imported=imported,
    )
    program = program.called(call.function, call.inputs).with_sizes(dict(call.sizes))
    return Entry(program, call.tag, SIZE.check("count", call.count))


def _as_json(value: object) -> bytes:
    return json.dumps(_CONVERTER.unstructure(value), separators=(",", ":")).encode()


@lru_cache(maxsize=8)
def packed(imported: Imported) -> str:
    return base64.b64encode(gzip.compress(_as_json(imported), mtime=0)).decode()


@lru_cache(maxsize=8)
def unpacked(text: str) -> Imported:
    """Its flags are only data, like all flags from a file."""
    data = json.loads(unzipped(base64.b64decode(text, validate=True), "The model in this study"))
    imported = _CONVERTER.structure(data, Imported)
    return replace(imported, flags=read_command(imported.flags, from_file=True).flags)
