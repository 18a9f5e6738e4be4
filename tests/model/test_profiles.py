import json
from random import Random

import pytest
from click.testing import CliRunner

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.model.latency import latency
from iree_explorer.model.profile import FORMAT, PUBLIC

LINE = "matmul m=512 n=4096 k=4096"
FEW = "matmul m=256..3072:256 n=4096 k=4096"
VERSION_1 = {
    "launch_us": 1.7,
    "gfx942_matrix_share": 0.563,
    "gfx950_matrix_share": 0.407,
    "transposing_cost": 1.19,
    "line_clocks": 4.76,
    "store_clocks": 0.178,
    "masked_store_cost": 4.42,
    "refetch_share": 0.679,
    "round_clocks": 3160.0,
    "spill_clocks": 163.0,
    "park_clocks": 26.1,
    "last_round_relief": 0.388,
    "overlap": 4.07,
}


def times_file(folder, problems, time_of):
    """`time_of` takes a row's number and its prediction."""
    lines = ["problem,target,time_us"]
    for place, row in enumerate(ix.sweep(problems, "mi300x")):
        lines.append(f"{row.op},mi300x,{time_of(place, ix.predict(row.op, 'mi300x'))}")
    (folder / "times.csv").write_text("\n".join(lines))
    return folder / "times.csv"


def calibrated(folder, problems, time_of):
    return ix.calibrate(ix.read_timings(times_file(folder, problems, time_of)))


def test_calibration_finds_the_constants(tmp_path):
    """Of timings that the model itself gives with two other constants, and 2% of noise."""
    timing, rng = PUBLIC.timing._replace(launch_us=6, mfma_share=0.3), Random(0)
    result = calibrated(
        tmp_path,
        "matmul m=64..8192:x4 n=256..4096:x4 k=128..8192:x4",
        lambda _, x: latency(x.main.estimate.load, timing)[1] * rng.gauss(1, 0.02),
    )
    assert result.after.median < 0.04 < 0.2 < result.before.median
    found = result.profile.timing
    assert found.scale * found.launch_us == pytest.approx(6, rel=0.15)


def test_a_profile_keeps_its_timings_and_can_be_fitted_again(tmp_path):
    times = times_file(tmp_path, FEW, lambda _, x: 1.3 * x.latency_us)
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    for source, output in ((times, first), (first, second)):
        assert (
            CliRunner().invoke(main, ["calibrate", str(source), "-o", str(output)]).exit_code == 0
        )
    profile, again = ix.Profile.open(first), ix.Profile.open(second)
    assert [x.problem for x in profile.timings] == [str(x.op) for x in ix.read_timings(times)]
    assert (again.timing, again.timings) == (profile.timing, profile.timings)
    assert ix.calibrate(profile, profile.name).profile == profile
    assert hash(profile) == hash(ix.Profile.open(first))


def test_a_profile_is_for_its_own_gpu(tmp_path):
    profile = calibrated(tmp_path, FEW, lambda _, x: 1.3 * x.latency_us).profile
    for target, factor in (("mi300x", 1.3), ("mi355x", 1), ("mi325x", 1)):
        own, public = (ix.predict(LINE, target, profile=x).latency_us for x in (profile, None))
        assert own / public == pytest.approx(factor, rel=0.01)


@pytest.mark.parametrize(
    "time_of", [lambda _, x: x.latency_us / 1000, lambda place, _: 100_000 if place % 2 else 1]
)
def test_junk_gives_no_profile(tmp_path, time_of):
    with pytest.raises(ix.InputError, match="Check that"):
        calibrated(tmp_path, FEW, time_of)


def test_a_profile_is_never_worse_than_the_public_one(tmp_path):
    result = calibrated(tmp_path, FEW, lambda place, x: x.latency_us * (5 if place < 2 else 1))
    assert (result.profile.timing, result.after) == (PUBLIC.timing, result.before)
    assert "constants stay" in str(result)


def test_another_devices_times_never_calibrate(tmp_path):
    text = times_file(tmp_path, FEW, lambda _, x: x.latency_us).read_text()
    text = text.replace("target", "device,target").replace("mi300x", "CPU,mi300x")
    with pytest.raises(ix.InputError, match="not the target's GPU"):
        ix.calibrate(ix.parse_timings(text))


def version_1(**changes):
    data = {"format": FORMAT, "format_version": 1, "name": "old", "bands": []}
    return ix.Profile.from_text(json.dumps(data | {"timing": VERSION_1 | changes}), "old.json")


def test_the_old_public_constants_become_the_new():
    assert version_1().timing == pytest.approx(PUBLIC.timing)


@pytest.mark.parametrize(
    ("changes", "problem", "target", "factor"),
    [  # the factor is what the model of format 1 made of the changes
        ({"launch_us": 10}, "matmul m=64 n=1024 k=1024", "mi300x", 2.13),
        ({"gfx942_matrix_share": 0.3}, LINE, "mi300x", 1.32),
        ({"gfx942_matrix_share": 0.3}, LINE, "mi355x", 1),
        ({"gfx950_matrix_share": 0.25}, LINE, "mi355x", 1.42),
        ({"line_clocks": 10}, LINE, "mi300x", 1.13),
        ({"overlap": 1.4}, "matmul m=1024 n=4096 k=4096 layout=nt", "mi300x", 1.63),
    ],
)
def test_an_old_profile_means_what_it_meant(changes, problem, target, factor):
    own, public = (ix.predict(problem, target, profile=x) for x in (version_1(**changes), None))
    assert own.latency_us / public.latency_us == pytest.approx(factor, rel=0.2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 2', '"format_version": 3', "Update"),
        ('"format_version": 2', '"format_version": 1', "not a profile"),
        ('"overlap"', '"other"', "not a profile"),
        ('"gpus": []', '"gpus": ["H100"]', "not a profile"),
        ('"overlap": ', '"overlap": -', "overlap must be from"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, old, new, cause):
    (tmp_path / "p.json").write_text(PUBLIC.to_text().replace(old, new))
    with pytest.raises(ix.InputError, match=cause):
        ix.Profile.open(tmp_path / "p.json")
