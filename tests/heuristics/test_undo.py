"""Each undo patch against a release that lacks its change, or else against the commit."""

import json
from random import Random

import pytest
from undo_cases import CHECKS, RECORDED, SPLIT, Check, ported

import iree_explorer as ix

UNDO = [name for name in ix.PATCHES if name.startswith("undo-")]
RECORDS = list(map(json.loads, RECORDED.read_text().splitlines()))
PIECE = Check("", "", "mi300x", "piece", SPLIT)


@pytest.mark.parametrize("name", CHECKS)
def test_the_release_decides_as_the_patch_does(name):
    check, cases = CHECKS[name], [case for patch, *case in RECORDS if patch == name]
    others = [patch for patch in check.patches() if patch != name]
    assert cases
    for problem, answer in cases:
        assert ported(problem, check, check.patches()) == answer, problem
        assert ported(problem, check, others) != answer, problem


def test_only_two_changes_came_and_went_between_releases():
    assert set(UNDO) - set(CHECKS) == {"undo-22491", "undo-23876"}


@pytest.mark.parametrize(("n", "piece"), [(16, 64 * 64), (1024, 2 * 64 * 64), (1, None)])
def test_before_22491_only_the_forward_batch_is_split(n, piece):
    problem = f"conv2d n={n} h=66 w=66 c=8 f=8 kh=3 kw=3 direction=backward_weight"
    patches = ["undo-22491", lambda p: p.wrapping("worth-splitting", _only_convolutions)]
    assert ported(problem, PIECE, patches) == piece != ported(problem, PIECE, [])


def _only_convolutions(iree, reduction):
    return reduction.kind == "convolution" and iree(reduction)


def test_before_23876_a_very_large_gemm_has_the_tile_that_was_reported_to_spill():
    check = Check("", "", "mi355x", flags=("--iree-llvmgpu-use-direct-load=false",))
    cube = "matmul m=16384 n=16384 k=16384 dtype=bf16"
    assert sorted(ported(cube, check, ["undo-23876"])["workgroup"]) == [0, 256, 512]
    assert ported(cube, check, ["undo-23876", "undo-23836"]) == ported(cube, check, [])


def test_their_order_does_not_matter():
    rng = Random(0)
    for name, problem, _ in RECORDS:
        chosen = rng.sample(UNDO, rng.randint(2, len(UNDO)))
        assert ported(problem, CHECKS[name], chosen) == ported(problem, CHECKS[name], chosen[::-1])


@pytest.mark.parametrize("name", CHECKS)
def test_the_trace_names_the_patch(name):
    check = CHECKS[name]
    problem = next(problem for patch, problem, _ in RECORDS if patch == name)
    found = ix.predict(problem, check.target, check.flags, patches=check.patches())
    steps = [*found.trace, *(step for kernel in found.dispatches for step in kernel.trace)]
    assert any(f"The patch {name} " in str(step) for step in steps)
