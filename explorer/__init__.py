"""What IREE's AMD GPU code generation does with an op, and why.

Predictions need only the standard library. Each name loads on first use.
"""

# If the package `predict` were loaded after the function of that name, it would take its place.
import iree_explorer.predict  # noqa: F401
from iree_explorer.support.result import Result
lazy from iree_explorer.compare.batches import verify_all
lazy from iree_explorer.compare.compiling import compile, compile_all, to_mlir
lazy from iree_explorer.compare.diff import diff
lazy from iree_explorer.compare.history import history
lazy from iree_explorer.compare.refinement import refine
lazy from iree_explorer.compare.running import run
lazy from iree_explorer.compare.sides import Side
lazy from iree_explorer.compare.spec import tuning_spec
lazy from iree_explorer.compare.verification import verify
lazy from iree_explorer.heuristics.knobs import KNOBS
lazy from iree_explorer.heuristics.patches import PATCHES
lazy from iree_explorer.heuristics.policy import Policy
lazy from iree_explorer.inputs.entries import Entry, Workload
lazy from iree_explorer.inputs.flags import PRESETS
lazy from iree_explorer.inputs.shape_list import parse_workload
lazy from iree_explorer.inputs.sources import parse, read_workload
lazy from iree_explorer.ir.attention import Attention
lazy from iree_explorer.ir.conv import Conv2d
lazy from iree_explorer.ir.errors import InputError
lazy from iree_explorer.ir.matmul import Matmul, ScaledMatmul, Swiglu
lazy from iree_explorer.ir.op import Op
lazy from iree_explorer.ir.program import Program
lazy from iree_explorer.ir.shaped import (
    Elementwise,
    Layernorm,
    Reduce,
    Rmsnorm,
    Scan,
    Softmax,
    Transpose,
)
lazy from iree_explorer.model.profile import Profile
lazy from iree_explorer.predict.kernel import Kernel
lazy from iree_explorer.predict.layout import layout
lazy from iree_explorer.predict.prediction import Prediction, predict
lazy from iree_explorer.predict.programs import from_mlir
lazy from iree_explorer.predict.setup import Setup
lazy from iree_explorer.predict.table import Table, sweep
lazy from iree_explorer.present import presenter
lazy from iree_explorer.present.files.saving import save
lazy from iree_explorer.present.files.streaming import sweep_to_file
lazy from iree_explorer.present.plots.any_figure import plot
lazy from iree_explorer.runtime.reading import parse_timings, read_timings
lazy from iree_explorer.runtime.timings import Timings
lazy from iree_explorer.studies.bundle import bundle
lazy from iree_explorer.studies.measuring import measure
lazy from iree_explorer.studies.study import Study
lazy from iree_explorer.targets.known import IREE_VERSION, TARGETS
lazy from iree_explorer.tiles.tile import Tile
lazy from iree_explorer.tuning.calibration import calibrate
lazy from iree_explorer.tuning.editor import check_tile
lazy from iree_explorer.tuning.knob_search import search
lazy from iree_explorer.tuning.tune import tune

__all__ = [
    "IREE_VERSION",
    "KNOBS",
    "PATCHES",
    "PRESETS",
    "TARGETS",
    "Attention",
    "Conv2d",
    "Elementwise",
    "Entry",
    "InputError",
    "Kernel",
    "Layernorm",
    "Matmul",
    "Op",
    "Policy",
    "Prediction",
    "Profile",
    "Program",
    "Reduce",
    "Rmsnorm",
    "ScaledMatmul",
    "Scan",
    "Setup",
    "Side",
    "Softmax",
    "Study",
    "Swiglu",
    "Table",
    "Tile",
    "Timings",
    "Transpose",
    "Workload",
    "bundle",
    "calibrate",
    "check_tile",
    "compile",
    "compile_all",
    "diff",
    "from_mlir",
    "history",
    "layout",
    "measure",
    "parse",
    "parse_timings",
    "parse_workload",
    "plot",
    "predict",
    "read_timings",
    "read_workload",
    "refine",
    "run",
    "save",
    "search",
    "sweep",
    "sweep_to_file",
    "to_mlir",
    "tune",
    "tuning_spec",
    "verify",
    "verify_all",
]

Result.presenter = staticmethod(lambda: presenter)
