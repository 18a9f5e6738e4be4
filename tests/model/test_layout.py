"""Lane layouts against IREE's bindings, and LDS accesses against compiled assembly."""

import re
from collections import Counter
from itertools import product
from math import prod

import numpy as np
import pytest
from iree.compiler import ir
from iree.compiler.dialects import iree_gpu

import iree_explorer as ix
from iree_explorer.ir.errors import InputError
from iree_explorer.model import lanes, layout
from iree_explorer.model.assembly import main_loop
from iree_explorer.model.banks import Storage, access
from iree_explorer.targets.hardware import find_gpu
from iree_explorer.targets.intrinsics import CDNA3, CDNA4, SCALED

INTRINSICS = {x.name: x for x in CDNA3 + CDNA4}


def irees_fragment(intrinsic, index):
    with ir.Context():
        if intrinsic.virtual:
            kind = iree_gpu.VirtualMMAIntrinsicAttr.get(
                iree_gpu.VirtualMMAIntrinsic[intrinsic.name]
            )
        else:
            kind = iree_gpu.MMAIntrinsicAttr.get(iree_gpu.MMAIntrinsic[intrinsic.name])
        found = iree_gpu.get_single_subgroup_layout(kind, index)
        outer, thread, strides, element = (
            np.array([int(x) for x in getattr(found, name)])
            for name in ("outer", "thread", "tstrides", "element")
        )
    places = list(product(np.ndindex(*outer), np.ndindex(*element)))
    return tuple(
        tuple((0, *(o * thread + lane // strides % thread) * element + e)[-3:] for o, e in places)
        for lane in range(64)
    )


@pytest.mark.parametrize("name", INTRINSICS)
def test_fragments_are_irees(name):
    for index, matrix in enumerate("ABC"):
        assert lanes.fragment(INTRINSICS[name], matrix) == irees_fragment(INTRINSICS[name], index)


@pytest.mark.parametrize("scaled", SCALED["f8E4M3FN"], ids=str)
def test_scaled_fragments_are_those_of_the_plain_intrinsic(scaled):
    """The bindings have no layouts for the scaled ones, which are the same instructions."""
    plain = INTRINSICS[f"MFMA_F32_{scaled.size}_F8E4M3FN"]
    for index, matrix in enumerate("ABC"):
        assert lanes.fragment(scaled, matrix) == irees_fragment(plain, index)


@pytest.mark.parametrize(
    "problem",
    [
        "matmul m=512 n=512 k=512",
        "matmul m=8 n=512 k=512",
        "conv2d n=2 h=34 w=34 c=64 f=64 kh=3 kw=3",
        "attention batch=1 heads=2 q_len=256 kv_len=256 head_dim=64",
    ],
)
def test_each_element_has_a_place_of_its_own(problem):
    work = ix.predict(problem, "mi300x").main.work
    for each in work.products:
        assert prod(each.waves) == work.waves
        for matrix in "ABC":
            held = [each.holder(matrix, *x) for x in np.ndindex(each.shape(matrix))]
            assert len(set(held)) == len(held)
            assert {wave for x in held for wave in x.waves} == set(range(work.waves))
            assert {lane for x in held for lane in x.lanes} == set(range(64))


def test_swizzles_are_irees_and_keep_every_element():
    for rows, columns, width, each in product((16, 48), (8, 32, 80), (16, 64, 128), (4, 8, 32)):
        plain = Storage(rows, columns, 16)
        valid = iree_gpu.is_xor_shuffle_valid(width, each, rows * columns)
        assert plain.allows((width, each)) == valid
        if valid:
            stored = plain.stored_as(swizzle=(width, each))
            found = sorted(stored.address(*x) for x in np.ndindex(rows, columns))
            assert found == list(range(0, plain.bytes, 2))


@pytest.mark.parametrize("bad", [(-8, None), (3, None), (8, (64, 8)), (0, (48, 8)), (0, (0, 0))])
def test_impossible_storage_is_refused(bad):
    with pytest.raises(InputError):
        Storage(48, 64, 16).stored_as(*bad)


@pytest.mark.parametrize(
    ("stride", "banks", "ways"), [(4, 32, 1), (0, 32, 1), (8, 32, 2), (8, 64, 1), (128, 32, 32)]
)
def test_conflicts_of_strided_words(stride, banks, ways):
    assert access("ds_read_b32", 4, [lane * stride for lane in range(64)], banks).ways == ways


def test_phases_of_the_widest_read():
    older, newer = (access("ds_read_b128", 16, [0] * 64, banks).phases for banks in (32, 64))
    assert older[0] == (0, 1, 2, 3, 20, 21, 22, 23) and len(older) == 8
    assert newer[0] == (*range(4), *range(12, 16), *range(20, 28)) and len(newer) == 4


def tiles_of(problem, target):
    kernel = ix.predict(problem, target).main
    work, buffers = kernel.work, kernel.estimate.lds_buffers
    return kernel, [x for y in work.products for x in layout.operand_tiles(work, buffers, y)]


@pytest.mark.parametrize("target", ["mi300x", "mi355x"])
def test_irees_padding_and_swizzle_remove_conflicts(target):
    gpu, (_, [a, _]) = find_gpu(target), tiles_of("matmul m=528 n=576 k=576 layout=nt", target)
    assert bool(a.storage.swizzle) == (target == "mi355x") != bool(a.storage.padding)
    assert layout.read_of(a, gpu).ways == 1 < layout.read_of(a.stored_as(), gpu).ways
    clocks = [layout.lds_clocks(x, gpu) for x in layout.alternatives(a, gpu)]
    assert clocks == sorted(clocks) and layout.lds_clocks(a, gpu) in clocks


@pytest.mark.parametrize(
    ("problem", "target"),
    [
        ("matmul m=4096 n=4096 k=4096 layout=nn", "mi300x"),
        ("matmul m=4096 n=4096 k=4096 layout=nt dtype=i8", "mi300x"),
        ("matmul m=4096 n=4096 k=4096 layout=nn", "gfx950"),
        ("matmul m=4096 n=4096 k=4096 layout=tn", "gfx950"),
        ("attention batch=1 heads=8 q_len=4096 kv_len=4096 head_dim=64 dtype=f8E4M3FNUZ", "mi300x"),
    ],
)
def test_accesses_are_those_in_the_assembly(problem, target):
    gpu, (kernel, tiles) = find_gpu(target), tiles_of(problem, target)
    ours = Counter()
    for tile in tiles:
        accesses = layout.read_of(tile, gpu), layout.write_of(tile, gpu)
        for each, count in zip(accesses, layout.counts(tile, *accesses)):
            if tile.in_loop and each.instruction != "DMA":
                ours[each.instruction] += count / kernel.work.waves
    [compiled] = ix.compile(problem, target).kernels
    theirs = Counter()
    loop = main_loop(compiled.assembly).text
    for verb, paired, rest in re.findall(r"ds_(read|write)(2?)(?:st64)?(\w+)", loop):
        theirs[f"ds_{verb}{rest}"] += 2 if paired else 1
    unrolled = theirs.total() / ours.total()
    assert unrolled in (1, 2, 4)
    assert theirs == {name: count * unrolled for name, count in ours.items()}
