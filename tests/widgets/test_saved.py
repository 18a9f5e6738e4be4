"""Studies, links and uploads: the page opens all that they hold, and nothing else."""

import json
import subprocess
import zlib
from base64 import urlsafe_b64encode
from copy import replace

import pytest
from page_driver import VIEWS, control, download, panel, plots, said, settle, upload

import iree_explorer as ix
from iree_explorer.present.files import render
from iree_explorer.studies import link_to, links, study_in
from iree_explorer.widgets import Explorer

STUDIES = [
    ix.Study("matmul m=64 n=64 k=64 dtype=f16", axes="m=n=k=64..256:64", title="<b>"),
    ix.Study("softmax shape=4x8 dtype=f16", ["mi355x"], axes=["d0=1..4", "d1=8,64"]),
    ix.Study(
        ['matmul m=8 n=8 k=8 dtype=f16 count=3 tag="a"', "scan shape=4x8 dtype=f16"],
        ["mi300x", "gfx950"],
        ix.PRESETS["O3"],
        ["skinny=8"],
        focus="scan shape=4x8 dtype=f16",
    ),
    ix.Study("matmul m=8 n=8 k=8 dtype=bf16", axes="k=1..9", dtypes=["bf16", "i8"]),
    ix.Study("matmul m=8 n=8 k=8 dtype=f16", "gfx942", axes="k=1..9", gpu="mi325x"),
]


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_that_is_set_is_read_back(study):
    page = Explorer()
    page.study = study
    assert page.study == study
    assert {row.op for table in page.results.tables for row in table} == set(study.ops())


def test_a_line_with_ranges_opens_as_a_sweep():
    page = Explorer(ix.Study("matmul m=16..64:16 n=64 k=64"))
    assert (page.view, page.study.axes) == ("Sweep", ("m=16..64:16",))


def test_a_saved_study_has_the_tile_the_name_the_colouring_the_view_and_the_timings():
    page = Explorer()
    control(page, "Model").value = "ResNet-50, batch 32"
    page.problem, page.view = "matmul m=64 n=64 k=64", "Map"
    control(page, "Show").value = "limiter"
    page.tile = "m=32 n=32 k=32 mfma=16x16x16 subgroups=2x2"
    page.timings = ix.parse_timings("problem,time_us\nmatmul m=64 n=64 k=64,7", "mi300x")
    page.view = "Export"
    other = Explorer(view="Export")
    upload(other, "Open a study", "study.json", download(page, "Study"))
    assert (other.tile, other.view, other.timings) == (page.tile, "Export", page.timings)
    other.view = "Workload"
    assert "ResNet-50" in panel(other, "ix-remarks")
    other.view = "Map"
    assert control(other, "Show").value == "limiter"


def test_a_short_list_stays_a_list_and_its_report_has_what_was_assumed():
    page = Explorer(ix.Study("matmul m=8 n=8 k=8", axes="m=1..8", title="Old"), view="Workload")
    control(page, "Shapes").value = "M,N,K,colour\n8,64,64,red\n16,64,64,red\n0,1,1,red"
    control(page, "Load").click()
    page.view = "Export"
    reports = download(page, "Report"), ix.Study.from_json(download(page, "Study")).results()
    assert page.results.axes == reports[1].axes == () and b"Old" not in reports[0][:2000]
    for words in ("The pasted list, line 4", "Columns that are not used"):
        assert words.encode() in reports[0] and words in repr(reports[1])


def test_an_uploaded_list_brings_its_target_and_flags():
    page = Explorer(view="Workload")
    rows = b"problem,target,flags\nmatmul m=8 n=8 k=8,mi355x,--iree-opt-level=O3\n"
    upload(page, "Open a file", "rows.csv", rows)
    assert (page.target, page.flags) == ("mi355x", ix.PRESETS["O3"])
    assert "came from rows.csv" in panel(page, "ix-notices")
    upload(page, "Open a file", "rows.csv", rows + b"matmul m=9 n=8 k=8,mi300x,\n")
    assert page.target == "mi355x" and "differ in their" in panel(page, "ix-notices")


