"""A seeded random walk over the page's controls. WALKS=100..120 takes other seeds.

After each step the page must look exactly like a new one that is given only its saved study and
the answers that it has collected. So nothing that it shows is left over from an earlier state.
"""

import json
import os
import re
from random import Random

import ipywidgets
import pytest
from page_driver import actions, click, panel, plots, said, settle, visible

import iree_explorer as ix
from iree_explorer.widgets import Explorer
from iree_explorer.widgets.browser import Panel, Plot, SizeBox

FIRST, LAST = map(int, os.environ.get("WALKS", "1..3").split(".."))
STEPS = 45
RANGES = ["1..40", "8,64,100", "16..256:16", "n=1..9", "m=n=32..64:8", "1..8,192", "x", ""]
TYPED = {
    "Problem": [
        "matmul m=100 n=256 k=128",
        "matmul m=8 n=8192 k=28672 layout=nt",
        "matmul m=8,16,24 n=64 k=64",
        "attention batch=1 heads=8 kv_heads=8 q_len=65 kv_len=64 head_dim=64",
        "conv2d n=1 h=14 w=14 c=160 f=160 kh=3 kw=3 groups=160 pad=1 pad_w=0",
        "MIOpenDriver convfp16 -n 2 -c 64 -H 8 -W 8 -k 64 -y 1 -x 1",
        "nonsense",
    ],
    "as": ["", "O3", "iree-compile a.mlir --iree-rocm-target=gfx942", "--no-such-flag"],
    "over": RANGES,
    "Tile": ["m=32 n=32 k=32 mfma=16x16x16 subgroups=2x2", "m=7", ""],
    "Title": ["<b>Mine</b>", ""],
    "Store in LDS with": ["padding=16", "swizzle=32x8", "x", ""],
    "Shapes": ["matmul m=8 n=64 k=64\nmatmul m=9 n=64 k=64", "softmax shape=4x8 tag=a\nbad", ""],
}
NUMBERS = ["1", "2", "33", "64", "300", "x", ""]


def moves(page, rng):
    """What a user could do next, in three groups: in the header, to the tabs, and in a view."""

    def setting(control, values, name="value"):
        value = rng.choice(list(values))
        return f"{getattr(control, 'description', 'tab')} = {value!r}", (
            lambda: setattr(control, name, value)
        )

    header, tabs, views = [], [], list(actions(page))[:6]
    in_header = set(visible(page._header.widget))
    for x in visible(page):
        group = header if x in in_header else views
        if isinstance(x, ipywidgets.Tab):
            tabs += [setting(x, range(len(x.children)), "selected_index") for _ in x.children]
        elif isinstance(x, ipywidgets.Dropdown):
            group.append(setting(x, x._options_values))
        elif isinstance(x, ipywidgets.Text | ipywidgets.Textarea | SizeBox):
            group.append(setting(x, TYPED.get(x.description, NUMBERS)))
        elif isinstance(x, ipywidgets.Button) and not x.disabled:
            group += [(x.description, x.click)] * 2
    for plot in plots(page):
        for trace, subjects in plot.figure.subjects.items():
            place = trace, rng.randrange(len(subjects))
            views.append((f"click {place}", lambda plot=plot, place=place: click(plot, *place)))
    return header, tabs, views


def look(page):
    """All that is on show, but for the progress of jobs and notes on the last step."""
    for x in visible(page, without=["ix-jobs", "ix-notices"]):
        if isinstance(x, Plot):
            yield json.loads(x.spec) | {"shown": 0, "marks": x.marks}
            yield [text(0) for text in x.figure.hovers.values()]
        elif isinstance(x, Panel):
            yield x.html
        elif not isinstance(x, ipywidgets.Textarea):  # a draft, until it is loaded
            names = ("description", "value", "options", "selected_index", "disabled")
            yield [getattr(x, name, None) for name in names]


def reopened(page):
    fresh = Explorer(ix.Study.from_json(page.study.to_json()))
    old, new = page._state, fresh._state
    with new.lock:
        for job in new.jobs.running:
            new.jobs.cancel(job)
        new.jobs._jobs, new._compiled = dict(old.jobs._jobs), dict(old._compiled)
        new.on_change()
    return fresh


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_the_page_shows_only_what_its_saved_state_gives(seed, gate):
    rng, page, trail = Random(seed), Explorer("matmul m=64 n=128 k=256"), []
    for _ in range(STEPS):
        [group] = rng.choices(moves(page, rng), [2, 2, 5])
        name, move = rng.choice(group or [("nothing", lambda: None)])
        trail.append(name)
        before = page.study
        move()
        if not page._state.jobs.users or rng.random() < 0.4:
            gate.set()
            settle()
            gate.clear()
        with page._state.lock:
            assert "went wrong" not in said(page), trail
            for asked in re.findall(r"asked of (.*?) on ", said(page)):
                assert asked == str(page.problem) or panel(page, "ix-sample-compiled"), trail
            if 'role="alert"' in panel(page, "ix-errors") + panel(page, "ix-input-error"):
                if any("ix-stale" in x._dom_classes for x in visible(page)):
                    assert page.study.changed(page={}) == before.changed(page={}), trail
                page.view = page.view  # any change ends a refusal
            fresh = reopened(page)
            assert fresh.study == page.study, trail
            assert list(look(fresh)) == list(look(page)), trail
