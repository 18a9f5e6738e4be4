"""The search for tiles."""

import json
from threading import Event

import pytest
from click.testing import CliRunner

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.runtime.devices import Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.spec_text import FLAG
from iree_explorer.tuning import tune as tuner
from iree_explorer.tuning.results import Candidate, Search

SMALL = "matmul m=64 n=64 k=64"
CRASHING = "matmul m=8 n=256 k=256 layout=nt"
TILE = "m=32 n=32 k=32 mfma=16x16x16 subgroups=1x2"
TWO_PRODUCTS = """
func.func @f(%a: tensor<64x128xf32>, %b: tensor<128x256xf32>, %c: tensor<256x32xf32>)
    -> tensor<64x32xf32> {
  %0 = arith.constant dense<0.0> : tensor<64x256xf32>
  %1 = arith.constant dense<0.0> : tensor<64x32xf32>
  %2 = linalg.matmul ins(%a, %b : tensor<64x128xf32>, tensor<128x256xf32>)
      outs(%0 : tensor<64x256xf32>) -> tensor<64x256xf32>
  %3 = linalg.matmul ins(%2, %c : tensor<64x256xf32>, tensor<256x32xf32>)
      outs(%1 : tensor<64x32xf32>) -> tensor<64x32xf32>
  return %3 : tensor<64x32xf32>
}
"""
TWICE_THEN_ADD = """
!t = tensor<256x256xf32>
func.func @main(%x: !t, %y: !t) -> (!t, !t) {
  %zero = arith.constant dense<0.0> : !t
  %once = linalg.matmul ins(%x, %y : !t, !t) outs(%zero : !t) -> !t
  %twice = linalg.matmul ins(%once, %y : !t, !t) outs(%zero : !t) -> !t
  %sum = arith.addf %x, %y : !t
  return %twice, %sum : !t, !t
}
"""


def invoke(*words):
    return CliRunner().invoke(main, ["tune", *map(str, words)])


@pytest.mark.parametrize(
    "problem",
    [
        "matmul m=200 n=256 k=96",
        "conv2d n=1 h=14 w=14 c=32 f=64 kh=3 kw=3 pad=1",
        "attention batch=1 heads=2 q_len=64 kv_len=128 head_dim=64",
    ],
)
def test_ranking_lists_legal_tiles_in_order(problem):
    result = ix.tune(problem, "mi355x", top=0)
    default, *others = result.searches[0].candidates
    assert default.tile == ix.check_tile(problem, "mi355x").pick
    order = [(x.likely_spills, x.latency_us) for x in others]
    assert len(others) > 20 and order == sorted(order)
    assert all(ix.check_tile(problem, "mi355x", x.tile).legal for x in others[::7])
    assert result.spec is None and "Compiled" not in repr(result)
    assert {"IREE's pick", "best"} <= {trace["name"] for trace in result.plot().data}


def test_a_workloads_spec_rescues_a_crash(tmp_path):
    (shapes := tmp_path / "shapes.txt").write_text(
        f"{CRASHING}\n{CRASHING} epilogue=bias\nsoftmax shape=32x64\n"
    )
    spec, data = tmp_path / "spec.mlir", tmp_path / "tuning.json"
    result = invoke(shapes, "--target", "mi355x", "--top", 1, "-o", spec, "-o", data)
    assert result.exit_code == 0, result.output
    found = json.loads(data.read_text())
    assert list(found["applied"].values()) == [True, True] and len(found["skipped"]) == 1
    assert "SIGFPE" in found["problems"][0]["default"]["fault"]
    assert ix.compile(CRASHING, "mi355x", [f"{FLAG}={spec}"]).ok


def test_a_given_tile_is_exported_and_an_illegal_one_is_not(tmp_path):
    spec = tmp_path / "spec.mlir"
    assert invoke(SMALL, "--tile", TILE, "-o", spec).exit_code == 0
    written = spec.read_text()
    result = invoke(SMALL, "--tile", TILE.replace("n=32", "n=48"), "-o", spec)
    assert result.exit_code == 2 and "multiple of 32" in result.output
    assert TILE in written and spec.read_text() == written


