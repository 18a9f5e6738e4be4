"""Commands lose no file, and leave nothing out without saying so."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from running import cli

import iree_explorer as ix
from iree_explorer.model.profile import PUBLIC

P = "matmul m=64 n=64 k=64"
TILE = "m=32 n=32 k=32 mfma=16x16x16 subgroups=1x2"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("s.csv").write_text("m,n,k\n64,64,64")


@pytest.mark.parametrize(
    "arguments",
    [
        ["tune", "mm.mlir kernel=0", "--tile", TILE, "-o", "mm.mlir"],
        ["tune", "list.txt", "-o", "mm.mlir"],
        ["tune", P, "--iree-codegen-tuning-spec-path=mm.mlir", "-o", "mm.mlir"],
        ["sweep", P, "--profile", "p.json", "-o", "p.json"],
        ["sweep", P, "@flags.json", "-o", "flags.json"],
        ["sweep", "~/s.csv", "-o", "s.csv"],
        ["sweep", "link.csv", "-o", "s.csv"],
        ["compile", "s.csv", "-o", "s.csv"],
        ["report", P, "--timings", "t.csv", "-o", "t.csv"],
        ["report", "study.json", "-o", "study.json"],
        ["diff", P, "--after-flags", "@flags.json", "-o", "flags.json"],
    ],
    ids=" ".join,
)
def test_no_output_takes_the_place_of_an_input(arguments):
    Path("mm.mlir").write_text(ix.to_mlir(P))
    Path("list.txt").write_text("mm.mlir")
    Path("flags.json").write_text("--iree-opt-level=O3")
    Path("t.csv").write_text(f"problem,time_us\n{P},5")
    Path("link.csv").symlink_to("s.csv")
    PUBLIC.save("p.json")
    ix.Study(P).save("study.json")
    before = Path(arguments[-1]).read_bytes()
    result = cli(*arguments)
    assert (result.exit_code, Path(arguments[-1]).read_bytes()) == (2, before)
    assert "is an input too" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["compile", P, "-o", "out.html"],
        ["bundle", P, "-o", "out.csv"],
        ["calibrate", "s.csv", "-o", "out.csv"],
        ["measure", P, "-o", "out.csv"],
    ],
    ids=" ".join,
)
def test_an_ending_of_another_format_is_refused(arguments):
    result = cli(*arguments)
    assert result.exit_code == 2 and "file ending" in result.stderr
    assert not Path(arguments[-1]).exists()


def test_a_files_own_settings_hold_in_every_command():
    Path("own.csv").write_text(f"problem,target,flags\n{P},mi355x,O3")
    for arguments in (["explain"], ["sweep"], ["report", "s.csv"]):
        text = cli(*arguments, "own.csv").stdout
        assert "mi355x" in text and "--iree-opt-level=O3" in text


@pytest.mark.parametrize("name", ["rows.csv", "rows.json"])
def test_an_export_gives_its_own_rows_again(name):
    line, setup = "matmul m=6..8 n=8192 k=8192", ["--target", "gfx942", "--gpu", "mi325x"]
    first = cli("sweep", line, *setup, "--patch", "skinny=8", "-o", name).stdout
    assert cli("sweep", name).stdout == first


def test_an_export_of_several_sweeps_reads_back():
    ix.save(ix.Study(P, ["mi300x", "mi355x"], axes="m=1..3"), "rows.json")
    assert len(ix.sweep("rows.json", "mi300x")) == 6


def test_a_total_says_what_it_lacks():
    failing = "attention batch=1 heads=8 q_len=64 kv_len=1 head_dim=64"
    text = " ".join(cli("report", f"{P} count=2", failing).stdout.split())
    assert "without 1 row with no estimate" in text and "in all" not in text


def test_repeated_lines_count_as_a_count_does():
    def share(*lines):
        return str(ix.Study([*lines, "softmax shape=64x64"]).results()).partition(" takes")[2][:5]

    assert share(P, P, P) == share(f"{P} count=3") != share(P)


@pytest.mark.parametrize("command", ["sweep", "report"])
def test_a_report_names_its_bad_rows(command):
    Path("bad.csv").write_text("name,m,n,k\na,64,64,64\nb,128,oops,64")
    assert cli(command, "bad.csv", "-o", "bad.html").exit_code == 2
    page = Path("bad.html").read_text()
    assert "oops" in page and "without the rows that could not be read" in page


def test_a_size_that_was_given_stays_while_the_one_that_it_follows_is_swept():
    line = "attention batch=1 heads=8 q_len=128 kv_len=128 head_dim=64"
    for given, wanted in (("", [8, 16, 32]), (" kv_heads=8", [8, 8, 8])):
        study = ix.Study.from_json(ix.Study(ix.parse(line + given), axes="heads=8,16,32").to_json())
        assert study.results().tables[0]["kv_heads"] == wanted


def test_a_study_takes_several_lines_in_one_text():
    assert len(ix.Study(f"{P}\nsoftmax shape=4x8\n").results().tables[0]) == 2


def test_a_terminal_that_lacks_a_letter_gets_a_stand_in():
    command = [sys.executable, "-m", "iree_explorer", "sweep", f"{P} tag=注意"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0 and b"??" in done.stdout


def test_a_prediction_without_a_kernel_says_why():
    with pytest.raises(ix.InputError, match=r"has no kernel\. IREE crashes"):
        _ = ix.predict("matmul m=8 n=8192 k=28672 layout=nt", "mi355x").main
