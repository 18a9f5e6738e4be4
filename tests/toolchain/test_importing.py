"""Imported MLIR: the compiler forms the dispatches, and the port must still match its choices."""

import pickle
import subprocess
import sys
from random import Random

import numpy as np
import onnx
import pytest
from random_programs import random_function
from running import cli

import iree_explorer as ix
from iree_explorer.compare.batches import random_problems

LLAMA = "matmul m=512 n=8192 k=28672 layout=nt"
CRASHES = "matmul m=8 n=8192 k=28672 layout=nt"
LOOP = """
!t = tensor<64x32xf32>
func.func @squares(%x: !t, %n: index) -> !t {
  %y = flow.dispatch.region -> (!t) {
    %one = arith.constant 1 : index
    %last = scf.for %i = %one to %n step %one iter_args(%a = %x) -> !t {
      %b = arith.mulf %a, %a : !t
      scf.yield %b : !t
    }
    flow.return %last : !t
  }
  return %y : !t
}
"""
STABLEHLO = """
func.func @main(%a: tensor<256x512xf16>, %b: tensor<512x128xf16>) -> tensor<256x128xf16> {
  %c = stablehlo.dot %a, %b : (tensor<256x512xf16>, tensor<512x128xf16>) -> tensor<256x128xf16>
  %d = stablehlo.tanh %c : tensor<256x128xf16>
  return %d : tensor<256x128xf16>
}
"""
TORCH = """
!x = !torch.vtensor<[?,?,512],f32>
func.func @main(%x: !x) -> !x {
  %last = torch.constant.int -1
  %none = torch.constant.none
  %y = torch.aten.softmax.int %x, %last, %none : !x, !torch.int, !torch.none -> !x
  return %y : !x
}
"""


def module(*problems):
    return "".join(ix.to_mlir(x).replace("@main", f"@f{i}") for i, x in enumerate(problems))


def assert_matches(program, target="mi300x", flags=()):
    check = ix.verify(program, target, flags)
    assert check.ok, str(check)
    assert len(check.compiled) == len(program.kernels) > 0


def test_the_port_chooses_with_no_compiler_and_patches_and_tiles_apply():
    program = ix.from_mlir(ix.to_mlir(LLAMA), "mi300x")
    assert b"TileAndFuse" not in pickle.dumps(program)
    code = (
        "import pickle, sys; sys.modules['iree'] = None; import iree_explorer as ix;"
        " print(ix.predict(pickle.load(sys.stdin.buffer), 'mi355x').main.lowering_configs)"
    )
    child = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(program), capture_output=True
    )
    assert child.stdout.decode().strip() == str(ix.predict(LLAMA, "mi355x").main.lowering_configs)
    tile = "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2"
    assert ix.predict(program, "mi300x", tile=tile).main.tile == {"m": 128, "n": 128, "k": 64}
    patched = ix.predict(program, "mi300x", patches=[lambda policy: policy.without("mma")])
    assert patched.main.strategy == "distributed-mma"
    assert ix.predict(program, "mi300x").latency_us == ix.predict(LLAMA, "mi300x").latency_us


@pytest.mark.parametrize(("target", "preset"), [("gfx942", "default"), ("mi355x", "BOO")])
def test_our_own_ops_and_random_programs_match(target, preset):
    flags, rng = ix.PRESETS[preset], Random(preset)
    ops = [
        x for x in random_problems([], 25, 3, target) if not ix.predict(x, target, flags).failure
    ]
    text = module(*ops) + "".join(random_function(rng, f"r{i}") for i in range(15))
    assert_matches(ix.from_mlir(text, target, flags), target, flags)


@pytest.mark.parametrize("text", [STABLEHLO, TORCH], ids=["stablehlo", "torch"])
def test_other_dialects(text):
    assert_matches(ix.from_mlir(text, "mi300x"))


def test_unknown_sizes_are_assumed_and_said():
    small, large = (ix.from_mlir(TORCH, "mi300x", dynamic=size) for size in (8, 4096))
    assert "d0=8, d1=8, known only at run time" in str(ix.predict(small, "mi300x"))
    assert ix.predict(small, "mi300x").latency_us < ix.predict(large, "mi300x").latency_us