def test_an_onnx_file_is_uploaded():
    from onnx import TensorProto, helper

    a, b, c = (helper.make_tensor_value_info(x, TensorProto.FLOAT16, [64, 64]) for x in "abc")
    graph = helper.make_graph([helper.make_node("MatMul", ["a", "b"], ["c"])], "g", [a, b], [c])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    page = Explorer(view="Workload")
    upload(page, "Open a file", "net.onnx", model.SerializeToString())
    settle()
    assert "net.onnx" in str(page.problem) and page.prediction.main.config.intrinsic


def test_a_link_opens_the_same_page_here_or_on_binder(monkeypatch):
    page = Explorer("matmul m=100 n=64 k=64", "mi355x", "O3", ["skinny=8"], "Roofline")
    local = link_to(page.study)
    monkeypatch.setenv("BINDER_LAUNCH_HOST", "https://binder.example/")
    monkeypatch.setenv("BINDER_REQUEST", "v2/gh/owner/repo/HEAD")
    remote = link_to(page.study)
    assert remote.startswith("https://binder.example/v2/gh/owner/repo/HEAD?urlpath=voila%2Frender")
    other = Explorer()
    control(other, "Problem").value = remote
    assert Explorer(local).study == other.study == page.study


def test_a_link_that_is_cut_short_or_swells_is_refused(monkeypatch):
    link = link_to(STUDIES[0])
    for end in range(len(link) - 9, len(link) - 3):
        with pytest.raises(ix.InputError, match="cut short"):
            study_in(link[:end])
    monkeypatch.setattr(links, "MAX_BYTES", 50)
    with pytest.raises(ix.InputError, match="no whole study"):
        study_in(link)


@pytest.mark.parametrize(
    "fields",
    [
        {"patches": ["patch.py"]},
        {"problems": ["model.mlir"]},
        {"focus": "model.mlir"},
        {"flags": ["@flags.txt"]},
        {"flags": ["--iree-hal-dump-executable-files-to=made"]},
        {"profile": "profile.json"},
        {"page": {"timings": "timings.csv"}},
        {"page": {"view": "<b>", "sweep": "m=1 n=2"}},
        {"page": ["view"]},
    ],
)
def test_a_link_opens_no_file_and_runs_no_code(fields, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "patch.py": "open('made', 'w')\ndef patch(policy): return policy",
        "model.mlir": ix.to_mlir("matmul m=8 n=8 k=8"),
        "flags.txt": "--iree-opt-level=O3",
        "profile.json": replace(ix.Setup.of().profile, name="read").to_text(),
        "timings.csv": "problem,time_us,target\nmatmul m=8 n=8 k=8,7,mi300x",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    packed = urlsafe_b64encode(zlib.compress(json.dumps(STUDIES[0].to_dict() | fields).encode()))
    page = Explorer()
    control(page, "Problem").value = f"http://localhost:8866/?study={packed.decode()}"
    settle()
    assert page.setup == ix.Setup.of() and isinstance(page.problem, ix.Op) and not page.timings
    assert not (tmp_path / "made").exists() and "went wrong" not in said(page)


def test_a_model_is_called_at_sizes_swept_and_saved_without_its_file(monkeypatch):
    page = Explorer(view="Workload")
    upload(page, "Open a file", "m.mlir", ix.to_mlir("matmul m=64 n=64 k=64 dynamic=m/16").encode())
    settle()
    for label, text in (
        ("Function", "main"),
        ("Inputs", "{t}x64xf16, 64x64xf16"),
        ("where", "t=32"),
    ):
        control(page, label).value = text
    assert page.prediction.latency_us and page.problem.sizes == {"t": 32}
    for page.view in VIEWS:
        settle()
        assert "went wrong" not in said(page)
    page.view = "Workload"
    control(page, "Sweep the whole call").click()
    control(page, "over").value = "16..64:16"
    settle()
    assert page.table["t"] == [16, 32, 48, 64] and plots(page)[0].marks
    monkeypatch.setattr(subprocess, "Popen", None)
    other = Explorer(ix.Study.from_json(page.study.to_json()))
    settle()
    assert other.table["latency_us"] == page.table["latency_us"] and other.study == page.study
    assert b"report study.json" in render(other.results, "html")
