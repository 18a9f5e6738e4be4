"""Every op, by the name that starts its problem line."""

from collections.abc import Callable, Iterator, Mapping

from iree_explorer.ir.op import Op
lazy from iree_explorer.ir import attention, conv, matmul, shaped

_OPS: Mapping[str, Callable[[], type[Op]]] = {
    "matmul": lambda: matmul.Matmul,
    "scaled_matmul": lambda: matmul.ScaledMatmul,
    "swiglu": lambda: matmul.Swiglu,
    "conv2d": lambda: conv.Conv2d,
    "attention": lambda: attention.Attention,
    "reduce": lambda: shaped.Reduce,
    "softmax": lambda: shaped.Softmax,
    "layernorm": lambda: shaped.Layernorm,
    "rmsnorm": lambda: shaped.Rmsnorm,
    "elementwise": lambda: shaped.Elementwise,
    "transpose": lambda: shaped.Transpose,
    "scan": lambda: shaped.Scan,
}


class _Catalog(Mapping[str, type[Op]]):
    """An op's module loads when the op is first asked for, so that a command starts sooner."""

    def __getitem__(self, name: str) -> type[Op]:
        return _OPS[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(_OPS)

    def __len__(self) -> int:
        return len(_OPS)


OPS = _Catalog()
