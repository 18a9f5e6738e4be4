"""A study's report, for a reader who must be able to trust it and to repeat it."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from iree_explorer.heuristics.patches import as_patches
from iree_explorer.ir.errors import InputError
from iree_explorer.present.describe.findings import findings, settings_of
from iree_explorer.present.describe.tables import regime_grid, time_grid
from iree_explorer.present.files.document import Attachment, Part, Section, to_document
from iree_explorer.present.files.tables import tables_to_csv
from iree_explorer.present.markup.blocks import (
    Amount,
    Block,
    Bullets,
    Caption,
    Code,
    Grid,
    Heading,
    Title,
)
from iree_explorer.present.plots.any_figure import plot
from iree_explorer.present.plots.map_figure import MOST_CELLS, draw_map
from iree_explorer.present.plots.roofline_figure import draw_roofline
from iree_explorer.studies.results import Results
from iree_explorer.studies.series import Series
from iree_explorer.studies.study import Study
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration
from iree_explorer.targets.known import IREE_VERSION

_MOST_ROWS = 300
_MOST_ARGUMENTS = 12
_MOST_HOVERS = 10_000  # past this, only one map of a series has hover texts
_MAPS = ("pipeline", "tile", "efficiency")


def to_page(results: Results) -> bytes:
    return to_document(results.title, _parts(results))


def _parts(results: Results) -> Iterator[Part]:
    yield Title(results.title, settings_of(results))
    for patch in results.tables[0].setup.patches:
        yield Note("info", f"Patched with {patch.name}, so not IREE's own choices. {patch.summary}")
    yield from results.tables[0].remarks
    yield Section("Findings")
    yield from findings(results)
    if len(results.axes) == 2:
        yield from _maps(results)
    else:
        yield Section("Sweep" if results.axes else "Where the time goes")
        yield plot(results)
        yield Section("Regimes" if results.axes else "Problems")
        for series in results.series:
            yield from [Heading(series.label)] * (len(results.series) > 1)
            yield from (regime_grid if results.axes else time_grid)(series.table, _MOST_ROWS)
    if observed := [block for x in results.series for block in _observed(results, x)]:
        yield Section("Compiled and measured")
        yield from observed
    yield Section("Roofline")
    yield draw_roofline(results)
    yield Section("Where the numbers come from")
    yield from _sources(results)
    yield Section("To reproduce")
    yield from _reproduction(results)


def _maps(results: Results) -> Iterator[Part]:
    for index, series in enumerate(results.series):
        yield Section(f"Maps for {series.label}")
        if len(series.table) > MOST_CELLS:
            yield Caption(f"A map has up to {MOST_CELLS:,} cells. The CSV has every row.")
            continue
        for colour in _MAPS:
            yield Heading(colour.title())
            figure = draw_map(results, colour, index)
            hovers = colour == "tile" or len(series.table) <= _MOST_HOVERS
            yield figure if hovers else figure.without_hovers()


def _observed(results: Results, series: Series) -> Iterator[Block]:
    """Another device's times get a table of their own, with no estimate beside them."""
    seen, rows = results.seen(series), {row.op: row for row in series.table}
    for source, device, on_target in dict.fromkeys((x.source, x.device, x.on_target) for x in seen):
        own = [x for x in seen if (x.source, x.device) == (source, device)]
        yield Heading(f"{series.label}, {source}{device and ' on '}{device}")
        if source == "compiled":
            header = ["Waves per SIMD, compiled", "Estimated"]
            cells = [[str(x.waves_per_simd), str(rows[x.op].waves_per_simd)] for x in own]
        else:
            header = ["Median", "Quartiles", *["Estimated"] * on_target]
            cells = [
                [
                    _time(x.latency_us),
                    " to ".join(map(duration, x.spread_us or ())),
                    *[_time(rows[x.op].latency_us)] * on_target,
                ]
                for x in own
            ]
        yield Grid(["Problem", *header], [[str(x.op), *y] for x, y in zip(own, cells)][:_MOST_ROWS])
        if len(own) > _MOST_ROWS:
            yield Caption(f"The first {_MOST_ROWS} of {len(own):,}.")
        if not on_target:
            yield Caption(f"These times say nothing about {series.table.target}.")


def _time(microseconds: float | None) -> str:
    return Amount(duration(microseconds), microseconds) if microseconds else ""


def _sources(results: Results) -> Iterator[Block]:
    seen = [x for series in results.series for x in results.seen(series)]
    gpus = ", ".join(dict.fromkeys(table.setup.estimated_for for table in results.tables))
    devices = "; ".join(dict.fromkeys(x.device for x in seen if x.device))
    compiled = any(x.source == "compiled" for x in seen)
    yield Grid(
        ("Label", "Figures", "Source"),
        [
            (
                "ported",
                "Pipeline, MFMA, tile, threads, grid",
                f"A port of IREE {IREE_VERSION}'s heuristics",
            ),
            ("estimated", "LDS, registers, occupancy, latency", f"iree-explorer's model of {gpus}"),
            (
                "compiled",
                "Occupancy" * compiled,
                f"iree-compile {version('iree-base-compiler')}"
                if compiled
                else "Nothing was compiled",
            ),
            ("measured", "Latency" * bool(devices), devices or "Nothing was measured"),
        ],
    )
    yield Heading("The latency model's error")
    yield Bullets(list(_errors(results)))
    flags = " ".join(results.tables[0].flags) or "none"
    yield Caption(f"iree-explorer {version('iree-explorer')}, IREE {IREE_VERSION}. Flags: {flags}.")


def _errors(results: Results) -> Iterator[str]:
    bands = [band for series in results.series for band in series.bands]
    for band, count in Counter(filter(None, bands)).items():
        yield (
            f"{counted(count, 'estimate')} of a {band}, cross-validated. Of those times, 80% were"
            f" {band.low:.2f} to {band.high:.2f} times the estimate."
        )
    estimated = sum(bool(row.latency_us) for table in results.tables for row in table)
    if rest := estimated - sum(map(bool, bands)):
        yield (
            f"Unvalidated: {counted(rest, 'estimate')}. No timings cover those kernels on"
            " that GPU, so read them as a ranking and not as a promise."
        )


def _reproduction(results: Results) -> Iterator[Part]:
    study = Study.of(results.plan, results.name)
    short = len(study.lines) <= _MOST_ARGUMENTS and not (study.models or study.profile)
    command = study.as_command() if short else "iree-explorer report study.json -o report.html"
    yield Code("From a shell", command)
    try:
        as_patches(study.patches)
    except InputError:
        yield Caption("A patch here is the author's own code: give its file to --patch.")
    if any(x.source == "measured" for x in results.observed):
        yield Caption("For the measured points, add --timings with their file.")
    yield Attachment("study.json", "Download the study", study.to_json().encode())
    yield Attachment("sweep.csv", "Download every row as CSV", tables_to_csv(results.tables))
