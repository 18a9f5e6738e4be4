import json

import pytest
from running import cli

import iree_explorer as ix
from iree_explorer.cli.jupyter import place_notebook
from iree_explorer.tiles.tile import FORM

LLAMA = "matmul m=512 n=8192 k=28672 layout=nt"
CRASHES = ("matmul m=8 n=8192 k=28672 layout=nt", "--target", "mi355x")


def test_explain():
    assert "64x128x128" in cli("explain", *LLAMA.split()).stdout
    [kernel] = json.loads(cli("explain", LLAMA, "--target", "mi300x", "--json").stdout)[
        "dispatches"
    ]
    assert kernel["ported"]["tile"] == {"m": 64, "n": 128, "k": 128}
    assert kernel["estimated"]["lds_bytes"] == 50_688


@pytest.mark.parametrize("flags", [["--iree-llvmgpu-use-direct-load=false"], ["--flags", "no dma"]])
def test_flags_pass_through(flags):
    assert "crashes" in cli("explain", *CRASHES).stdout
    assert (
        "VDMFMA"
        in json.loads(cli("explain", *CRASHES, *flags, "--json").stdout)["dispatches"][0]["ported"][
            "intrinsic"
        ]
    )


def test_sweep_of_a_file(tmp_path):
    (tmp_path / "shapes.txt").write_text(f"{LLAMA}\nmatmul m=1..3 n=64 k=64\n")
    assert cli("sweep", tmp_path / "shapes.txt", "-o", tmp_path / "out.csv").exit_code == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 5


def test_a_sweep_never_overwrites_its_input(tmp_path):
    (path := tmp_path / "shapes.csv").write_text(LLAMA)
    assert cli("sweep", path, "-o", path).exit_code == 2
    assert path.read_text() == LLAMA


def test_compile_verify_and_run(tmp_path):
    assert cli("compile", LLAMA, "-o", tmp_path / "out.vmfb").exit_code == 0
    assert b"main_dispatch_0" in (tmp_path / "out.vmfb").read_bytes()
    assert cli("compile", *CRASHES).exit_code == 1
    assert cli("verify", *CRASHES).exit_code == 0
    assert "4 of 4 problems match" in cli("verify", "--random", 4, "--seed", 1).stdout
    assert json.loads(cli("run", "matmul m=8 n=8 k=8", "--json").stdout)["median_us"] > 0
    assert cli("run", "matmul m=1000000 n=1000000 k=8").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", LLAMA, "--target", "mi300"], "Did you mean mi300x"),
        (["explain", LLAMA, "--traget", "mi300x"], "Did you mean --target"),
        (["explain", "matmul m=1..4 n=1 k=1"], "only a sweep takes a range"),
        (["sweep", LLAMA, "-o", "out.xlsx"], "Unknown file ending"),
        (["sweep", LLAMA, "-o", "no/such/out.csv"], "no folder"),
        (["sweep", "missing.txt"], "missing.txt"),
        (["compile", LLAMA, "--timeout", "0"], "above zero"),
    ],
)
def test_bad_input_exits_with_2(arguments, message):
    result = cli(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_lab_keeps_the_users_edits(tmp_path):
    notebook = place_notebook(tmp_path)
    assert "Explorer()" in notebook.read_text()
    notebook.write_text("edited")
    assert place_notebook(tmp_path).read_text() == "edited"


def test_a_saved_profile_reaches_each_command(tmp_path):
    line, profile = "matmul m=64 n=64 k=64", tmp_path / "profile.json"
    public = ix.predict(line, "mi300x")
    timing = public.setup.profile.timing
    ix.Profile("slow launches", timing._replace(launch_us=timing.launch_us + 20), ()).save(profile)
    assert ix.predict(line, "mi300x", profile=profile).latency_us == pytest.approx(
        public.latency_us + 20
    )
    for words in (["explain"], ["sweep"], ["tune", "--top", "0"], ["explain", "--tile", FORM]):
        assert "calibrated on slow launches" in cli(*words, line, "--profile", profile).stdout
    cli("report", line, "--profile", profile, "-o", tmp_path / "out.html")
    assert "calibrated on slow launches" in (tmp_path / "out.html").read_text()
