"""IREE's real HIP driver, over a stub of AMD's library."""

from collections import Counter

import pytest
from running import cli

import iree_explorer as ix
from iree_explorer.runtime.devices import find_device

ADD = "elementwise shape=4096 fn=add dtype=f32"
MI300X = "AMD Instinct MI300X,gfx942:sramecc+:xnack-,304"


def test_the_gpu_that_is_asked_for_runs_and_counts_as_the_one_that_the_user_names(hip):
    log = hip(f"{MI300X};,gfx942,304", add=4096)
    run = ix.run(ADD, "gfx942", gpu="mi325x", device="hip://1")
    assert (run.status, run.on_target, run.ran_on.name) == ("ok", True, "MI325X")
    assert "hip://1" in str(run)
    assert [x for x in log.read_text().splitlines() if "open" in x] == ["open 1"]
    assert list(ix.parse_timings(ix.Timings([run]).to_text())) == [run]


def test_a_gpu_is_found_by_its_uuid_and_a_missing_one_is_said(hip):
    hip(f"{MI300X};{MI300X}")
    assert find_device("hip://GPU-01010101-0101-0101-0101-010101010101").number == 1
    for device, cause in [("hip://2", "It has hip://0, hip://1"), ("hip:1", "Unknown device")]:
        result = cli("run", ADD, "--device", device)
        assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize("function", ["hipInit", "hipGetDeviceCount", "hipGetDeviceProperties"])
def test_a_driver_that_fails_is_named_and_the_cpu_does_not_stand_in(hip, function):
    hip(MI300X, fail=function)
    result = cli("run", ADD)
    assert result.exit_code == 2
    assert "hipErrorIllegalAddress" in result.stderr
    assert function in result.stderr or function == "hipInit"
    assert find_device("cpu").kind == "cpu"


def test_a_library_that_cannot_be_loaded_is_an_error(hip, tmp_path, monkeypatch):
    hip(MI300X)
    (tmp_path / "libamdhip64.so").write_text("cut short")
    monkeypatch.delenv("IREE_HIP_DYLIB_PATH")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    with pytest.raises(ix.InputError, match="file too short"):
        find_device()


def test_a_failed_launch_is_that_runs_error(hip):
    hip(MI300X, fail="hipModuleLaunchKernel")
    run = ix.run(ADD)
    assert (run.status, run.device.kind) == ("error", "hip")
    assert "hipErrorIllegalAddress" in run.diagnosis


def test_a_padded_convolutions_fill_is_repeated_with_its_kernels(hip):
    log = hip(MI300X)
    assert ix.run("conv2d n=1 h=16 w=16 c=16 f=16 kh=3 kw=3 pad=1").status == "wrong result"
    calls = Counter(line.split()[0] for line in log.read_text().splitlines())
    assert calls["launch"] == 2 * calls["fill"] > 1000  # the padding copy, and the convolution