def test_a_model_is_a_table_of_kernels_and_nothing_is_guessed(tmp_path):
    (path := tmp_path / "model.mlir").write_text(module(LLAMA, "softmax shape=8x64", LLAMA) + LOOP)
    table = ix.sweep(path, "mi300x")
    assert [(row.status, row.repeats) for row in table] == [("ok", 2), ("ok", 1), ("not ported", 1)]
    assert ix.predict(path, "mi300x").latency_us is None
    text = " ".join(cli("explain", path).stdout.split())
    assert "not ported: it has scf.for" in text
    assert "The compiler's answer, not the port's #iree_codegen.translation_info" in text
    assert "64x128x128" in cli("explain", path, f"kernel={table.rows[0].tag}").stdout
    assert "2 of 3 kernels compared" in cli("verify", path).stdout
    assert cli("run", path).exit_code == cli("explain", path, "kernel=9").exit_code == 2

    ix.save(table, tmp_path / "out.csv")
    assert ix.sweep(tmp_path / "out.csv", "mi300x").rows == table.rows


def test_a_crash_in_one_kernel_leaves_the_others():
    program = ix.from_mlir(module(CRASHES, LLAMA), "mi355x")
    assert ix.sweep(program, "mi355x")["status"] == ["crash", "ok"]
    assert ix.verify(program, "mi355x").ok


def test_other_flags_form_other_dispatches():
    program = ix.from_mlir(ix.to_mlir("layernorm shape=64x4096"), "mi300x")
    counts = [
        len(ix.predict(program, "mi300x", ix.PRESETS[x]).dispatches) for x in ("default", "O3")
    ]
    assert counts == [2, 1]


def test_dumped_executables_bring_their_target(tmp_path):
    dump = f"--iree-hal-dump-executable-sources-to={tmp_path / 'dumps'}"
    assert ix.compile(module(LLAMA, "softmax shape=8x64"), "mi355x", [dump], config_only=True).ok
    assert "mi355x" in cli("sweep", tmp_path / "dumps").stdout
    assert "2 of 2 problems match" in cli("verify", tmp_path / "dumps").stdout


def test_kernel_level_functions_are_configured_as_they_stand():
    rows = ix.to_mlir("reduce shape=4x8x64 axes=2")
    text = "\n// -----\n".join([rows, "func.func @broken(", rows])
    program = ix.from_mlir(text, "gfx942", kernels=True)
    assert [kernel.name for kernel in program.kernels] == ["main", "main_2"]
    assert "part 2" in program.notes[0]
    assert len(ix.predict(program, "gfx942").main.tile) == 3  # no loops were merged
    assert_matches(program, "gfx942")


def test_onnx(tmp_path):
    make = onnx.helper
    weights = onnx.numpy_helper.from_array(np.ones((64, 16, 3, 3), np.float32), "w")
    nodes = [
        make.make_node("Conv", ["x", "w"], ["a"], pads=[1] * 4),
        make.make_node("MaxPool", ["a"], ["y"], kernel_shape=[2, 2], strides=[2, 2]),
    ]
    x = make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 16, 32, 32])
    y = make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["batch", 64, 16, 16])
    graph = make.make_graph(nodes, "net", [x], [y], [weights])
    onnx.save(
        make.make_model(graph, opset_imports=[make.make_opsetid("", 17)]), tmp_path / "net.onnx"
    )
    program = ix.from_mlir(f"{tmp_path}/net.onnx batch=4", "mi300x")
    assert_matches(program)
    assert ix.predict(program, "mi300x").main.strategy == "implicit-gemm"
    assert "Did you mean batch" in cli("explain", tmp_path / "net.onnx", "bach=4").stderr


def test_bad_mlir_names_its_line(tmp_path):
    (path := tmp_path / "bad.mlir").write_text("func.func @f() {\n  nonsense\n}")
    result = cli("explain", path)
    assert (result.exit_code, "Line 2" in result.stderr) == (2, True)


def test_a_pasted_list_opens_no_file(tmp_path):
    (path := tmp_path / "secret.mlir").write_text(LOOP)
    with pytest.raises(ix.InputError, match="can't name files"):
        ix.parse_workload(str(path))


def test_a_second_process_takes_the_import_from_the_cache_without_irees_reader(tmp_path):
    (path := tmp_path / "model.mlir").write_text(ix.to_mlir(LLAMA))
    program = (
        "import sys, iree_explorer as ix;"
        " print(ix.predict(sys.argv[1])); print('iree.compiler.ir' in sys.modules)"
    )
    command = [sys.executable, "-c", program, path]
    first, second = (subprocess.check_output(command, text=True).splitlines() for _ in range(2))
    assert (first.pop(), second.pop()) == ("True", "False") and first == second
