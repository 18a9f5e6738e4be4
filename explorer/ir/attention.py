"""Attention."""

from dataclasses import dataclass
from typing import Annotated

from iree_explorer.ir.dtypes import F8
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import SIZE, Choice, Dynamic, DynamicSize, Switch
from iree_explorer.ir.matmul import in_blocks
from iree_explorer.ir.op import Extent, Op, Tensor


@dataclass(frozen=True, kw_only=True, repr=False)
class Attention(Op):
    """softmax(Q K^T / sqrt(head_dim) + mask) V.

    `kv_heads` follows `heads`, and `v_dim` follows `head_dim`, unless given. Query heads that
    share a KV head are an axis of their own. A causal mask lines the last query up with the last
    key; a dense one is a q_len x kv_len tensor that is added. `state` also returns each row's
    running maximum, in units of log2, and its sum. `kv_splits` runs an online attention on each
    part of the keys and merges their states. With `page_size`, K and V lie in a pool of pages of
    that many keys, from which a table gathers each sequence's own.
    """

    name = "attention"
    example = "attention batch=1 heads=32 q_len=512 kv_len=4096 head_dim=128"
    main_size = "q_len"
    roundable = ("q_len", "kv_len", "head_dim", "v_dim")

    batch: Extent
    heads: Extent
    q_len: Extent
    kv_len: Extent
    head_dim: Extent
    kv_heads: Annotated[int | None, SIZE] = None
    v_dim: Annotated[int | None, SIZE] = None
    dtype: Annotated[str, Choice(("f16", "bf16", "f32", *F8))] = "f16"
    mask: Annotated[str, Choice(("none", "causal", "dense"))] = "none"
    state: Annotated[bool, Switch()] = False
    kv_splits: Extent = 1
    page_size: Annotated[int | None, SIZE] = None
    dynamic: Annotated[Dynamic | None, DynamicSize(("batch", "q_len", "kv_len"))] = None

    def _check(self) -> None:
        self._follow("kv_heads", self.heads)
        self._follow("v_dim", self.head_dim)
        if self.heads % self.key_heads:
            raise InputError(f"heads={self.heads} must be a multiple of kv_heads={self.kv_heads}.")
        if self.kv_len % self.kv_splits:
            raise InputError(
                f"kv_len={self.kv_len} must be a multiple of kv_splits={self.kv_splits}."
            )
        if self.kv_splits > 1 and self.dynamic and self.dynamic.size == "kv_len":
            raise InputError("kv_splits needs a known kv_len; leave out dynamic=kv_len.")
        if self.page_size and self.kv_len % self.page_size:
            raise InputError(
                f"kv_len={self.kv_len} must be a multiple of page_size={self.page_size}."
            )
        if self.page_size and self.kv_splits > 1:
            raise InputError("Give page_size or kv_splits, not both.")

    @property
    def key_heads(self) -> int:
        return self.kv_heads or self.heads

    @property
    def group(self) -> int:
        return self.heads // self.key_heads

    @property
    def value_dim(self) -> int:
        return self.v_dim or self.head_dim

    @property
    def split_len(self) -> int:
        return self.kv_len // self.kv_splits

    @property
    def pages(self) -> int:
        """Of one sequence. The pool holds just the pages of all sequences."""
        return self.kv_len // (self.page_size or self.kv_len)

    @property
    def pool(self) -> int:
        return self.batch * self.pages

    @property
    def dynamic_axis(self) -> Dynamic | None:
        """As `dynamic`, but for paged keys it is the number of pages that is unknown."""
        if self.page_size is None:
            return self.dynamic
        return in_blocks(self.dynamic, "kv_len", "pages", self.page_size)

    @property
    def result_type(self) -> str:
        return "f32" if self.dtype in F8 else self.dtype

    @property
    def sizes(self) -> dict[str, int]:
        sizes = super().sizes
        sizes["kv_heads"], sizes["v_dim"] = self.key_heads, self.value_dim
        if self.page_size is None:
            del sizes["page_size"]
        return sizes

    @property
    def flops(self) -> int:
        scores = self.batch * self.heads * self.q_len * self.kv_len
        return 2 * scores * (self.head_dim + self.value_dim)

    @property
    def row_axes(self) -> tuple[str, ...]:
        return ("batch", "key_heads", *["group"] * (self.group > 1), "q_len")

    @property
    def key_axes(self) -> tuple[str, ...]:
        if self.page_size:
            return "pages", "page_size"
        return ("kv_splits", "split_len") if self.kv_splits > 1 else ("kv_len",)

    @property
    def arguments(self) -> tuple[Tensor, ...]:
        keys = ("batch", "key_heads", *self.key_axes)
        if self.page_size:
            keys = ("pool", "key_heads", "page_size")
        tensors = [
            self._tensor("q", self.dtype, (*self.row_axes, "head_dim")),
            self._tensor("k", self.dtype, (*keys, "head_dim")),
            self._tensor("v", self.dtype, (*keys, "value_dim")),
        ]
        if self.mask == "dense":
            tensors.append(self._tensor("mask", self.result_type, ("q_len", *self.key_axes)))
        if self.page_size:
            tensors.append(self._tensor("page_table", "i32", ("batch", "pages")))
        return tuple(tensors)

    @property
    def results(self) -> tuple[Tensor, ...]:
        result = self._tensor("result", self.result_type, (*self.row_axes, "value_dim"))
        state = (self._tensor(name, "f32", self.row_axes) for name in ("maximum", "sum"))
        return (result, *state) if self.state else (result,)
