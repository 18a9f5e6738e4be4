import csv
import json
from pathlib import Path

import plotly.graph_objects as go
import pytest

import iree_explorer as ix
from iree_explorer.present.markup.blocks import Code, Facts, Grid, Note, Title
from iree_explorer.present.markup.html import to_html

LINE = "matmul m=1..40 n=8192 k=28672 layout=nt"


@pytest.fixture(scope="module")
def table():
    return ix.sweep(LINE, "mi355x", ix.PRESETS["O3"])


def test_each_csv_row_holds_its_problem(table, tmp_path):
    ix.save(table, tmp_path / "out.CSV")
    rows = list(csv.DictReader((tmp_path / "out.CSV").read_text().splitlines()))
    assert [ix.parse(row["problem"]) for row in rows] == [row.op for row in table]
    assert float(rows[0]["latency_us"]) == pytest.approx(table.rows[0].latency_us, rel=1e-5)
    assert (rows[7]["status"], rows[7]["latency_us"]) == ("crash", "")
    assert rows[0]["flags"] == " --iree-opt-level=O3"  # not a formula


def test_json_has_a_version_and_each_columns_source(table, tmp_path):
    ix.save(table, tmp_path / "out.json")
    data = json.loads((tmp_path / "out.json").read_text())
    assert data["format_version"] == 1
    assert (data["sources"]["tile"], data["sources"]["latency_us"]) == ("ported", "estimated")
    assert [row["problem"] for row in data["rows"]] == table["problem"]


def test_an_interrupted_export_keeps_the_old_file(table, tmp_path, monkeypatch):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ix.save(table, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("line", [LINE, "matmul m=8 n=8192 k=28672", "matmul m=1..3 n=1..3 k=64"])
def test_figures_are_valid_plotly_with_every_row(line):
    table = ix.sweep(line, "mi355x")
    figure = go.Figure(ix.plot(table).to_dict())
    subjects = [op for ops in ix.plot(table).subjects.values() for op in ops]
    assert figure.data and set(subjects) == {row.op for row in table}


def test_a_long_sweep_is_thinned_without_hiding_a_cliff():
    table = ix.sweep("matmul m=1..9000 n=8192 k=1024", "mi300x")
    line = ix.plot(table).data[1]
    drawn, times = dict(zip(line["x"], line["y"])), table["latency_us"]
    rates = table["tflops"]
    assert len(drawn) < len(table)
    steps = [m for m in range(2, 9001) if rates[m - 2] > 1.25 * rates[m - 1]]
    assert steps and all(drawn[m] == times[m - 1] and m - 1 in drawn for m in steps)


def test_text_stays_text_in_html():
    text = "<img src=x onerror=alert(1)>"
    blocks = [Title(text, text), Facts(text, text, [(text, text)]), Note("info", text)]
    assert "<img" not in to_html([*blocks, Code(text, text), Grid([text], [[text]])])


def test_images(table, tmp_path, chromium):
    ix.save(table, tmp_path / "out.svg")
    assert "estimated µs on MI355X" in (tmp_path / "out.svg").read_text()


def test_a_list_without_counts_prints_every_problem_by_its_share():
    lines = ["matmul m=200 n=3072 k=768 layout=nt", "matmul m=200 n=3072 k=768", "scan shape=8x64"]
    text = str(ix.sweep(lines, "mi300x"))
    assert "Share*" in text and "regime" not in text
    assert text.count("matmul m=200") == 2


def test_a_figure_that_stands_alone_has_a_hover_text_for_every_point():
    [line, *_] = ix.plot(ix.sweep("matmul m=1..9 n=64 k=64")).to_dict()["data"]
    assert [text.split()[1] for text in line["text"]] == [f"m={m}" for m in range(1, 10)]
    [cells, *_] = ix.plot(ix.sweep("matmul m=1..3 n=64,128 k=64")).to_dict()["data"]
    assert "matmul m=3 n=128 " in cells["text"][1][2] and cells["hoverinfo"] == "text"
