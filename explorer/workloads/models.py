"""The heavy ops of well-known models, derived from their published dimensions.

Each is one forward pass on one GPU. Norms, activations and copies are left out, but for the
language models' RMSNorm.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from iree_explorer.ir.attention import Attention
from iree_explorer.ir.conv import Conv2d
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import Rmsnorm


class Layer(NamedTuple):
    tag: str
    repeats: int
    op: Op


class _Decoder(NamedTuple):
    layers: int
    hidden: int
    heads: int
    kv_heads: int
    feed_forward: int
    vocabulary: int
    experts: int = 1
    experts_a_token: int = 1


_LLAMA_8B = _Decoder(32, 4096, 32, 8, 14336, 128256)  # Llama 3.1
_LLAMA_70B = _Decoder(80, 8192, 64, 8, 28672, 128256)
_MIXTRAL = _Decoder(32, 4096, 32, 8, 14336, 32000, experts=8, experts_a_token=2)  # 8x7B


def _linear(tokens: int, inputs: int, outputs: int, batch: int = 1) -> Matmul:
    return Matmul(m=tokens, n=outputs, k=inputs, batch=batch, layout="nt", out="f16")


def _decoder(model: _Decoder, batch: int, new: int, context: int) -> Iterator[Layer]:
    """Tokens are taken to spread evenly over the experts."""
    layers, hidden, heads, kv_heads, wide, vocabulary, experts, chosen = model
    tokens, head = batch * new, hidden // heads
    yield Layer("qkv", layers, _linear(tokens, hidden, hidden + 2 * kv_heads * head))
    attention = Attention(
        batch=batch, heads=heads, kv_heads=kv_heads, q_len=new, kv_len=context, head_dim=head
    )
    yield Layer("attention", layers, attention.changed(mask="causal") if new > 1 else attention)
    yield Layer("attention out", layers, _linear(tokens, hidden, hidden))
    if experts > 1:
        yield Layer("router", layers, _linear(tokens, hidden, experts))
    each = tokens * chosen // experts
    yield Layer("gate and up", layers, _linear(each, hidden, 2 * wide, experts))
    yield Layer("down", layers, _linear(each, wide, hidden, experts))
    yield Layer("norm", 2 * layers + 1, Rmsnorm(shape=(tokens, hidden)))
    yield Layer("logits", 1, _linear(batch, hidden, vocabulary))


def _conv(batch: int, side: int, inputs: int, outputs: int, window: int, stride: int = 1) -> Conv2d:
    sizes = {"n": batch, "h": side, "w": side, "c": inputs, "f": outputs}
    return Conv2d(kh=window, kw=window, stride=stride, pad=window // 2, out="f16", **sizes)  # type: ignore[arg-type]


def _sdxl(batch: int = 2, text: int = 77, text_width: int = 2048) -> Iterator[Layer]:
    """The UNet's transformer blocks, and its 3x3 convolutions that keep their width, for a
    1024x1024 image with guidance."""
    for side, width, blocks, convs in ((128, 320, 0, 7), (64, 640, 10, 6), (32, 1280, 60, 10)):
        yield Layer(f"conv {width}", convs, _conv(batch, side, width, width, 3))
        if not blocks:
            continue
        tokens, pixels = batch * side * side, side * side
        own = Attention(batch=batch, heads=width // 64, q_len=pixels, kv_len=pixels, head_dim=64)
        yield Layer(f"self-attention {width}", blocks, own)
        yield Layer(f"cross-attention {width}", blocks, own.changed(kv_len=text))
        yield Layer(f"projection {width}", 6 * blocks, _linear(tokens, width, width))
        yield Layer(f"text kv {width}", 2 * blocks, _linear(batch * text, text_width, width))
        yield Layer(f"GEGLU {width}", blocks, _linear(tokens, width, 8 * width))
        yield Layer(f"feed-forward out {width}", blocks, _linear(tokens, 4 * width, width))


def _resnet50(batch: int = 32) -> Iterator[Layer]:
    """Version 1.5, which strides in the 3x3."""
    yield Layer("stem", 1, _conv(batch, 224, 3, 64, 7, 2))
    side, inputs = 56, 64
    for stage, (blocks, width) in enumerate(((3, 64), (4, 128), (6, 256), (3, 512)), 1):
        stride, name = min(stage, 2), f"stage {stage}"
        yield Layer(f"{name} shortcut", 1, _conv(batch, side, inputs, 4 * width, 1, stride))
        yield Layer(f"{name} first reduce", 1, _conv(batch, side, inputs, width, 1))
        yield Layer(f"{name} first 3x3", 1, _conv(batch, side, width, width, 3, stride))
        side, inputs = side // stride, 4 * width
        yield Layer(f"{name} reduce", blocks - 1, _conv(batch, side, inputs, width, 1))
        yield Layer(f"{name} 3x3", blocks - 1, _conv(batch, side, width, width, 3))
        yield Layer(f"{name} expand", blocks, _conv(batch, side, width, inputs, 1))
    yield Layer("classifier", 1, _linear(batch, inputs, 1000))


MODELS: dict[str, Callable[[], Iterator[Layer]]] = {
    "Llama 3.1 8B, prefill of 2,048": lambda: _decoder(_LLAMA_8B, 1, 2048, 2048),
    "Llama 3.1 8B, decode of 16 at 4,096": lambda: _decoder(_LLAMA_8B, 16, 1, 4096),
    "Llama 3.1 70B, prefill of 2,048": lambda: _decoder(_LLAMA_70B, 1, 2048, 2048),
    "Llama 3.1 70B, decode of 16 at 4,096": lambda: _decoder(_LLAMA_70B, 16, 1, 4096),
    "Mixtral 8x7B, prefill of 2,048": lambda: _decoder(_MIXTRAL, 1, 2048, 2048),
    "SDXL UNet, 1024x1024": _sdxl,
    "ResNet-50, batch 32": _resnet50,
}
