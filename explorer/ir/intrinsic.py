"""Matrix instructions."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Intrinsic:
    """One wave's multiply-accumulate of an m x k by a k x n fragment."""

    name: str
    m: int
    n: int
    k: int
    dtype: str
    accumulator: str
    # Virtual intrinsics are several instructions behind one layout. The sparse ones use the
    # sparse matrix instruction to multiply only eight rows.
    virtual: bool = False
    sparse: bool = False

    def __str__(self) -> str:
        return self.name
