"""The blocks of any result. Each kind's module loads only when such a result is shown."""

from collections.abc import Iterable

from iree_explorer.inputs.entries import Workload
from iree_explorer.ir.program import Program
from iree_explorer.predict.prediction import Prediction
from iree_explorer.present.markup.blocks import Block
from iree_explorer.support.result import Result
lazy from iree_explorer.compare.batches import Verifications
lazy from iree_explorer.compare.compiled_table import CompiledTable
lazy from iree_explorer.compare.diff import Diff
lazy from iree_explorer.compare.history import History
lazy from iree_explorer.compare.refinement import Refinement
lazy from iree_explorer.compare.spec import Spec
lazy from iree_explorer.compare.verification import Verification
lazy from iree_explorer.predict.layout import Layout
lazy from iree_explorer.predict.table import Table
lazy from iree_explorer.present.describe import (
    calibration,
    compiled,
    diff,
    findings,
    history,
    knob_search,
    layout,
    measured,
    prediction,
    program,
    tables,
    tiles,
    tuning,
)
lazy from iree_explorer.runtime.measurement import Measurement
lazy from iree_explorer.runtime.timings import Timings
lazy from iree_explorer.studies.bundle import Bundle
lazy from iree_explorer.studies.measuring import MeasuredSweep
lazy from iree_explorer.studies.results import Results
lazy from iree_explorer.toolchain.compilation import Compilation
lazy from iree_explorer.tuning.calibration import Calibration
lazy from iree_explorer.tuning.editor import TileCheck
lazy from iree_explorer.tuning.knob_search import KnobSearch
lazy from iree_explorer.tuning.results import Tuning


def describe(result: Result) -> Iterable[Block]:
    match result:
        case Prediction(op=Program() as whole) if not whole.only and len(whole.kernels) != 1:
            return program.program_blocks(result, whole)
        case Prediction():
            return prediction.prediction_blocks(result)
        case Table():
            return tables.table_blocks(result)
        case Workload():
            return tables.workload_blocks(result)
        case TileCheck():
            return tiles.tile_check_blocks(result)
        case Results():
            return findings.results_blocks(result)
        case Diff():
            return diff.diff_blocks(result)
        case History():
            return history.history_blocks(result)
        case Layout():
            return layout.layout_blocks(result)
        case Compilation():
            return compiled.compilation_blocks(result)
        case CompiledTable():
            return compiled.compiled_table_blocks(result)
        case Verification():
            return compiled.verification_blocks(result)
        case Verifications():
            return compiled.verifications_blocks(result)
        case Refinement():
            return compiled.refinement_blocks(result)
        case Tuning():
            return tuning.tuning_blocks(result)
        case KnobSearch():
            return knob_search.knob_search_blocks(result)
        case Spec():
            return tiles.spec_blocks(result)
        case Measurement():
            return measured.measurement_blocks(result)
        case Timings():
            return measured.timings_blocks(result)
        case MeasuredSweep():
            return measured.measured_sweep_blocks(result)
        case Bundle():
            return measured.bundle_blocks(result)
        case Calibration():
            return calibration.calibration_blocks(result)
    raise TypeError(f"A {type(result).__name__} has no description.")
