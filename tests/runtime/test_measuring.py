import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from threading import Event

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.runtime.devices import Device
from iree_explorer.runtime.reading import parse_timings, read_timings
from iree_explorer.studies.bundle import bundle
from iree_explorer.studies.measuring import measure

SWEEP = "matmul m=8,16,24 n=32 k=32 dtype=f32"
CSV = """problem,target,time_us
matmul m=64 n=64 k=64,mi300x,3.5
matmul m=4096 n=4096 k=4096,mi300x,1312.25
"""
# As version 1 of the format wrote it.
SAVED = """{"format": "iree-explorer timings", "format_version": 1}
{"problem": "matmul m=8 n=32 k=32 dtype=f32", "target": "mi300x", "flags": [], "device": \
{"kind": "hip", "name": "AMD Instinct MI300X", "arch": "gfx942", "compute_units": 304}, "status": \
"ok", "diagnosis": "", "reproducer": "", "times_us": [3.0, 2.0, 4.0], "repeats": 200, "error": \
1e-07, "tolerance": 0.0002, "tile": ""}
"""


def test_a_cancelled_sweep_resumes_from_its_file(tmp_path):
    file, first = tmp_path / "times.jsonl", Event()
    sweep = measure(SWEEP, file=file, on_result=lambda _: first.set())
    assert first.wait(120)
    sweep.cancel()
    kept = [x.times_us for x in sweep.timings]
    assert 1 <= sweep.done < sweep.total == 3
    assert not sweep.running

    with file.open("a") as torn:
        torn.write('{"problem": "matm')
    timings = measure(SWEEP, file=file).wait()
    assert [x.op.m for x in timings if x.ok] == [8, 16, 24]
    assert [x.times_us for x in timings][: len(kept)] == kept
    assert list(read_timings(file)) == list(timings)


def test_another_file_is_never_written_over(tmp_path):
    (file := tmp_path / "notes.jsonl").write_text("mine")
    with pytest.raises(ix.InputError, match="not a file of timings"):
        measure(SWEEP, file=file)
    assert file.read_text() == "mine"


@pytest.fixture
def bare_python(tmp_path):
    """A new environment with IREE's runtime and what that depends on, and nothing else."""
    venv.create(tmp_path / "venv", symlinks=True)
    ours = Path(sysconfig.get_path("platlib"))
    theirs = tmp_path / "venv" / ours.relative_to(sys.prefix)
    (theirs / "iree").mkdir()
    for pattern in ("numpy*", "ml_dtypes*", "iree/*runtime*"):
        for path in ours.glob(pattern):
            (theirs / path.relative_to(ours)).symlink_to(path)

    def run(*arguments):
        command = [tmp_path / "venv/bin/python", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={})

    return run


def test_a_bundle_runs_with_only_the_runtime_and_its_results_come_back(tmp_path, bare_python):
    assert bare_python("-c", "import iree_explorer").returncode
    study = ix.Study("matmul m=8 n=32 k=32", axes="m=8,16")
    assert bundle(study, tmp_path / "study.zip", device="cpu").ok
    done = bare_python("study.zip")
    assert done.returncode == 0, done.stderr
    timings = read_timings(tmp_path / "study.timings.jsonl")
    assert [(x.op, x.status, x.on_target) for x in timings] == [
        (op, "ok", False) for op in study.ops()
    ]
    assert "1/2" not in bare_python("study.zip").stdout  # nothing is left to do


def test_a_bundle_for_a_gpu_never_falls_back_to_the_cpu(tmp_path, bare_python):
    arguments = ["bundle", "matmul m=8,64 n=8192 k=1024", "--target", "gfx950"]
    result = CliRunner().invoke(main, [*arguments, "-o", str(tmp_path / "b.zip")])
    assert result.exit_code == 1
    assert "crashed" in result.stdout
    if ix.run("matmul m=1000000 n=1000000 k=8", "gfx950").device.kind != "hip":
        done = bare_python("b.zip")
        assert (done.returncode, "finds none here" in done.stderr) == (2, True)


def test_a_saved_file_opens_whole():
    timings = parse_timings(SAVED)
    [found] = timings
    assert (found.median_us, found.quartiles_us, found.on_target) == (3, (2.5, 3.5), True)
    assert timings.to_text() == SAVED
    with pytest.raises(ix.InputError, match="Update"):
        parse_timings(SAVED.replace('"format_version": 1', '"format_version": 2'))


@given(st.integers(60, len(SAVED) - 2), st.text('"{}[],:-0e9nul', max_size=4))
def test_a_damaged_line_is_a_bad_row_and_nothing_worse(place, text):
    timings = parse_timings(SAVED[:place] + text + SAVED[place + 1 :])
    assert len(timings) + len(timings.bad_rows) == 1
    assert str(timings)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "My timings\n\n" + CSV.replace("time_us", "Time (µs)").replace(",", "\t"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace("1312.25", '"1,312.25"'),
        "M,N,K,Target,Latency [ms]\n64,64,64,MI300X,0.0035\n4096,4096,4096,MI300X,1.31225\n",
    ],
)
def test_a_spreadsheet_gives_the_same_times_however_it_is_saved(text):
    timings = parse_timings(text)
    assert [(x.op.m, x.on_target) for x in timings] == [(64, True), (4096, True)]
    assert [x.median_us for x in timings] == pytest.approx([3.5, 1312.25])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m,n,k,target,time\n1,2,3,mi300x,4", "with its unit"),
        ("m,n,k,time_us\n1,2,3,4", "no target"),
        ("m;n;k;target;time_us\n1;2;3;mi300x;1.250", "fraction or thousands"),
        ("m,n,k,target,time_us\n1,2,3,mi300x,nan", "above zero"),
        ("m,n,k,target,mean_us,median_us\n1,2,3,mi300x,4,5", "Call the one"),
    ],
)
def test_an_unclear_time_is_refused(text, cause):
    with pytest.raises(ix.InputError, match=cause):
        parse_timings(text)


def test_an_exported_estimate_is_no_measurement(tmp_path):
    ix.save(ix.sweep(SWEEP, "mi300x"), tmp_path / "sweep.csv")
    with pytest.raises(ix.InputError, match="no measured time"):
        read_timings(tmp_path / "sweep.csv")


def test_only_the_whole_named_gpu_counts_as_the_target():
    target = ix.TARGETS["mi300x"]
    assert Device("hip", "AMD Instinct MI300X", "gfx942", 304).is_the(target)
    assert not Device("hip", "AMD Instinct MI300X", "gfx942", 38).is_the(target)
    assert not Device("hip", "AMD Instinct MI325X", "gfx942", 304).is_the(target)
    [other] = parse_timings("m,n,k,device,time_us\n8,8,8,H100,4", "mi300x")
    assert not other.on_target
