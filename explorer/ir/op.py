"""What all ops share: fields that describe themselves, and the problem line."""

import dataclasses
from collections.abc import Iterable, Mapping
from functools import cache
from math import prod
from typing import Annotated, Any, ClassVar, NamedTuple, Self, get_type_hints

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import OWN_F8, SIZE, Dynamic, Kind, Size

Extent = Annotated[int, SIZE]

# Past this, IREE's own 64-bit products of sizes overflow and there is no answer to port.
MAX_WORK = 2**60


class Field(NamedTuple):
    name: str
    kind: Kind
    default: Any

    @property
    def required(self) -> bool:
        return self.default is dataclasses.MISSING


class Tensor(NamedTuple):
    """An argument or a result of the op's function."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    axes: tuple[str, ...] = ()  # the op's name for each axis, where one may be dynamic

    @property
    def bytes(self) -> int:
        return prod(self.shape) * BITS[self.dtype] // 8


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Op:
    """One problem. A field that holds None follows another field, as its docstring says."""

    name: ClassVar[str]
    example: ClassVar[str]
    main_size: ClassVar[str]  # the one that people sweep first
    roundable: ClassVar[tuple[str, ...]] = ()  # the sizes worth padding, if not all are
    has_own_f8: ClassVar[bool] = False  # see `with_own_f8`
    _given: ClassVar[frozendict[str, int]] = frozendict()  # see `_follow`

    def __post_init__(self) -> None:
        for name, kind, default in self.fields().values():
            value = getattr(self, name)
            if value is not default:
                object.__setattr__(self, name, value := kind.check(name, value))
                if value in OWN_F8:
                    object.__setattr__(self, "has_own_f8", True)
        self._check_whole()

    def _check_whole(self) -> None:
        self._check()
        if (dynamic := self.dynamic_size) and getattr(self, dynamic.size) % dynamic.multiple:
            raise InputError(f"dynamic={dynamic} needs {dynamic.size} to be such a multiple.")
        if self.flops > MAX_WORK:
            raise InputError(f"The sizes of this {self.name} multiply to over 2^60 operations.")

    def _check(self) -> None:
        """Refuse fields that contradict each other."""

    def _follow(self, name: str, value: object) -> None:
        """Store a field that equals its derived default as None, so that equal ops are equal."""
        if getattr(self, name) == value:
            if isinstance(value, int):  # a size that was given stays when the other one is swept
                object.__setattr__(self, "_given", self._given | {name: value})
            object.__setattr__(self, name, None)

    @property
    def flops(self) -> int:
        """The useful arithmetic: padding doesn't count, and a multiply-add is two."""
        raise NotImplementedError

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        raise NotImplementedError

    @property
    def results(self) -> tuple[Tensor, ...]:
        raise NotImplementedError

    @property
    def dynamic_size(self) -> Dynamic | None:
        return getattr(self, "dynamic", None)

    def _tensor(self, name: str, dtype: str, axes: Iterable[str]) -> Tensor:
        """A tensor whose axes are named after this op's sizes."""
        names = tuple(axes)
        return Tensor(name, tuple(getattr(self, axis) for axis in names), dtype, names)

    @classmethod
    def fields(cls) -> Mapping[str, Field]:
        return _fields(cls)  # type: ignore[arg-type]

    @classmethod
    @cache
    def required(cls) -> tuple[str, ...]:
        return tuple(name for name, field in cls.fields().items() if field.required)

    @property
    def sizes(self) -> dict[str, int]:
        """The sizes that a sweep can vary, by name."""
        values = vars(self)
        return {name: values[name] for name in self._size_names()}

    @classmethod
    @cache
    def _size_names(cls) -> tuple[str, ...]:
        return tuple(name for name, kind, _ in cls.fields().values() if isinstance(kind, Size))

    def with_sizes(self, sizes: Mapping[str, int]) -> Self:
        """As `changed`, but the other fields aren't read again, which is most of its time."""
        other, fields = object.__new__(type(self)), self.fields()
        values = vars(other)
        values.update(vars(self))
        values.update(values.pop("_given", ()))
        for name, size in sizes.items():
            values[name] = fields[name].kind.check(name, size)
        other._check_whole()
        return other

    def changed(self, **fields: Any) -> Self:
        return dataclasses.replace(self, **{**self._given, **fields})

    def with_own_f8(self, f8_types: Iterable[str]) -> Self:
        """With `f8` and `bf8`, which stand for a target's own 8-bit floats, spelled out."""
        if not self.has_own_f8:
            return self
        own = {alias: x for alias, start in OWN_F8.items() for x in f8_types if x.startswith(start)}
        return self.changed(**{name: own[x] for name, x in self.words().items() if x in own})

    def line_with(self, sizes: Mapping[str, str]) -> str:
        """The problem line with other text, such as ranges, in place of some sizes."""
        words = self.words() | dict(sizes)
        return " ".join([self.name, *(f"{name}={text}" for name, text in words.items())])

    def words(self) -> dict[str, str]:
        """The fields that the problem line spells out: the type, and all that aren't default."""
        return {
            name: kind.write(value)
            for name, kind, default in self.fields().values()
            if (value := self._given.get(name, getattr(self, name))) != default or name == "dtype"
        }

    def __str__(self) -> str:
        return self.line_with({})

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.words())
        return f"{type(self).__name__}({values})"


@cache
def _fields(cls: type[Op]) -> Mapping[str, Field]:
    hints = get_type_hints(cls, include_extras=True)
    return {
        field.name: Field(field.name, hints[field.name].__metadata__[0], field.default)
        for field in dataclasses.fields(cls)
    }
