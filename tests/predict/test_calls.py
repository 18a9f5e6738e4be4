"""One call of a program: which kernels it launches, how often, at what sizes, and for how long."""

import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from running import cli
from small_models import LAYERS, LOOPS

import iree_explorer as ix
from iree_explorer.toolchain.compiler import compiler_path

WEIGHTS = ["2048x2048xf16", "64x2048xf16"]
SPECIALIZE = ["--iree-rocm-specialize-dispatches", "--iree-rocm-enable-tensor-ukernels"]


@cache
def model(text=LAYERS):
    return ix.from_mlir(text, "mi300x")


def prefill(rows, **sizes):
    return model().called("prefill", [f"{rows}x2048xf16", *WEIGHTS], **sizes)


def matmuls(program):
    """M, N and the launches of each."""
    found = (x for x in program.kernels if x.dispatch.group.root.kind == "contraction")
    return sorted((x.dispatch.sizes["m"], x.dispatch.sizes["n"], x.launches) for x in found)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.mlir").write_text(LAYERS)
    return tmp_path / "model.mlir"


@pytest.mark.parametrize("rows", [3, 100, 3072, 2**31 - 1])
def test_each_launch_gets_its_own_sizes(rows):
    assert matmuls(prefill(rows)) == [(rows // 3, 64, 1), (rows // 3, 2048, 1), (rows, 2048, 2)]


def test_each_config_is_on_the_kernel_that_the_compiler_gives_it_to():
    prediction = ix.predict(model())
    compiled = {x.name: x for x in ix.compile(LAYERS, "mi300x", config_only=True).kernels}
    ported = {x.op.only: x.main for x in prediction.parts if x.dispatches}
    assert ported.keys() == compiled.keys()
    for name, kernel in ported.items():
        assert kernel.translation_info == compiled[name].translation_info
        assert tuple(kernel.lowering_configs) == compiled[name].lowering_configs
    assert len({tuple(kernel.lowering_configs) for kernel in ported.values()}) > 1


def test_every_view_has_the_same_total():
    call = ix.predict(prefill(3072))
    assert call.latency_us == sum(part.latency_us * n for part, n in call.counted_parts)
    assert ix.sweep(prefill(3072)).total_us == pytest.approx(call.latency_us)
    assert call.to_dict()["functions"][0]["latency_us"] == call.latency_us
    assert call.latency_us > 1.5 * ix.predict(prefill(768)).latency_us


def test_each_function_has_its_own_total_and_open_sizes_give_none():
    whole = ix.predict(model())
    assert whole.latency_us is None
    assert whole.totals == {
        "prefill": None,
        "decode": ix.predict(model().called("decode")).latency_us,
    }
    assert whole.totals["decode"] > 0
    unsized = ix.predict(model().called("prefill"))
    assert "prefill(?x2048xf16, 2048x2048xf16, 64x2048xf16)" in unsized.lacks
    assert all(x["estimated"]["latency_us"] is None for x in unsized.to_dict()["dispatches"])
    assert "no total" in str(ix.sweep(model()))


@pytest.mark.parametrize(
    ("function", "inputs", "message"),
    [
        ("prefil", [], "has no function prefil. It has prefill"),
        (None, ["4x512xf32"], "needs a function"),
        ("prefill", ["8x2048xf16"], "takes 3 inputs, not 1"),
        ("decode", ["4x511xf32"], r"Input 1 of decode\(4x512xf32\) can't be 4x511xf32"),
        ("decode", ["4x512xf16"], "can't be 4x512xf16"),
        ("decode", ["2048xf32"], "can't be 2048xf32"),
        ("decode", ["4 by 512"], "An input is written"),
    ],
)
def test_inputs_that_do_not_fit(function, inputs, message):
    with pytest.raises(ix.InputError, match=message):
        ix.from_mlir(LAYERS, "mi300x", function=function, inputs=inputs)


@pytest.mark.parametrize(
    ("function", "last", "count"),
    [("seven", [], 7), ("scalar", ["12"], 12), ("scalar", ["0"], 0), ("tensor", ["i32=30"], 30)],
)
def test_known_trip_counts(function, last, count):
    call = model(LOOPS).called(function, ["512x2048xf16", WEIGHTS[0], *last])
    assert matmuls(call) == [(512, 2048, count)] * bool(count)
    assert ix.predict(call).latency_us >= sum(
        count * x.latency_us for x in ix.predict(call).dispatches
    )


@pytest.mark.parametrize(
    ("function", "last", "reason"),
    [
        ("scalar", "?", "without the inputs of scalar(?x2048xf16, 2048x2048xf16, index)"),
        ("scalar", str(10**12), "too long"),
        ("computed", "64xi32", "what a tensor or a global holds"),
    ],
)
def test_unknown_trip_counts_give_no_total(function, last, reason, monkeypatch):
    monkeypatch.setattr("iree_explorer.ir.host.MOST_STEPS", 10_000)
    call = model(LOOPS).called(function, ["512x2048xf16", WEIGHTS[0], last])
    prediction = ix.predict(call)
    assert prediction.latency_us is None and reason in prediction.lacks
    assert matmuls(call) == [(512, 2048, 1)]


def test_one_kernels_launches_are_all_counted():
    program = ix.from_mlir(LOOPS, "mi300x", function="seven", dynamic=256)
    assert "for 7 launches" in str(ix.predict(program))


def test_the_sizes_pick_the_specialized_variant():
    line = "matmul m={} n=4096 k=4096 layout=nt dynamic=m"
    text = ix.to_mlir(line.format(64))
    program = ix.from_mlir(text, "gfx942", SPECIALIZE)
    ukernels = []
    for m in (4096, 4096 + 128, 1024, 896, 4097):
        kernel = ix.predict(program.called("main", [f"{m}x4096xf16", "4096x4096xf16"])).main
        as_line = ix.predict(line.format(m), "gfx942", SPECIALIZE).main
        assert (kernel.lowering_configs, kernel.grid) == (as_line.lowering_configs, as_line.grid)
        ukernels.append((kernel.config.ukernel or "none").split("_f16")[0])
    assert ukernels == ["pingpong_large", "pingpong_medium", "pingpong_medium", "none", "none"]


@pytest.mark.parametrize("flags", [[], ["--iree-dispatch-creation-data-tiling"]])
def test_a_dynamic_line_and_its_mlir_agree(flags):
    line = "matmul m=4096 n=1024 k=1024 dynamic=m/256"
    expected = ix.predict(line, "mi300x", flags)
    for given in ({"dynamic": 4096}, {"inputs": "4096x1024xf16 1024x1024xf16"}):
        found = ix.predict(ix.from_mlir(ix.to_mlir(line), "mi300x", flags, **given))
        assert found.main.grid == expected.main.grid
        assert found.latency_us == pytest.approx(expected.latency_us)
    with pytest.raises(
        ix.InputError, match="100, and the program was compiled for multiples of 256"
    ):
        ix.from_mlir(ix.to_mlir(line), "mi300x", flags, dynamic=100)


def test_a_users_f64_is_demoted_as_iree_compile_demotes_it():
    [kernel] = ix.from_mlir(ix.to_mlir("matmul m=256 n=256 k=256 dtype=f64")).kernels
    assert kernel.name.endswith("matmul_256x256x256_f32")


def test_a_size_is_swept_and_each_cliff_names_its_kernel(tmp_path):
    program = ix.from_mlir(LAYERS, "gfx942", SPECIALIZE)
    call = program.called("prefill", ["{128*blocks+1-1}x2048xf16", *WEIGHTS])
    assert "blocks=N" in ix.predict(call).lacks
    table = ix.sweep([call.with_sizes({"blocks": n}) for n in range(6, 10)])
    assert table["blocks"] == [6, 7, 8, 9]
    assert table["latency_us"][2] == ix.predict(call.with_sizes({"blocks": 8})).latency_us
    text = " ".join(str(table).split())
    assert "From blocks=7 to blocks=8" in text
    assert "x2048x2048_f16xf16xf32 (kernel=0) goes from" in text and "launch the variant" in text
    table.save(tmp_path / "sweep.html")


def test_the_command_line(path, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((96, 2048), np.float16))
    expected = ix.predict(prefill(96)).latency_us
    options = ["--function=prefill", *(f"--input={x}" for x in ["96x2048xf16=0", *WEIGHTS])]
    pasted = ["iree-benchmark-module", "--device=hip", "--module=m.vmfb", *options]
    (tmp_path / "flags").write_text("\n".join(options))
    for words in (
        options,
        pasted,
        ["--", *pasted],
        [" ".join(pasted)],
        ["--", "iree-run-module", f"--flagfile={tmp_path / 'flags'}"],
        [
            "--function",
            "prefill",
            "--input",
            f"@{tmp_path}/x.npy",
            "--input=@gone.npy",
            "--input=?",
        ],
        ["rows=96", "--function=prefill", "--input={rows}x2048xf16", "--input=?", "--input=?"],
    ):
        assert f'"latency_us": {expected}' in cli("explain", "--json", path, *words).stdout
    assert ix.predict(ix.from_mlir(path, inputs=" ".join(pasted))).latency_us == expected
    assert "are for a model" in cli("explain", "matmul m=1 n=1 k=1", *options).stderr


def test_sweep_and_report_over_a_size(path, tmp_path):
    call = ["--function=prefill", "--input={rows}x2048xf16", "--input=?", "--input=?"]
    out = tmp_path / "rows.csv"
    assert "One call" in cli("sweep", path, "rows=64..256:64", *call, "-o", out).stdout
    assert ix.sweep(out)["rows"] == [64, 128, 192, 256]
    report = cli("report", path, "--axis=rows=64..256:64", *call, "-o", tmp_path / "rows.html")
    assert "One call is estimated at" in report.stdout


def test_the_answer_leads_with_shares_and_costly_warnings():
    prediction = ix.predict(prefill(3072))
    text = " ".join(str(prediction).split())
    assert text.index("Where the time goes: matmul") < text.index("Share*") < text.index("Warning")
    first, *others = prediction.warnings
    assert first.id == "no-mfma" and "export m as a multiple of" in first.fix
    assert all(first.cost_us >= other.cost_us for other in others)


def test_one_kernel_at_its_second_sizes(path):
    line = f"{path} function=prefill inputs=3072x2048xf16,?,? kernel=0"
    parts = [x for x in ix.predict(prefill(3072)).parts if "dispatch_0_" in x.op.only]
    assert [ix.predict(line + more).latency_us for more in ("", " launch=2")] == [
        x.latency_us for x in parts
    ]


def test_a_call_is_predicted_without_iree():
    code = (
        "import pickle, sys; sys.modules['iree'] = None; import iree_explorer as ix;"
        " call = pickle.load(sys.stdin.buffer).with_sizes({'n': 600});"
        " print(ix.predict(call, 'mi355x').latency_us)"
    )
    data = pickle.dumps(prefill("{n}", n=3))
    child = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True)
    assert float(child.stdout) == ix.predict(prefill(600), "mi355x").latency_us


def test_an_import_is_not_reused_where_the_target_shapes_the_dispatches():
    flags = [
        "--iree-preprocessing-pass-pipeline=builtin.module(iree-preprocessing-pad-to-intrinsics)"
    ]
    program = ix.from_mlir(ix.to_mlir("matmul m=250 n=250 k=250"), "mi300x", flags)
    assert ix.predict(program, "mi355x").op.imported.target == "mi355x"
    assert ix.predict(model(), "mi355x").op.imported is model().imported


def test_an_import_is_kept_and_can_be_cancelled():
    assert ix.from_mlir(LAYERS, "mi300x").imported is ix.from_mlir(LAYERS, "mi300x").imported
    (cancel := Event()).set()
    with pytest.raises(ix.InputError, match="cancelled"):
        ix.from_mlir(LAYERS + LOOPS.split("\n", 2)[2], "mi325x", cancel=cancel)


def test_bytecode(path):
    tool, bytecode = Path(compiler_path()).with_name("iree-opt"), path.with_suffix(".mlirbc")
    subprocess.run([tool, path, "--emit-bytecode", "-o", bytecode], check=True)
    expected = ix.predict(model().called("decode")).latency_us
    assert ix.predict(f"{bytecode} function=decode").latency_us == expected
    assert ix.predict(ix.from_mlir(bytecode.read_bytes(), function="decode")).latency_us == expected
    with pytest.raises(ix.InputError, match="iree-opt"):
        ix.from_mlir(bytecode.read_bytes()[:100])


@pytest.mark.parametrize("more", ["", "stride=2 direction=backward_data"])
def test_a_padded_convolution_counts_its_zero_fill_as_its_mlir_does(more):
    line = f"conv2d n=2 h=32 w=32 c=64 f=64 kh=3 kw=3 pad=1 {more}"
    as_line, as_mlir = ix.predict(line), ix.predict(ix.to_mlir(line))
    [fill] = as_mlir.op.call.transfers
    assert fill.bytes == sum(x.work.dispatch.zeroed for x in as_line.dispatches)
    assert as_line.latency_us == pytest.approx(as_mlir.latency_us)
