"""The part of plotly.js that the page and the reports carry."""

from iree_explorer.present.plots.library import plotly_js, trimmed


def test_the_installed_library_is_cut_down_and_keeps_its_licences():
    script = plotly_js()
    assert len(script) < 2_000_000
    assert b'name:"heatmap"' in script and b'name:"scatter3d"' not in script
    assert b"Licensed under the MIT license" in script and b"Bundled license information" in script


def test_a_library_that_is_laid_out_otherwise_stays_whole():
    for other in (
        b"",
        plotly_js().replace(b'name:"bar"', b"name:'bar'"),
        plotly_js().replace(b".register([", b".register(...["),
    ):
        assert trimmed(other) == other
