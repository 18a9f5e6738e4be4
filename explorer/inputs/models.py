"""The heavy ops of well-known models, derived from their published dimensions.

Each is one forward pass on one GPU. Norms, activations and copies are left out, but for the
language models' RMSNorm.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from iree_explorer.inputs.entries import Entry
from iree_explorer.ir.attention import Attention
from iree_explorer.ir.conv import Conv2d
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import Rmsnorm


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


def _layer(tag: str, repeats: int, op: Op) -> Entry:
    return Entry(op, tag, repeats)


def _linear(tokens: int, inputs: int, outputs: int, batch: int = 1) -> Matmul:
    return Matmul(m=tokens, n=outputs, k=inputs, batch=batch, layout="nt", out="f16")


def _decoder(model: _Decoder, batch: int, new: int, context: int) -> Iterator[Entry]:
    """Tokens are taken to spread evenly over the experts."""
    layers, hidden, heads, kv_heads, wide, vocabulary, experts, chosen = model
    tokens, head = batch * new, hidden // heads
    yield _layer("qkv", layers, _linear(tokens, hidden, hidden + 2 * kv_heads * head))
    attention = Attention(
        batch=batch, heads=heads, kv_heads=kv_heads, q_len=new, kv_len=context, head_dim=head
    )
    yield _layer("attention", layers, attention.changed(mask="causal") if new > 1 else attention)
    yield _layer("attention out", layers, _linear(tokens, hidden, hidden))
    if experts > 1:
        yield _layer("router", layers, _linear(tokens, hidden, experts))
    each = tokens * chosen // experts
    yield _layer("gate and up", layers, _linear(each, hidden, 2 * wide, experts))
    yield _layer("down", layers, _linear(each, wide, hidden, experts))
    yield _layer("norm", 2 * layers + 1, Rmsnorm(shape=(tokens, hidden)))
    yield _layer("logits", 1, _linear(batch, hidden, vocabulary))


def _conv(batch: int, side: int, inputs: int, outputs: int, window: int, stride: int = 1) -> Conv2d:
    one = Conv2d(n=batch, h=side, w=side, c=inputs, f=outputs, kh=1, kw=1, out="f16")
    return one.changed(kh=window, kw=window, stride=stride, pad=window // 2)


# By level of the UNet: its side and width, the input width of each residual block on the way down
# and then up, and its transformers with the layers of each.
_SDXL_LEVELS = (
    (128, 320, (320, 320, 960, 640, 640), 0, 0),
    (64, 640, (320, 640, 1920, 1280, 960), 5, 2),
    (32, 1280, (640, 1280, 1280, 1280, 2560, 2560, 1920), 6, 10),
)


def _sdxl(batch: int = 2, text: int = 64, text_width: int = 2048) -> Iterator[Entry]:
    """One guided step of the UNet for a 1024x1024 image. Exports for IREE have 64 tokens."""
    yield _layer("conv in", 1, _conv(batch, 128, 4, 320, 3))
    for side, width, blocks, transformers, depth in _SDXL_LEVELS:
        for inputs, count in Counter([*blocks, *[width] * len(blocks)]).items():
            yield _layer(f"conv {inputs} to {width}", count, _conv(batch, side, inputs, width, 3))
            if inputs != width:
                yield _layer(
                    f"shortcut {inputs} to {width}", count, _conv(batch, side, inputs, width, 1)
                )
        if side > 32:
            yield _layer(f"downsample {width}", 1, _conv(batch, side, width, width, 3, 2))
        if not transformers:
            continue
        yield _layer(f"upsample {width}", 1, _conv(batch, 2 * side, width, width, 3))
        tokens, pixels, layers = batch * side * side, side * side, transformers * depth
        own = Attention(batch=batch, heads=width // 64, q_len=pixels, kv_len=pixels, head_dim=64)
        yield _layer(f"self-attention {width}", layers, own)
        yield _layer(f"cross-attention {width}", layers, own.changed(kv_len=text))
        yield _layer(
            f"projection {width}", 6 * layers + 2 * transformers, _linear(tokens, width, width)
        )
        yield _layer(f"text kv {width}", 2 * layers, _linear(batch * text, text_width, width))
        yield _layer(f"GEGLU {width}", layers, _linear(tokens, width, 8 * width))
        yield _layer(f"feed-forward out {width}", layers, _linear(tokens, 4 * width, width))
    yield _layer("conv out", 1, _conv(batch, 128, 320, 4, 3))


def _resnet50(batch: int = 32) -> Iterator[Entry]:
    """Version 1.5, which strides in the 3x3."""
    yield _layer("stem", 1, _conv(batch, 224, 3, 64, 7, 2))
    side, inputs = 56, 64
    for stage, (blocks, width) in enumerate(((3, 64), (4, 128), (6, 256), (3, 512)), 1):
        stride, name = min(stage, 2), f"stage {stage}"
        yield _layer(f"{name} shortcut", 1, _conv(batch, side, inputs, 4 * width, 1, stride))
        yield _layer(f"{name} first reduce", 1, _conv(batch, side, inputs, width, 1))
        yield _layer(f"{name} first 3x3", 1, _conv(batch, side, width, width, 3, stride))
        side, inputs = side // stride, 4 * width
        yield _layer(f"{name} reduce", blocks - 1, _conv(batch, side, inputs, width, 1))
        yield _layer(f"{name} 3x3", blocks - 1, _conv(batch, side, width, width, 3))
        yield _layer(f"{name} expand", blocks, _conv(batch, side, width, inputs, 1))
    yield _layer("classifier", 1, _linear(batch, inputs, 1000))


MODELS: dict[str, Callable[[], Iterator[Entry]]] = {
    "Llama 3.1 8B, prefill of 2,048": lambda: _decoder(_LLAMA_8B, 1, 2048, 2048),
    "Llama 3.1 8B, decode of 16 at 4,096": lambda: _decoder(_LLAMA_8B, 16, 1, 4096),
    "Llama 3.1 70B, prefill of 2,048": lambda: _decoder(_LLAMA_70B, 1, 2048, 2048),
    "Llama 3.1 70B, decode of 16 at 4,096": lambda: _decoder(_LLAMA_70B, 16, 1, 4096),
    "Mixtral 8x7B, prefill of 2,048": lambda: _decoder(_MIXTRAL, 1, 2048, 2048),
    "SDXL UNet, 1024x1024": _sdxl,
    "ResNet-50, batch 32": _resnet50,
}
