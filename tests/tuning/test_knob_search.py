"""The search over the knobs."""

from threading import Event

import pytest
from click.testing import CliRunner

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.heuristics.patch_file import load_patch
from iree_explorer.tuning.knob_scores import Scorer
from iree_explorer.tuning.knob_search import search

SHAPES = "matmul m=2048..16384:2048 n=4096,8192 k=4096 layout=nt"
POOR = ["gemm.large.tiles=1", "gemm.very-large.tiles=1"]


def test_it_mends_poor_values_and_reports_on_problems_it_never_saw(tmp_path):
    found = search(SHAPES, knobs="gemm.*.tiles", patches=POOR)
    fitted, held_out = ({x.before.op for x in y.pairs} for y in (found.fitted, found.held_out))
    assert len(fitted) == len(held_out) == 8 and fitted.isdisjoint(held_out)
    assert found.complete and found.held_out.speedup > 1.5 and "held-out" in repr(found)
    assert set(found.knobs) <= {"gemm.large.tiles", "gemm.very-large.tiles", "gemm.medium.tiles"}
    found.save(path := tmp_path / "found.py")
    from_file, from_text = (ix.Setup.of(patches=x) for x in (load_patch(path), found.patches))
    assert from_file.policy == from_text.policy
    assert search(SHAPES, knobs="gemm.*.tiles", patches=POOR).values == found.values


def test_a_new_spill_or_failure_counts_as_broken():
    def broken(problem, target, values):
        return Scorer([ix.Entry(ix.parse(problem))], [ix.Setup.of(target)])(values).broken

    assert broken("matmul m=16384 n=16384 k=16384", "mi355x", {"gemm.very-large.tiles": 64})
    assert broken("matmul m=4 n=8192 k=8192 layout=nt", "mi355x", {"skinny": 1})
    assert not broken("matmul m=4 n=8192 k=8192 layout=nt", "mi355x", {"skinny": 8})


@pytest.mark.parametrize("seed", range(4))
def test_nothing_newly_fails_in_either_half(seed):
    """On gfx950 a lower `skinny` makes IREE crash on the one problem whose K suits sparse MFMA."""
    gaining = "matmul m=3 n=8192..32768:8192 k=8256 layout=nt"
    assert search(gaining, "mi355x", knobs="skinny", seed=seed).values
    crashing = "matmul m=3 n=8192 k=128 layout=nt"
    found = search([gaining, crashing], "mi355x", knobs="skinny", seed=seed)
    assert found.ruled_out and not found.values


def test_a_stopped_search_says_so():
    (cancel := Event()).set()
    found = search(SHAPES, cancel=cancel)
    assert not (found.complete or found.values) and "stopped early" in repr(found)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["matmul m=64 n=64 k=64"], "at least 4 problems"),
        ([SHAPES, "--knob", "gem.*"], "Unknown knob"),
        ([SHAPES, "--budget", "0"], "above zero"),
        ([SHAPES, "-o", "found.csv"], "Unknown file ending"),
    ],
)
def test_bad_input(words, message):
    result = CliRunner().invoke(main, ["search", *words])
    assert result.exit_code == 2 and message in result.output


def test_the_patch_that_a_search_starts_from_is_not_overwritten(tmp_path):
    (path := tmp_path / "mine.py").write_text(text := "def patch(policy):\n    return policy\n")
    words = ["search", SHAPES, "--patch", str(path), "--knob", "gemm.large.*", "-o", str(path)]
    assert CliRunner().invoke(main, words).exit_code == 2 and path.read_text() == text
