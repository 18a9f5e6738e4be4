"""A line and its own MLIR give equal dispatches, and so one estimate."""

import pytest
from dispatch_facts import facts

import iree_explorer as ix
from iree_explorer.compare.batches import random_problems

HORIZONTAL = "--iree-dispatch-creation-enable-fuse-horizontal-contractions"
KEPT = [
    "reduce shape=4096x100 axes=1",
    "rmsnorm shape=64x4096",
    "layernorm shape=4x1 dtype=bf16",
    "matmul m=1 n=25 k=14 epilogue=bias_gelu",
    "matmul m=256 n=256 k=512 dtype=i8 b_dtype=bf16 out=bf16 epilogue=accumulate",
    "swiglu m=64 n=512 k=256",
    "swiglu m=9 n=260 k=2544 dtype=f32 layout=nn",
    "scaled_matmul m=64 n=48 k=256 batch=3 dynamic=k/64",
    "conv2d n=4 h=10 w=10 c=2048 f=32 kh=3 kw=3 stride=2",
    "attention batch=3 heads=8 kv_heads=2 q_len=1 kv_len=256 head_dim=64 page_size=32 mask=causal"
    " dynamic=kv_len/128",
]


@pytest.mark.parametrize(
    ("target", "flags"), [("mi300x", ()), ("mi355x", (*ix.PRESETS["BOO"], HORIZONTAL))]
)
def test_equal_dispatches(target, flags):
    for op in [*map(ix.parse, KEPT), *random_problems([], 6, 5, target)]:
        line = ix.predict(op, target, flags)
        if line.failure or any(x.dtype == "f64" for x in op.arguments):  # MLIR's f64 is demoted
            continue
        inputs = ["x".join([*map(str, x.shape), x.dtype]) for x in op.arguments]
        program = ix.from_mlir(ix.to_mlir(op), target, flags, inputs=inputs)
        imported = ix.predict(program, target, flags)
        ours, theirs = (
            {str(facts(kernel.work.dispatch)): kernel.latency_us for kernel in x.dispatches}
            for x in (line, imported)
        )
        assert ours == pytest.approx(theirs), str(op)
