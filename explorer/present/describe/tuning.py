"""A search for tiles put into words, and into plain data."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from iree_explorer.ir.program import Problem
from iree_explorer.present.describe.compiled import verification_blocks
from iree_explorer.present.markup.blocks import Block, Caption, Grid, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration
from iree_explorer.toolchain.compiler import version_warning
from iree_explorer.toolchain.spec_text import FLAG
from iree_explorer.tuning.results import Candidate, Search, Tuning

_MOST_ROWS, _MOST_SKIPPED = 10, 5


def tuning_blocks(tuning: Tuning) -> Iterator[Block]:
    searches, setup = tuning.searches, tuning.setup
    where = str(setup)
    compiled = any(x.default.kernel or x.default.fault for x in searches)
    timed = any(x.default.measurement for x in searches)
    if len(searches) == 1:
        tiles = counted(len(searches[0].candidates) - 1, "legal tile")
        yield Title(tuning.title, where if searches[0].given else f"{where}, {tiles}")
        yield from _candidates(searches[0], compiled, timed)
    else:
        yield Title(tuning.title, where)
        yield from _problems(tuning, timed)
    evidence = "" if timed else f" Nothing was timed: that needs an {setup.gpu.name}."
    yield Caption(f"* Estimated for {setup.estimated_for}.{evidence}")
    yield from tuning.notes
    left = defaultdict[str, list[Problem]](list)
    for op, reason, _ in tuning.skipped:
        left[reason].append(op)
    for reason, ops in list(left.items())[:_MOST_SKIPPED]:
        others = f" and {len(ops) - 1:,} more" * (len(ops) > 1)
        yield Note("info", f"Left out {tuning.name_of(ops[0])}{others}: {reason}")
    if more := sum(map(len, list(left.values())[_MOST_SKIPPED:])):
        yield Note("info", f"Left out {counted(more, 'more problem')}.")
    if compiled and (warning := version_warning()):
        yield Note("warning", warning)
    if tuning.complete:
        yield from _outcome(tuning)


def _time(microseconds: float | None) -> str:
    return duration(microseconds) if microseconds else "fails"


def _tile(candidate: Candidate) -> str:
    return str(candidate.tile or "no MFMA")


def _built(candidate: Candidate) -> str:
    if not (kernel := candidate.kernel):
        return "fails" if candidate.fault else ""
    spills = f", {kernel.spills} spilled" if kernel.spills else ""
    return f"{kernel.vgprs} VGPRs{spills}"


def _measured(candidate: Candidate) -> str:
    found = candidate.measurement
    return "" if found is None else _time(found.median_us) if found.ok else found.status


def _candidates(search: Search, compiled: bool, timed: bool) -> Iterator[Block]:
    shown = [
        (rank, x)
        for rank, x in enumerate(search.candidates)
        if rank <= _MOST_ROWS or x.kernel or x.fault
    ]
    header = ("Rank", "Tile", "Latency*", "Waves per SIMD*", "LDS, B*")
    rows = [
        [
            f"{rank or 'IREE'} {search.label(x)}".rstrip(),
            _tile(x),
            _time(x.latency_us) + ", spills" * x.likely_spills,
            str(x.waves_per_simd or ""),
            f"{x.lds_bytes or 0:,}",
            *[_built(x)] * compiled,
            *[_measured(x)] * timed,
        ]
        for rank, x in shown
    ]
    picks = [str(x.tile or "") for _, x in shown]
    yield Grid((*header, *["Compiled"] * compiled, *["Measured"] * timed), rows, picks)
    for rank, x in shown:
        if cause := x.fault or (x.measurement and x.measurement.diagnosis):
            yield Note("warning", f"{f'Tile {rank}' if rank else 'The default'}: {cause}")


def _problems(tuning: Tuning, timed: bool) -> Iterator[Block]:
    measured = ["IREE, measured", "Tuned, measured"] * timed
    header = ("Count", "IREE*", "Tuned*", *measured, "Tile", "Problem")
    rows = [
        [
            f"{x.repeats:,}",
            _time(x.default.latency_us),
            _time(x.best.latency_us),
            *[_measured(x.default), _measured(x.best)] * timed,
            _tile(x.best) if x.improved else "IREE's",
            tuning.name_of(x.op),
        ]
        for x in sorted(tuning.searches, key=lambda x: -x.repeats * (x.default.latency_us or inf))
    ]
    yield Grid(header, rows)
    yield from _total(tuning)
    for x in tuning.searches:
        if x.best.fault:
            yield Note("error", f"{tuning.name_of(x.op)}: {x.best.fault}")


def _total(tuning: Tuning) -> Iterator[Block]:
    """Of all problems with their repeats, and so of a model's whole call."""
    known = [x for x in tuning.searches if x.default.latency_us and x.best.latency_us]
    rest = [x.total_us for x in tuning.skipped if x.total_us is not None]
    before = sum(rest) + sum(x.repeats * (x.default.latency_us or 0) for x in known)
    after = sum(rest) + sum(x.repeats * (x.best.latency_us or 0) for x in known)
    lacking = len(tuning.searches) + len(tuning.skipped) - len(known) - len(rest)
    scope = f"Without {counted(lacking, 'problem')} with no estimate" if lacking else "In all"
    if known:
        times = f"{duration(before)} → {duration(after)}*"
        yield Note("info", f"{scope}, counting every repeat and launch: {times}.")


def _outcome(tuning: Tuning) -> Iterator[Block]:
    for proof in tuning.proofs:
        if not proof.ok:
            yield Note("error", f"The spec did not apply as asked to {proof.prediction.op}.")
            yield from verification_blocks(proof)
    if not any(x.improved for x in tuning.searches):
        yield Note("info", "No tile clearly beats IREE's pick, so there is no spec to write.")
    elif tuning.proofs and all(proof.ok for proof in tuning.proofs):
        problems = counted(len(tuning.proofs), "problem")
        yield Note("good", f"Compiled with {FLAG}, the spec applies to {problems}.")
