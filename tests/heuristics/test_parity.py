"""The port against the compiler: recorded, and live."""

import json
from pathlib import Path

import pytest

import iree_explorer as ix
from iree_explorer.compare.batches import random_problems
from iree_explorer.heuristics.select import DEFAULT_POLICY

LINES = (Path(__file__).parents[1] / "corpus" / "decisions.jsonl").read_text().splitlines()
CORPUS = [json.loads(line) for line in LINES]
# No problem line reaches these. test_kernel_kinds.py does.
STRATEGIES_OF_PROGRAMS = {"given", "data-tiled", "sort", "scatter", "fft", "winograd"}
STRATEGIES_OF_PROGRAMS |= {"argmax-ukernel"}


@pytest.mark.parametrize("entry", CORPUS, ids=lambda e: f"{e['problem']} @{e['target']}")
def test_recorded_decision(entry):
    prediction = ix.predict(entry["problem"], entry["target"], entry["flags"])
    kernels = [[k.translation_info, *sorted(k.lowering_configs)] for k in prediction.dispatches]
    if entry["kernels"] is None:
        assert prediction.failure
    assert kernels == (entry["kernels"] or [])


def test_corpus_reaches_every_strategy():
    predictions = [ix.predict(e["problem"], e["target"], e["flags"]) for e in CORPUS]
    reached = {kernel.strategy for p in predictions for kernel in p.dispatches}
    assert reached == set(DEFAULT_POLICY.strategies) - STRATEGIES_OF_PROGRAMS


@pytest.mark.parametrize(("target", "preset"), [("mi300x", "default"), ("mi355x", "BOO")])
def test_live_configs(target, preset):
    ops = random_problems([], 30, 7, target)
    survey = ix.verify_all(ops, target, preset)
    assert survey.ok, str(survey)
    assert survey.count == 30