def test_a_tile_that_spills_when_compiled_is_passed_over():
    def compiled(latency, spills, default=False):
        return Candidate(None, default, latency, kernel=CompiledKernel("", "", (), spills=spills))

    candidates = [compiled(100, 0, default=True), compiled(50, 9), compiled(60, 0)]
    assert Search(ix.parse(SMALL), 1, candidates).best is candidates[2]
    assert not Search(ix.parse(SMALL), 1, [*candidates[:2], compiled(99, 0)]).improved


@pytest.mark.parametrize(("name", "runs"), [("AMD Instinct MI300X", 3), ("AMD Instinct MI308X", 0)])
def test_times_decide_but_only_on_the_target_gpu(monkeypatch, name, runs):
    """The GPU is a stand-in, on which each run is faster than the last."""
    device, specs = Device("hip", name, "gfx942"), []

    def run(op, setup, **_):
        specs.append(setup.tile)
        return Measurement(op, setup.target.name, (), device, "ok", times_us=(100 / len(specs),))

    monkeypatch.setattr(tuner, "find_device", lambda: device)
    monkeypatch.setattr(tuner, "run", run)
    result = ix.tune(SMALL, "mi300x", top=2)
    assert len(specs) == runs and ("Measured" in repr(result)) == bool(runs)
    if runs:
        best = result.searches[0].best
        assert best is result.searches[0].candidates[2] and specs[0] is None
        assert specs[-1] == best.tile and str(best.tile) in result.spec.text


def test_cancelling_keeps_what_was_found():
    cancel = Event()
    result = ix.tune([SMALL, CRASHING], "mi300x", cancel=cancel, on_progress=lambda _: cancel.set())
    assert (len(result.searches), result.complete, result.spec) == (1, False, None)


def test_an_op_without_tiles_is_bad_input():
    result = invoke("softmax shape=32x64")
    assert result.exit_code == 2 and "A tile needs a matmul" in result.output


def test_the_search_starts_from_the_patched_pick_and_best_is_never_slower():
    problem, patches = "matmul m=1024 n=1024 k=1024", ["gemm.medium.tiles=1"]
    [search] = ix.tune(problem, patches=patches, top=0).searches
    assert search.default.latency_us == ix.predict(problem, patches=patches).latency_us
    assert search.best.latency_us <= search.default.latency_us
    given = ix.tune(problem, tile="m=16 n=16 k=16 mfma=16x16x16 subgroups=1x1", top=0)
    assert "1 given" in repr(given) and "best" not in repr(given)


def test_a_models_total_counts_each_launch_and_the_kernels_left_alone():
    model = ix.from_mlir(TWICE_THEN_ADD, "mi300x")
    result = ix.tune(model, top=0)
    [search] = result.searches
    assert search.repeats == 2
    total = 2 * search.default.latency_us + sum(x.total_us for x in result.skipped)
    assert total == pytest.approx(ix.predict(model).latency_us)
    assert ix.diff(model, patches="gemm.small.waves=1").totals[0] == pytest.approx(total)


def test_a_models_kernels_are_named_without_the_call():
    tuning = ix.tune(ix.from_mlir(TWO_PRODUCTS, function="f"), top=0)
    assert len(tuning.searches) > 1
    assert str(tuning).count("function=f") == 1
    assert all(f"kernel={x.op.only}" in str(tuning) for x in tuning.searches)


def test_a_models_kernel_is_built_without_the_rest_of_the_model():
    program = ix.from_mlir(TWICE_THEN_ADD)
    whole = {kernel.name: kernel for kernel in ix.compile(program).kernels}
    assert len(whole) == 2
    for part in program.parts()[:2]:
        checked = ix.verify(part, full=True)
        [alone] = checked.compilation.kernels
        assert checked.ok
        assert alone._replace(assembly="") == whole[part.only]._replace(assembly="")
