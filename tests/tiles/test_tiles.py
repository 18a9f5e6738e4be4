"""Tiles given by hand: their text, their rules, and the specs that bring them to IREE."""

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from strategies import cases

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.tiles.override import tiled_nest
from iree_explorer.toolchain.spec_text import FLAG
from iree_explorer.tuning.editor import tile_of, tiled_kernel

LLAMA = "matmul m=512 n=8192 k=28672 layout=nt"
CONV = "conv2d n=2 h=30 w=30 c=64 f=128 kh=3 kw=3 pad=1"
ATTENTION = "attention batch=2 heads=8 kv_heads=2 q_len=256 kv_len=512 head_dim=64"
PLAIN = ix.Tile(m=64, n=64, k=32, mfma="16x16x16", subgroups=(2, 2))


@settings(max_examples=400)
@given(cases())
def test_the_heuristics_pick_as_a_tile_is_the_same_kernel(case):
    op, target, flags = case
    own = ix.predict(op, target, flags)
    if own.failure or not (tile := tile_of(own)):
        return
    assert ix.Tile.parse(str(tile)) == tile
    if sum(bool(tiled_nest(x.work.dispatch)) for x in own.dispatches) > 1:  # as in a SwiGLU
        with pytest.raises(ix.InputError, match="each as a matmul"):
            ix.check_tile(op, target, tile, flags)
        return
    check = ix.check_tile(op, target, tile, flags)
    assert check.legal, check.broken
    given_, picked = (tiled_kernel(x).work for x in (check.prediction, own))
    assert (given_.tile, given_.waves, given_.dma) == (picked.tile, picked.waves, picked.dma)


def test_a_tile_is_read_as_people_type_it():
    assert ix.Tile.parse("M = 64, N=64, K=32  MFMA=16X16X16 subgroups=2x2 dma=False") == PLAIN


def test_one_size_is_dealt_over_a_convolutions_loops():
    kernel = ix.predict(CONV.replace("30", "16"), "mi300x", tile=PLAIN).main
    assert list(kernel.tile.values()) == [1, 4, 16, 64, 32]


@pytest.mark.parametrize(
    ("problem", "target", "changes", "message"),
    [
        (LLAMA, "mi300x", {"n": 128, "k": 1024}, "needs 393,216 B of LDS, and gfx942 has 65,536"),
        (LLAMA, "mi300x", {"dma": True}, "no DMA into LDS on gfx942"),
        (LLAMA, "mi300x", {"mfma": "v16x16x32"}, "Choose from: 16x16x16"),
        (LLAMA, "mi300x", {"m": "2x32"}, "m has 2 sizes"),
        (LLAMA, "mi300x", {"qk": "16x16x16"}, "only for attention"),
        (
            LLAMA,
            "mi300x",
            {"m": 32, "k": 16, "n": 96, "subgroups": "1x3", "prefetch": 3},
            "64 loads for 192",
        ),
        ("matmul m=1 n=1824 k=512", "mi300x", {}, "64 doesn't divide 1824"),
        (
            "matmul m=1 n=100 k=512",
            "mi300x",
            {"m": 32, "n": 32, "k": 16, "mfma": "32x32x8", "subgroups": "1x1"},
            "32 doesn't divide 100",
        ),
        (
            "matmul m=1 n=1553 k=13",
            "mi300x",
            {"m": 8, "n": 96, "mfma": "8x16x64", "subgroups": "1x3"},
            "over 128 outputs per wave",
        ),
        (
            "matmul m=2104 n=1090 k=16 batch=4 dtype=f32 epilogue=accumulate",
            "gfx950",
            {"m": 64, "n": 8, "k": 8, "mfma": "4x4x1x16b", "subgroups": "4x2"},
            "never given to threads",
        ),
        (f"{LLAMA} batch=8", "mi300x", {"mfma": "16x16x4x4b", "batch": 2}, "batch must be 4"),
        (CONV, "mi355x", {"dma": True}, "no DMA into LDS for convolution"),
        (ATTENTION, "mi300x", {"m": 96}, "96 doesn't divide group*q_len, which is 1024"),
        (ATTENTION, "mi300x", {"qk": "32x32x8"}, "32 wide and PV's 16"),
        (ATTENTION, "mi300x", {"k": 16, "mfma": "32x32x8"}, "takes 32 of kv_len at once"),
        (f"{ATTENTION} v_dim=80", "mi300x", {"n": 80, "subgroups": "2x1"}, "V's tile is 32x10"),
    ],
)
def test_a_broken_rule_shows_with_its_numbers(problem, target, changes, message):
    check = ix.check_tile(problem, target, PLAIN.changed(**changes))
    assert not check.legal and message in " ".join(check.broken)


def test_all_broken_rules_show_at_once():
    tile = "m=250 n=500 k=256 mfma=16x16x16 subgroups=8x4"
    result = CliRunner().invoke(main, ["explain", LLAMA, "--tile", tile])
    text = " ".join(result.output.split())
    assert result.exit_code == 1
    for part in ("multiple of 128", "multiple of 64", "2,048 threads", "393,216 B of LDS"):
        assert part in text


