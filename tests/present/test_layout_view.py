"""The lanes and banks of a kernel, as text and figures."""

import re

import pytest

import iree_explorer as ix
from iree_explorer.present.describe.layout import layout_blocks
from iree_explorer.present.markup.text import to_text
from iree_explorer.present.plots.layout_figure import FIGURES, draw_layout

LINE = "matmul m=512 n=8192 k=28672 layout=nt"
ATTENTION = "attention batch=1 heads=8 q_len=512 kv_len=512 head_dim=64"


def test_an_element_leads_to_its_lane_and_the_lane_back_to_the_element():
    _, by_element, by_lane, *_ = draw_layout(ix.layout(LINE, "mi300x")).data
    assert by_element["z"][3][5] == 19  # lanes run down M, and each holds four elements of K
    assert "lane 19; register 0, from bit 16" in by_element["hovertext"][3][5]
    assert by_lane["hovertext"][1][19] == "Lane 19 holds A[3, 5] as its value 1"


@pytest.mark.parametrize(("lds", "ways"), [("", 1), ("padding=0", 16), ("swizzle=128x4", 1)])
def test_another_padding_or_swizzle_shows_its_conflicts(lds, ways):
    layout = ix.layout(LINE, "mi300x", lds=lds)
    _, read, *_ = draw_layout(layout, "banks").data
    assert max(map(max, read["z"])) == ways
    text = to_text(layout_blocks(layout))
    assert re.search(r"8 B of padding \(IREE's\) +ds_read_b64, no conflict", text)
    assert ("(yours)" in text) == bool(lds)


@pytest.mark.parametrize("target", ["mi300x", "mi355x"])
@pytest.mark.parametrize(
    ("line", "product"),
    [
        (ATTENTION, "QK"),
        (ATTENTION, "pv"),
        ("matmul m=512 n=512 k=512 layout=tn dtype=i8", ""),
        ("conv2d n=2 h=34 w=34 c=64 f=64 kh=3 kw=3", ""),
    ],
)
def test_every_kind_of_product_is_drawn(line, product, target):
    layout = ix.layout(line, target, product=product)
    panels = [len(draw_layout(layout, figure).data) for figure in FIGURES]
    assert panels == [9, 3 * len(layout.tiles)]


def test_what_cannot_be_laid_out_says_why():
    with pytest.raises(ix.InputError, match="Write padding=16"):
        ix.layout(LINE, lds="16")
    with pytest.raises(ix.InputError, match="Only attention"):
        ix.layout(LINE, product="PV")
    with pytest.raises(ix.InputError, match="no MFMA"):
        ix.layout("softmax shape=64x64")
