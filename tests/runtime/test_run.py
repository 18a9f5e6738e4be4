import os
from types import SimpleNamespace

import numpy as np
import pytest

import iree_explorer as ix
from iree_explorer.ir.catalog import OPS
from iree_explorer.runtime import runner
from iree_explorer.runtime.devices import Device, find_device
from iree_explorer.runtime.portable import checking, devices, timing
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.process import Limits

ATTENTION = "attention batch=2 heads=4 q_len=20 kv_len=48 head_dim=16"
CONV = "conv2d n=2 h=9 w=8 c=4 f=6 kh=3 kw=2 stride=2 pad=1"
FLOAT_PROBLEMS = [
    "matmul m=33 n=70 k=100",
    f"{ATTENTION} kv_heads=2 mask=dense dynamic=kv_len",
    f"{ATTENTION} state=true",
    f"{ATTENTION} kv_splits=4 mask=causal state=true v_dim=8",
    f"{CONV} dilation=2",
    f"{CONV} groups=2 layout=nhwc_hwcf direction=backward_data",
    f"{CONV} layout=nchw_fchw direction=backward_weight",
    "reduce shape=5x6x100 axes=0,2",
    "reduce shape=6x100 axes=1 kind=argmax",
    "softmax shape=7x300",
    "layernorm shape=7x5x60 axes=1,2",
    "rmsnorm shape=7x300",
    "elementwise shape=6x7x8 fn=mul broadcast=1",
    "transpose shape=4x5x6 perm=2,0,1",
    "scan shape=30x7 axis=0",
]


@pytest.mark.parametrize(
    "problem",
    [
        "matmul m=33 n=70 k=100 layout=nt out=f16 epilogue=bias_gelu",
        "matmul m=33 n=70 k=100 batch=3 dtype=bf16 layout=tn epilogue=residual",
        "matmul m=33 n=70 k=100 dtype=f64 layout=tt epilogue=accumulate",
        "matmul m=33 n=70 k=100 dtype=i8 out=i8 epilogue=bias",
        "matmul m=33 n=70 k=100 dtype=f8E4M3FNUZ",
        "matmul m=64 n=70 k=100 dynamic=m/32",
        "scaled_matmul m=8 n=16 k=64 batch=2",
        "matmul m=33 n=70 k=100 dtype=f32 b_dtype=bf16",
        "swiglu m=9 n=40 k=64 layout=nt",
        f"{ATTENTION} kv_heads=2 page_size=16",
        *(f"{line} dtype={dtype}" for line in FLOAT_PROBLEMS for dtype in ("f32", "f16")),
    ],
)
def test_a_run_matches_numpy_and_names_its_device(problem):
    result = ix.run(problem, "mi300x")
    assert result.ok, str(result)
    low, high = result.quartiles_us
    assert 0 < low <= result.median_us <= high
    assert result.device.name in str(result)


def test_every_op_has_a_reference():
    assert checking.REFERENCES.keys() == OPS.keys()


def test_a_wrong_result_gets_no_time(monkeypatch):
    emit = runner.emit
    monkeypatch.setattr(runner, "emit", lambda op: emit(op).replace("arith.addf", "arith.subf"))
    result = ix.run("matmul m=16 n=16 k=16 epilogue=bias", "mi300x")
    assert (result.status, result.median_us) == ("wrong result", None)


def test_a_nan_is_never_close():
    assert checking.error(np.array([1, np.nan]), np.ones(2)) == np.inf


@pytest.mark.parametrize(
    ("problem", "limits", "reason"),
    [
        ("matmul m=1000000 n=1000000 k=8", {}, "GiB of memory"),
        ("matmul m=8192 n=8192 k=8192", {"memory_bytes": 2**40, "timeout_s": 5}, "limit is 5 s"),
    ],
)
def test_a_hopeless_run_is_refused_before_compiling(problem, limits, reason, own_cache):
    result = ix.run(problem, "mi300x", **limits)
    assert result.status == "refused"
    assert reason in result.diagnosis
    assert not own_cache.exists()