def test_spills_are_foreseen():
    check = ix.check_tile(LLAMA, "mi300x", "m=256 n=512 k=32 mfma=16x16x16 subgroups=2x4")
    assert check.legal and "accumulators alone take 256" in check.cautions[0]


@pytest.mark.parametrize("problem", [LLAMA, CONV, ATTENTION, "matmul m=8 n=8192 k=512 layout=nt"])
def test_the_editor_starts_legal_and_takes_each_choice(problem):
    start = ix.check_tile(problem, "mi355x")
    assert start.legal
    for field in start.fields:
        for choice in field.choices:
            check = ix.check_tile(problem, "mi355x", start.tile.changed(**{field.name: choice}))
            assert {x.name: x.value for x in check.fields}[field.name] == choice


def test_one_spec_gives_each_problem_its_own_tile():
    tiles = {
        LLAMA: PLAIN.changed(dma=True, prefetch=3),
        LLAMA.replace("nt", "nn"): PLAIN,
        "matmul m=8 n=8192 k=512 layout=nt": PLAIN,  # IREE's own heuristics crash on it
        f"{LLAMA} dynamic=m/256": PLAIN.changed(n=128),
        CONV: PLAIN,
        f"{CONV} stride=2".replace("30", "59"): PLAIN.changed(k=64),
        ATTENTION: PLAIN.changed(prefetch=2),
        f"{ATTENTION} mask=causal": PLAIN.changed(mfma="32x32x8"),
    }
    proofs = list(ix.tuning_spec(tiles, "mi355x").prove())
    assert [proof.differences for proof in proofs] == [[]] * len(tiles)
    assert all(proof.compilation.ok for proof in proofs)


def test_a_spec_leaves_other_problems_alone_and_a_miss_is_caught(tmp_path):
    spec = ix.tuning_spec({LLAMA: PLAIN}, "mi300x")
    spec.save(path := tmp_path / "spec.mlir")
    other = LLAMA.replace("512", "1024")
    [kernel] = ix.compile(other, "mi300x", [f"{FLAG}={path}"], config_only=True).kernels
    assert list(kernel.lowering_configs) == ix.predict(other, "mi300x").main.lowering_configs

    [proof] = type(spec)(spec.text, [ix.predict(other, "mi300x", tile=PLAIN)]).prove(full=False)
    assert proof.compilation.ok and not proof.ok


def test_a_spec_refuses_two_tiles_for_one_op():
    with pytest.raises(ix.InputError, match="need different configs"):
        ix.tuning_spec({LLAMA: PLAIN, f"{LLAMA} epilogue=bias": PLAIN.changed(k=64)}, "mi300x")


@pytest.mark.parametrize(
    ("tile", "reduction", "threads", "finding"),
    [
        ("workgroup = [64, 128, 0], subgroup = [2, 4, 0]", 4, 256, None),
        ("workgroup = [64, 128, 0], subgroup = [2, 4, 0]", 64, 256, "393,216 B of LDS"),
        ("workgroup = [64, 128, 0], subgroup = [2, 4, 0]", 4, 128, "makes 2 waves"),
        ("workgroup = [256, 512, 0], subgroup = [8, 8, 0]", 2, 512, "Spills are likely"),
    ],
)
def test_a_config_written_into_mlir_is_checked(tile, reduction, threads, finding):
    info = f"""{{compilation_info = #iree_codegen.compilation_info<
      lowering_config = #iree_gpu.lowering_config<{{{tile}, reduction = [0, 0, {reduction}],
        mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1]}}>,
      translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse>
        workgroup_size = [{threads}, 1, 1] subgroup_size = 64>>}} ins(%a"""
    program = ix.from_mlir(ix.to_mlir(LLAMA).replace("ins(%a", info), "mi300x")
    warnings = list(map(str, ix.predict(program, "mi300x").warnings))
    assert finding in " ".join(warnings) if finding else not warnings
    assert not ix.verify(program, "mi300x").differences


def test_a_spec_tells_a_models_kernels_apart():
    square = "matmul m=256 n=256 k=256"
    functions = (ix.to_mlir(f"{square} layout={x}").replace("@main", f"@{x}") for x in ("nn", "nt"))
    model = ix.from_mlir("".join(functions), "mi300x")
    tiles = dict(zip(model.parts(), (PLAIN, PLAIN.changed(k=64))))
    proofs = ix.tuning_spec(tiles, "mi300x").prove(full=False)
    assert [proof.ok for proof in proofs] == [True, True]
    with pytest.raises(ix.InputError, match="Choose one with kernel="):
        ix.check_tile(model, "mi300x")


def test_a_lone_result_goes_through_lds_under_a_large_tile():
    spec = ix.tuning_spec(
        {"matmul m=1 n=1 k=512": "m=64 n=32 k=16 mfma=16x16x16 subgroups=2x1"}, "mi300x"
    )
    [proof] = spec.prove()
    assert proof.prediction.main.lds_bytes == proof.compilation.kernels[0].lds_bytes == 11_904
