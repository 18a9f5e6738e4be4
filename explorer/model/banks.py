"""A tile's addresses in LDS, and the bank conflicts of a wave that reads or writes them.

LDS has banks of 4 bytes, and consecutive words lie in consecutive banks. It serves a wave's access
in phases, a fixed group of lanes in each. A phase takes one clock for each different word that it
needs from its busiest bank. Lanes that need the same word share it.

The groups of lanes are those in AMD's notes on MI300 and MI350 (ROCm's Composable Kernel manual,
and triton-lang/triton pull request 11365).
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from iree_explorer.ir.config import Sizes
from iree_explorer.ir.errors import InputError
from iree_explorer.targets.known import LANES

WORD = 4  # bytes


class Storage(NamedTuple):
    """How a tile lies in LDS: row after row, each either padded or swizzled, or neither."""

    rows: int
    columns: int
    bits: int  # per element
    padding: int = 0  # bytes after each row
    swizzle: tuple[int, int] | None = None  # IREE's xor_shuffle<row width, access width>

    def __str__(self) -> str:
        if self.swizzle:
            return "XOR swizzle {} by {}".format(*self.swizzle)
        return f"{self.padding} B of padding" if self.padding else "unpadded"

    @property
    def pitch(self) -> int:
        """Bytes from one row to the next."""
        return self.columns * self.bits // 8 + self.padding

    @property
    def bytes(self) -> int:
        return self.rows * self.pitch

    def address(self, row: int, column: int) -> int:
        """An element's byte, from the start of the buffer. Its bank is `address // 4 % banks`.

        A swizzle cuts the flat tile into rows of its own, and those into accesses. It swaps each
        access for the one whose number is XORed with the row's. Upstream: XORShuffleAttr.
        """
        index = row * self.columns + column
        if self.swizzle:
            width, access = self.swizzle
            line, place = divmod(index // access, width // access)
            index += ((place ^ line % (width // access)) - place) * access
        return index * self.bits // 8 + row * self.padding

    def stored_as(self, padding: int = 0, swizzle: tuple[int, int] | None = None) -> Storage:
        """The same tile with another padding or swizzle."""
        if padding < 0 or padding * 8 % self.bits:
            raise InputError(f"Padding must be whole {self.bits}-bit elements, not {padding} B.")
        if swizzle and padding:
            raise InputError("IREE pads rows or swizzles them, never both.")
        if swizzle and not self.allows(swizzle):
            raise InputError(
                "A swizzle's row must be a power of two times its access, and divide the tile's"
                f" {self.rows * self.columns:,} elements: {swizzle[0]} by {swizzle[1]} is not."
            )
        return self._replace(padding=padding, swizzle=swizzle)

    def allows(self, swizzle: tuple[int, int]) -> bool:
        """Whether the swizzle keeps every element inside the tile."""
        width, access = swizzle
        if not 0 < access <= width or width % access:
            return False
        return (width // access).bit_count() == 1 and self.rows * self.columns % width == 0

    def widest(self, elements: int) -> int:
        """In bytes, the widest instruction for a lane's aligned run of that many elements."""
        sizes = [elements * self.bits // 8, self.pitch, 16]
        if self.swizzle:
            sizes.append(self.swizzle[1] * self.bits // 8)
        return min([size & -size for size in sizes]) or 1


class Access(NamedTuple):
    """One LDS instruction of one wave. The others of its kind differ only by an offset."""

    instruction: str  # as in the assembly, where LLVM may pair two as ds_read2 or ds_write2
    width: int  # bytes per lane
    addresses: Sizes  # of each lane that takes part, from lane 0
    phases: tuple[Sizes, ...]  # the lanes that are served together
    phase_clocks: Sizes  # 1 where a phase has no conflict

    @property
    def clocks(self) -> int:
        return sum(self.phase_clocks)

    @property
    def ways(self) -> int:
        """The worst phase's conflict: 1 for none, 2 for a two-way conflict, and so on."""
        return max(self.phase_clocks)


def access(instruction: str, width: int, addresses: Sequence[int], banks: int) -> Access:
    """How LDS with that many banks serves the instruction."""
    phases = _phases(instruction, width, banks, len(addresses))
    spread, clocks = range(max(1, width // WORD)), []
    for lanes in phases:
        words = {addresses[lane] // WORD + i for lane in lanes for i in spread}
        used = [word % banks for word in words]
        clocks.append(1 if len(set(used)) == len(used) else max(Counter(used).values()))
    return Access(instruction, width, tuple(addresses), phases, tuple(clocks))


@cache
def _phases(instruction: str, width: int, banks: int, active: int) -> tuple[Sizes, ...]:
    """A phase has up to 32 lanes: enough to read all the banks, or to write 32 of them."""
    groups: dict[int, list[int]] = {}
    for lane in range(min(active, LANES)):
        if instruction == "ds_read_b128":  # fours of lanes, from both quarters of a half wave
            two, three, four, five = (lane >> bit & 1 for bit in (2, 3, 4, 5))
            phase = five + 2 * (two ^ three ^ four if banks > 32 else (two ^ four) + 2 * three)
        else:
            phase = lane // min(32, (banks if "read" in instruction else 32) * WORD // width)
        groups.setdefault(phase, []).append(lane)
    return tuple([tuple(groups[phase]) for phase in sorted(groups)])
