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
from iree_explorer.sweeps.prediction import Kernel, Prediction
from iree_explorer.sweeps.predictor import predict
from iree_explorer.sweeps.table import Table, sweep
from iree_explorer.targets.known import IREE_VERSION, TARGETS
from iree_explorer.workloads.entries import Entry, Workload
from iree_explorer.workloads.lines import parse
from iree_explorer.workloads.sources import read_workload

if TYPE_CHECKING:
    from iree_explorer.actions import compile, from_mlir, run, to_mlir, verify
    from iree_explorer.plots.sweep_figure import plot
    from iree_explorer.report.export import save
    from iree_explorer.report.streaming import sweep_to_file
    from iree_explorer.survey import compile_all, verify_all
    from iree_explorer.workloads.shape_list import parse_workload

_LAZY = dict.fromkeys(("compile", "from_mlir", "run", "to_mlir", "verify"), "actions") | {
    "diff": "whatif.diff",
    "tune": "whatif.tune",
    "Side": "whatif.sides",
    "check_tile": "whatif.editor",
    "tuning_spec": "whatif.spec",
    "Study": "sweeps.study",
    "plot": "plots.sweep_figure",
    "save": "report.export",
    "measure": "measuring.session",
    "bundle": "measuring.bundle",
    "read_timings": "measuring.reading",
    "parse_timings": "measuring.reading",
    "Timings": "measuring.timings",
    "calibrate": "measuring.calibration",
    "Profile": "model.profile",
    "refine": "refinement",
    "compile_all": "survey",
    "verify_all": "survey",
    "sweep_to_file": "report.streaming",
    "parse_workload": "workloads.shape_list",
}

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
    "Program",
    "Reduce",
    "Rmsnorm",
    "ScaledMatmul",
    "Scan",
    "Softmax",
    "Table",
    "Tile",
    "Transpose",
    "Workload",
    "compile",
    "compile_all",
    "from_mlir",
    "parse",
    "parse_workload",
    "plot",
    "predict",
    "read_workload",
    "run",
    "save",
    "sweep",
    "sweep_to_file",
    "to_mlir",
    "verify",
    "verify_all",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_LAZY})
