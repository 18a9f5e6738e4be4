"""The default rule on elementwise ops, which only those on buffers still reach."""

import subprocess

import pytest
from iree.compiler.tools.binaries import find_tool

import iree_explorer as ix
from iree_explorer.heuristics.select import DEFAULT_POLICY, select
from iree_explorer.ir import attributes
from iree_explorer.ir.dispatch import Dispatch, Group, LoopSizes
from iree_explorer.ir.nest import Nest, Operand


def on_buffers(shape):
    loops = tuple(f"d{axis}" for axis in range(len(shape)))
    nest = Nest("copy", "copy", loops, (Operand("x", "f32", loops),), Operand("y", "f32", loops))
    dispatch = Dispatch(Group((nest,)), LoopSizes(zip(loops, shape)))
    return select(dispatch, ix.TARGETS["gfx942"], DEFAULT_POLICY)[1]


def test_small_inner_sizes_spread_threads_outward():
    assert on_buffers((4096, 64, 3)).workgroup_size == (3, 42, 1)


@pytest.mark.parametrize(
    "shape",
    [(4096, 64, 3), (4096, 2, 2, 2, 2), (900, 1, 5, 1), (64, 256), (64, 511), (8, 8), (70000,)],
)
def test_against_iree_opt(shape):
    buffer = f"memref<{'x'.join(map(str, shape))}xf32>"
    loops = ", ".join(f"d{axis}" for axis in range(len(shape)))
    identity, kinds = f"affine_map<({loops}) -> ({loops})>", ", ".join(['"parallel"'] * len(shape))
    source = f"""func.func @main(%x: {buffer}, %y: {buffer}) {{
      linalg.generic {{indexing_maps = [{identity}, {identity}], iterator_types = [{kinds}]}}
          ins(%x : {buffer}) outs(%y : {buffer}) {{
      ^bb0(%a: f32, %b: f32):
        %sum = arith.addf %a, %a : f32
        linalg.yield %sum : f32
      }}
      return
    }}"""
    command = [find_tool("iree-opt"), "--iree-gpu-test-target=gfx942", "--mlir-print-local-scope"]
    command += ["--pass-pipeline=builtin.module(iree-llvmgpu-select-lowering-strategy)"]
    printed = subprocess.check_output(command, input=source, text=True)
    config = on_buffers(shape)
    assert attributes.translation_info(config) in printed
    assert attributes.lowering_config(config.lowering_configs[0]) in printed
