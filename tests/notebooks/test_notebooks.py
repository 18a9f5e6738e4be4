from importlib import resources

import nbformat
import pytest
from nbclient import NotebookClient

from iree_explorer.cli.jupyter import place_notebook

NOTEBOOKS = sorted(
    x.name
    for x in resources.files("iree_explorer.notebooks").iterdir()
    if x.name.endswith(".ipynb")
)
# What each notebook's text says that its results show.
CLAIMS = {
    "1-llm-cliffs.ipynb": ["IREE crashes here", "Cliff:"],
    "2-tiny-attention.ipynb": ["Distribute (scalar)", "480 of 832 problems", "to scalar"],
    "3-split-k-decode.ipynb": [
        "workgroups for 304 compute units",
        "The port matches",
        "matches NumPy",
    ],
    "4-three-channel-layernorm.ipynb": [
        "as in 3.10  TileAndFuse",
        "estimated µs",
        "The port matches",
    ],
    "5-small-inner-sizes.ipynb": ["threads (128, 1, 1)", "estimated µs", "threads (3, 42, 1)"],
    "6-tuning-spec.ipynb": ["B of LDS, and gfx942 has", "the spec applies to 1 problem"],
    "7-design-review.ipynb": [
        "f16, compiled",
        "iree-explorer report",
        "f8 is estimated faster at 0 of",
    ],
    "8-knob-search.ipynb": ["held-out problems", "Regressions", "The port matches"],
    "app.ipynb": ["Explorer("],
    "explorer.ipynb": ["Explorer(", "The port matches", "matches NumPy"],
}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_and_shows_what_it_says(name, tmp_path):
    shipped = resources.files("iree_explorer.notebooks") / name
    notebook = nbformat.reads(shipped.read_text("utf-8"), 4)
    NotebookClient(notebook, store_widget_state=False).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [x.get("text") or " ".join(map(str, x["data"].values())) for x in outputs]
    assert [claim for claim in CLAIMS[name] if claim not in " ".join(shown)] == []


def test_the_examples_are_copied_but_never_over_an_edit(tmp_path):
    (tmp_path / NOTEBOOKS[0]).write_text("mine")
    place_notebook(tmp_path, examples=True)
    assert (tmp_path / NOTEBOOKS[0]).read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == len(NOTEBOOKS) - 1  # all but the app's
