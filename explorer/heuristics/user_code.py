"""Users' own Python in a patch: how it is pickled, and how it is kept from monkeypatching."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from types import LazyImportType
from typing import Any
lazy import pickle

lazy import cloudpickle  # type: ignore[import-untyped]

from iree_explorer.ir.errors import InputError

# The packages whose code decides a prediction.
_PROTECTED = tuple(
    f"iree_explorer.{name}." for name in ("ir", "targets", "lowering", "heuristics", "model")
)


class HoldsFunctions:
    """Makes a dataclass pickle even if it holds a lambda, a closure or a notebook's function."""

    def __reduce__(self: Any) -> tuple[Any, ...]:
        given = {x.name: getattr(self, x.name) for x in fields(self) if x.init}
        return _unpickled, (type(self), cloudpickle.dumps(given))


def _unpickled[T](cls: Callable[..., T], given: bytes) -> T:
    return cls(**pickle.loads(given))


@contextmanager
def no_monkeypatching(patch: str) -> Iterator[None]:
    """Undo and refuse any change that the block makes to the heuristics' modules and classes.

    Such a change would reach both sides of a diff, and every later prediction.
    """
    before = [(*space, dict(space[1])) for space in _namespaces()]
    changed = []
    try:
        yield
    finally:
        for owner, names, restore, old in before:
            for name, value in old.items():
                if names.get(name) is not value and type(value) is not LazyImportType:
                    restore(name, value)
                    changed.append(f"{owner}.{name}")
            if isinstance(names, dict) and "__name__" not in names:  # a table: nothing may be added
                for name in names.keys() - old.keys():
                    del names[name]
                    changed.append(f"{owner}.{name}")
    if changed:
        raise InputError(
            f"The patch {patch} changes {changed[0]}, which would change every prediction, with"
            " the patch or without. Return a changed policy instead."
        )


def _namespaces() -> Iterator[tuple[str, Mapping[Any, object], Callable[[Any, object], None]]]:
    """Each protected module, class and constant table: its name, contents and setter."""
    for path, module in list(sys.modules.items()):
        if f"{path}.".startswith(_PROTECTED):
            yield path, vars(module), partial(setattr, module)
            for name, value in list(vars(module).items()):
                if isinstance(value, type) and value.__module__ == path:
                    yield f"{path}.{name}", vars(value), partial(setattr, value)
                elif type(value) is dict and name.isupper():
                    yield f"{path}.{name}", value, value.__setitem__