def fake_runtime(**info):
    def get_driver(name):
        if name not in info:
            raise RuntimeError("UNAVAILABLE; its library is not available")
        listed = [{"device_id": 1, "name": "card", "path": "GPU-1"}]
        return SimpleNamespace(
            query_available_devices=lambda: listed, dump_device_info={1: info[name]}.get
        )

    return SimpleNamespace(get_driver=get_driver)


def test_hip_is_preferred_to_cuda_and_cuda_to_the_cpu():
    cuda = "- gpu-compute-capability: 9.0"
    hip = f"{cuda}\n- gpu-arch-name: gfx942:sramecc+:xnack-\n- gpu-compute-unit-count: 304"
    assert devices.find(fake_runtime(hip=hip, cuda=cuda), None) == Device(
        "hip", "card", "gfx942", 304
    )
    assert devices.find(fake_runtime(cuda=cuda), None) == Device("cuda", "card", "9.0")
    assert devices.find(fake_runtime(), None).kind == "cpu"
    with pytest.raises(devices.CannotRun, match="finds no AMD GPU"):
        devices.find(fake_runtime(cuda=cuda), "hip")


def test_the_time_to_measure_grows_with_the_work_and_leaves_out_what_is_refused():
    small, large, hopeless = (ix.parse(f"matmul m={m} n={m} k={m}") for m in (64, 4096, 10**5))
    seconds = [runner.expected_seconds([op], find_device("cpu")) for op in (small, large, hopeless)]
    assert seconds[2] == 0 < seconds[0] < seconds[1] / 10


@pytest.mark.parametrize(
    ("device", "flag"),
    [
        (Device("hip", "card", "gfx942"), "--iree-rocm-target=mi300x"),
        (Device("hip", "card", "gfx1100"), "--iree-rocm-target=gfx1100"),
        (Device("cuda", "card", "9.0"), "--iree-cuda-target=sm_89"),
        (Device("cuda", "card", "7.5"), "--iree-cuda-target=sm_60"),
    ],
)
def test_the_compiler_accepts_each_gpus_flags(device, flag):
    flags = runner.device_flags(ix.parse("matmul m=64 n=64 k=64"), device, ix.TARGETS["mi300x"])
    assert flag in flags
    built = compiler.invoke(ix.to_mlir("matmul m=64 n=64 k=64"), flags, "binary", Limits())
    assert built.status == "ok", built.diagnosis


@pytest.mark.parametrize("problem", ["matmul m=32 n=64 k=48 epilogue=accumulate", CONV])
def test_an_asynchronous_driver_takes_the_same_path(problem):
    try:
        find_device("vulkan")
    except ix.InputError:
        if os.environ.get("CI"):
            raise
        pytest.skip("there is no Vulkan driver; Debian's mesa-vulkan-drivers has one")
    result = ix.run(f"{problem} dtype=f32", "mi300x", device="vulkan")
    assert (result.status, result.repeats > 1, result.on_target) == ("ok", True, False)


def test_on_the_target_the_binary_that_was_analysed_is_timed():
    op = ix.parse("matmul m=64 n=64 k=64")
    asked = runner.Measurement(op, "mi300x", (), Device("hip", "MI300X", "gfx942"), "refused")
    _, job = runner.build(asked, (), Limits())
    assert job.binary == ix.compile(op, "mi300x").binary
    start = job.binary.index(b"\x7fELF")
    header = job.binary[start : start + 64]
    size = int.from_bytes(header[40:48], "little") + 64 * int.from_bytes(header[60:62], "little")
    assert job.repeats > 1
    assert job.binary[start : start + size] in job.batch


def test_a_batch_cancels_the_hosts_overhead():
    now = [0.0]

    def call(launches):
        now[0] += 40e-6 + launches * 3e-6

    times = timing.time_calls(lambda: call(1), lambda: call(100), 100, lambda: now[0])
    assert times == pytest.approx([3] * 50)
