"""A measured sweep, which runs in the background."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from threading import Event, Thread
from typing import Self, Unpack

from iree_explorer.compare.building import compiler_flags
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sources import Problems
from iree_explorer.predict.setup import GivenTarget, Settings
from iree_explorer.runtime.devices import Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import find_device, run_op
from iree_explorer.runtime.timings import Key, Log, Timings
from iree_explorer.studies.cases import Case, cases_of
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.study import Study
from iree_explorer.support.files import ending_of
from iree_explorer.support.result import Result
from iree_explorer.toolchain.process import TIMEOUT_S, Limits

type Listener = Callable[[Measurement], object]


class MeasuredSweep(Result):
    """One timing at a time. `done` of `total` have a result, and `timings` holds those."""

    def __init__(
        self,
        cases: list[Case],
        device: Device,
        log: Log,
        timeout_s: float,
        listener: Listener | None,
    ) -> None:
        self.device, self._log, self._listener = device, log, listener
        self._cases: dict[Key, Case] = {
            (x.op, x.setup.target.name, compiler_flags(x.setup), device): x for x in cases
        }
        self._cancel = Event()
        self._limits = Limits(timeout_s, None, self._cancel)
        self._finished: Future[None] = Future()
        self._finished.set_result(None)

    @property
    def total(self) -> int:
        return len(self._cases)

    @property
    def done(self) -> int:
        return len(self.timings)

    @property
    def running(self) -> bool:
        return not self._finished.done()

    @property
    def timings(self) -> Timings:
        return self._log.timings(self._cases)

    def resume(self) -> Self:
        """Go on with the problems that have no result, or that a limit stopped."""
        if not self.running:
            self._cancel.clear()
            self._finished = Future()
            Thread(target=self._work, args=(self._finished,), daemon=True).start()
        return self

    def cancel(self) -> None:
        """Stop the compile or the run in hand. What is done is kept."""
        self._cancel.set()
        self._finished.exception()

    def wait(self) -> Timings:
        """An interrupt while waiting cancels the sweep."""
        try:
            self._finished.result()
        finally:
            self.cancel()
        return self.timings

    def _work(self, finished: Future[None]) -> None:
        try:
            for key, (op, setup) in self._cases.items():
                if self._log.is_settled(key):
                    continue
                measurement = run_op(
                    op, setup.target, compiler_flags(setup), self._limits, self.device
                )
                if measurement.status == "cancelled":
                    break
                self._log.add(measurement)
                if self._listener:
                    self._listener(measurement)
                if self._cancel.is_set():
                    break
        except Exception as error:  # such as a full disk: `wait` raises it
            finished.set_exception(error)
        else:
            finished.set_result(None)

    @property
    def error(self) -> BaseException | None:
        """What stopped it, such as a full disk."""
        return None if self.running else self._finished.exception()


def measure(
    problems: Study | Plan | Problems,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    device: str | None = None,
    file: str | os.PathLike[str] | None = None,
    timeout_s: float = TIMEOUT_S,
    on_result: Listener | None = None,
    **settings: Unpack[Settings],
) -> MeasuredSweep:
    """Start checking and timing problems, or a study, on the best device present.

    Each result is added to `file`, and those that it already holds aren't measured again.
    `device` asks for "hip", "cuda", "cpu" or "vulkan". `on_result` is called from another thread.
    """
    cases, found = cases_of(problems, target, flags, settings), find_device(device)
    if file:
        ending_of(Path(file), ["jsonl"])
    log = Log(Path(file).expanduser() if file else None)
    return MeasuredSweep(cases, found, log, timeout_s, on_result).resume()
