"""Policies and patches are values: they compare, hash and pickle, and can't leak."""

import pickle
import subprocess
import sys
from dataclasses import replace

import pytest

import iree_explorer as ix
from iree_explorer.heuristics import mma
from iree_explorer.heuristics.gemm import Schedule
from iree_explorer.heuristics.patch_file import load_patch
from iree_explorer.heuristics.patches import as_patches, patched
from iree_explorer.heuristics.select import DEFAULT_POLICY
from iree_explorer.ir.dtypes import BITS
from iree_explorer.support.files import writing_to

SHORT = "matmul m=1024 n=1024 k=32"
SHIPPED = [*ix.PATCHES, *(f"{x.name}={x.values[-1]}" for x in ix.KNOBS.values())]


def policy_of(*patches):
    return patched(DEFAULT_POLICY, as_patches(patches))


def copied(value):
    return pickle.loads(pickle.dumps(value))


def test_shipped_patches_and_their_policies_compare_by_value():
    for text in SHIPPED:
        [patch], policy = as_patches(text), policy_of(text)
        assert len({patch, copied(patch), *as_patches(text)}) == 1, text
        assert len({policy, copied(policy), policy_of(copied(patch))}) == 1, text
    assert copied(ix.KNOBS) == ix.KNOBS


def test_the_hash_covers_the_seeds_and_the_order_of_strategies():
    moved = DEFAULT_POLICY.moving("simt", before="mma")
    policies = [DEFAULT_POLICY, moved, policy_of("gemm.large.waves=8")]
    assert len(set(map(hash, policies))) == 3
    assert moved != DEFAULT_POLICY


def test_a_closure_and_a_file_work_in_another_process(tmp_path):
    least = 64

    def patch(policy):
        return policy.guarding("mma", lambda d, _: "Short." * (d.sizes["k"] < least))

    (path := tmp_path / "mine.py").write_text("OFF = 'mma'\npatch = lambda p: p.without(OFF)")
    sent = pickle.dumps((*as_patches([patch, load_patch(path)]), policy_of(patch)))
    path.unlink()
    code = (
        "import pickle, sys, iree_explorer as ix\n"
        "*patches, policy = pickle.load(sys.stdin.buffer)\n"
        "for x in (*patches, lambda _: policy):\n"
        f"    print(ix.predict({SHORT!r}, 'mi300x', patches=[x]).main.strategy)"
    )
    done = subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True)
    assert done.stdout.split() == [b"distributed-mma"] * 3, done.stderr


def test_a_patch_file_compares_by_its_source(tmp_path):
    (path := tmp_path / "mine.py").write_text("patch = lambda p: p")
    first = load_patch(path)
    assert first == load_patch(path) == copied(first)
    path.write_text("patch = lambda p: p.without('mma')")
    assert first != load_patch(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda: setattr(mma, "STAGES", 3),
        lambda: delattr(mma, "STAGES"),
        lambda: setattr(Schedule, "waves", 1),
        lambda: BITS.update(f16=8),
        lambda: BITS.update(f24=24),
    ],
)
def test_a_monkeypatch_is_refused_and_undone(change):
    before = mma.STAGES, Schedule.waves, dict(BITS)
    with pytest.raises(ix.InputError, match=r"changes iree_explorer.*Return a changed policy"):
        ix.diff(SHORT, "mi300x", patches=[lambda policy: change() or policy])
    assert before == (mma.STAGES, Schedule.waves, BITS)


def test_a_file_that_monkeypatches_as_it_loads_is_refused(tmp_path):
    code = "from iree_explorer.heuristics import mma\nmma.STAGES = 3\npatch = lambda p: p"
    (path := tmp_path / "mine.py").write_text(code)
    with pytest.raises(ix.InputError, match=r"mine\.py changes iree_explorer.heuristics.mma.STA"):
        load_patch(path)
    assert mma.STAGES == 2


def test_a_patch_file_that_is_also_an_output_is_refused(tmp_path):
    (path := tmp_path / "mine.py").write_text("patch = lambda p: p")
    with writing_to([path]), pytest.raises(ix.InputError, match=r"mine\.py"):
        load_patch(path)


def test_a_policy_holds_nothing_mutable():
    plain = {key: dict(table) for key, table in DEFAULT_POLICY.seeds.items()}
    assert policy_of(lambda policy: replace(policy, seeds=plain)) == DEFAULT_POLICY
    with pytest.raises(ix.InputError, match="mutable"):
        policy_of(lambda policy: replace(policy, cutoffs=[5, 500, 2200]))
