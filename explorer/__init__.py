"""What IREE's AMD GPU code generation does with an op, and why.

Predictions need only the standard library. The names that need IREE or plotly load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from iree_explorer.heuristics.flags import PRESETS
from iree_explorer.heuristics.knobs import KNOBS
from iree_explorer.heuristics.patches import PATCHES
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.tile import Tile
from iree_explorer.ir.attention import Attention
from iree_explorer.ir.conv import Conv2d
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.matmul import Matmul, ScaledMatmul
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program
from iree_explorer.ir.shaped import (
    Elementwise,
    Layernorm,
    Reduce,
    Rmsnorm,
    Scan,
    Softmax,
    Transpose,
)
from iree_explorer.model.profile import Profile
from iree_explorer.sweeps.prediction import Kernel, Prediction
from iree_explorer.sweeps.predictor import predict
from iree_explorer.sweeps.table import Table, sweep
from iree_explorer.targets.known import IREE_VERSION, TARGETS
from iree_explorer.workloads.entries import Entry, Workload
from iree_explorer.workloads.lines import parse
from iree_explorer.workloads.sources import read_workload

if TYPE_CHECKING:
    from iree_explorer.actions import compile, from_mlir, run, to_mlir, verify
    from iree_explorer.measuring.bundle import bundle
    from iree_explorer.measuring.calibration import calibrate
    from iree_explorer.measuring.reading import parse_timings, read_timings
    from iree_explorer.measuring.session import measure
    from iree_explorer.measuring.timings import Timings
    from iree_explorer.plots.sweep_figure import plot
    from iree_explorer.refinement import refine
    from iree_explorer.report.export import save
    from iree_explorer.report.streaming import sweep_to_file
    from iree_explorer.survey import compile_all, verify_all
    from iree_explorer.sweeps.study import Study
    from iree_explorer.whatif.diff import diff
    from iree_explorer.whatif.editor import check_tile
    from iree_explorer.whatif.sides import Side
    from iree_explorer.whatif.spec import tuning_spec
    from iree_explorer.whatif.tune import tune
    from iree_explorer.workloads.shape_list import parse_workload

_MODULES = {
    "actions": "compile from_mlir run to_mlir verify",
    "measuring.bundle": "bundle",
    "measuring.calibration": "calibrate",
    "measuring.reading": "parse_timings read_timings",
    "measuring.session": "measure",
    "measuring.timings": "Timings",
    "plots.sweep_figure": "plot",
    "refinement": "refine",
    "report.export": "save",
    "report.streaming": "sweep_to_file",
    "survey": "compile_all verify_all",
    "sweeps.study": "Study",
    "whatif.diff": "diff",
    "whatif.editor": "check_tile",
    "whatif.sides": "Side",
    "whatif.spec": "tuning_spec",
    "whatif.tune": "tune",
    "workloads.shape_list": "parse_workload",
}
_LAZY = {name: module for module, names in _MODULES.items() for name in names.split()}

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
    "Side",
    "Softmax",
    "Study",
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
    "sweep",
    "sweep_to_file",
    "to_mlir",
    "tune",
    "tuning_spec",
    "verify",
    "verify_all",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
