"""Matrix instructions."""

from dataclasses import dataclass, field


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
    batch: int = 1  # a block instruction multiplies this many small matrices at once
    block: int = 1  # a scaled instruction has one scale for this many elements of K
    interleaved: bool = False  # a lane's K elements come in runs of four
    other_dtype: str | None = None  # B's type, if it is the other kind of f8 than A's
    size: str = field(init=False)  # MxNxK
    k_shape: tuple[int, ...] = field(init=False)  # what it covers of the innermost K loops

    def __post_init__(self) -> None:
        k_shape = (self.k // self.block, self.block) if self.block > 1 else (self.k,)
        object.__setattr__(self, "size", f"{self.m}x{self.n}x{self.k}")
        object.__setattr__(self, "k_shape", k_shape)

    def __str__(self) -> str:
        return self.name

    @property
    def takes_accumulator_layout(self) -> bool:
        """Whether a result of this size can be its operand as it lies in registers."""
        return not self.sparse and (self.interleaved or self.m * self.k == 256)
