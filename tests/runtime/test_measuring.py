import json
from contextlib import suppress
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

import iree_explorer as ix
from iree_explorer.runtime.devices import Device, find_device
from iree_explorer.runtime.reading import parse_timings, read_timings
from iree_explorer.studies.measuring import measure
from iree_explorer.targets.hardware import GPUS

SWEEP = "matmul m=8,16,24 n=32 k=32 dtype=f32"
CSV = """problem,target,time_us
matmul m=64 n=64 k=64,mi300x,3.5
matmul m=4096 n=4096 k=4096,mi300x,1312.25
"""
EMPTY_SPEC = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__kernel_config(%op: !transform.any_op {transform.readonly})
      -> !transform.any_op attributes {iree_codegen.tuning_spec_entrypoint} {
    transform.yield %op : !transform.any_op
  }
}"""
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


def test_a_time_is_taken_again_when_its_spec_changes_and_an_error_when_it_is_mended(tmp_path):
    spec, file = tmp_path / "spec.mlir", tmp_path / "times.jsonl"

    def statuses():
        flags, new = [f"--iree-codegen-tuning-spec-path={spec}"], []
        sweep = measure(
            "matmul m=8 n=8 k=8", None, flags, device="cpu", file=file, on_result=new.append
        )
        [latest], saved = sweep.wait(), list(read_timings(file))
        assert (saved[-1], {x.files for x in saved}) == (latest, {latest.files})
        return [x.status for x in new]

    spec.write_text(EMPTY_SPEC)
    assert (statuses(), statuses()) == (["ok"], [])
    spec.write_text("junk")
    assert statuses() == ["error"]
    spec.write_text(EMPTY_SPEC)
    assert statuses() == ["ok"]


def test_a_file_of_the_first_release_is_resumed(tmp_path):
    record = json.loads(SAVED.splitlines()[1])
    device = find_device("cpu")
    record["device"] = {"kind": "cpu", "name": device.name, "arch": "", "compute_units": None}
    (file := tmp_path / "old.jsonl").write_text(f"{SAVED}{json.dumps(record)}\n", newline="\r\n")
    [found] = measure(record["problem"], device="cpu", file=file).wait()
    assert found.times_us == (3, 2, 4)


def test_flags_and_patches_in_a_timings_file_are_only_labels(tmp_path):
    (patch := tmp_path / "patch.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    flags = [
        f"--iree-hal-preprocess-executables-with=touch {tmp_path / 'ran'}",
        f"--iree-hal-dump-executable-files-to={tmp_path / 'dumps'}",
    ]
    header, line = SAVED.splitlines()
    records = [
        json.loads(line) | {"problem": f"matmul m={m} n=64 k=64"} | fields
        for m in range(1, 11)
        for fields in ({"flags": flags}, {"flags": flags[1:]}, {"patches": [str(patch)]})
    ]
    timings = parse_timings("\n".join([header, *map(json.dumps, records)]))
    assert [x.flags for x in timings][:2] == [tuple(flags), tuple(flags[1:])]
    with suppress(ix.InputError):
        ix.calibrate(timings)
    ix.save(ix.sweep("matmul m=1..10 n=64 k=64"), tmp_path / "report.html", timings=timings)
    assert {"ran", "dumps"}.isdisjoint(path.name for path in tmp_path.iterdir())


def test_joined_files_open_whole():
    timings = parse_timings(SAVED + SAVED)
    assert (len(timings), timings.bad_rows) == (2, [])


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


@pytest.mark.parametrize(
    ("name", "units", "expected", "insisted", "found"),
    [
        ("AMD Instinct MI300X", 304, "mi300x", False, "mi300x"),
        ("AMD Instinct MI300X VF", 304, "mi325x", True, "mi300x"),
        ("AMD Instinct MI300X", 38, "mi300x", True, None),
        ("AMD Radeon Graphics", 304, "mi300x", False, "mi300x"),
        ("AMD Radeon Graphics", 304, "mi325x", False, "mi325x"),
        ("", 228, "mi300x", False, "mi300a"),
        ("", 304, "mi308x", True, None),
        ("AMD Instinct MI325 OAM", 304, "mi300x", False, "mi325x"),
        ("AMD Instinct MI300", 304, "mi325x", True, "mi325x"),
    ],
)
def test_a_gpu_is_known_by_its_architecture_and_compute_units(
    name, units, expected, insisted, found
):
    assert Device("hip", name, "gfx942", units).which_gpu(GPUS[expected], insisted) is GPUS.get(
        found
    )


@pytest.mark.parametrize(
    ("columns", "cells", "found"),
    [
        ("device", "MI300X", "mi300x"),
        ("device", "AMD Instinct MI300X SPX NPS1", "mi300x"),
        ("device", "AMD Radeon Graphics", "mi300x"),
        ("device", '"AMD GPU: card (gfx942, 304 CUs)"', "mi300x"),
        ("device", "MI325 OAM", "mi325x"),
        ("gpu", "mi325x", "mi325x"),
        ("gpu,device", "MI325X,AMD Radeon Graphics", "mi325x"),
        ("device", "H100", None),
        ("device", "MI355X", None),
        ("device", "MI300X CPX", None),
        ("gpu", "mi300x_dpx", None),
        ("device", "MI300X (38 CUs)", None),
        ("device", "1/8 MI300X", None),
        ("device", "MI300X partition", None),
        ("device", '"AMD GPU: AMD Instinct MI300X (gfx942, 76 CUs)"', None),
        ("device,Compute partition", "MI300X,QPX", None),
        ("partition", "CPX", None),
        ("device,CUs", "MI300X,152", None),
    ],
)
def test_a_spreadsheets_time_is_of_the_gpu_that_it_names_and_never_of_a_part(columns, cells, found):
    timings = parse_timings(f"m,n,k,{columns},time_us\n8,8,8,{cells},4", "mi300x")
    [timing], [saved] = timings, parse_timings(timings.to_text())
    assert timing.ran_on is saved.ran_on is GPUS.get(found)
