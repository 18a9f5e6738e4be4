"""One side of a diff, and what it answers for a problem."""

import os
from collections.abc import Iterable, Sequence
from threading import Event
from typing import NamedTuple

from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.entries import Entry
from iree_explorer.ir.attribute_reader import KernelAttributes, read_attributes
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.rows import Row, row_of


class Side(NamedTuple):
    """What sets a side apart. `compiler` is the path of an iree-compile, or "installed"."""

    patches: Iterable[Patch] = ()
    flags: Iterable[str] = ()
    target: str | None = None
    compiler: str | os.PathLike[str] | None = None


class Answer(NamedTuple):
    row: Row
    prediction: Prediction  # of a compiler's side: its configs on the port's nests, if they fit
    read: Sequence[KernelAttributes] | None = None  # from a compiler

    @property
    def meanings(self) -> Sequence[KernelAttributes]:
        if self.read is not None:
            return self.read
        kernels = self.prediction.dispatches
        return [read_attributes(x.translation_info, x.lowering_configs) for x in kernels]

    def kernels_in(self, pipeline: str) -> int:
        if self.read is not None:
            return sum(x.translation.get("pipeline") == pipeline for x in self.read)
        return sum(kernel.pipeline == pipeline for kernel in self.prediction.dispatches)

    @property
    def overflows(self) -> bool:
        limit = self.prediction.target.arch.lds_bytes
        estimated = any(kernel.lds_bytes > limit for kernel in self.prediction.dispatches)
        return estimated or "bytes of shared memory" in (self.row.failure or "")


class Port:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def __call__(self, entry: Entry, cancel: Event | None) -> Answer:
        prediction = self.predictor(entry.op, record=True)
        return Answer(row_of(prediction, entry.tag, entry.repeats), prediction)
