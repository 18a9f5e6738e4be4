"""A measured sweep, which runs in the background."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Self, Unpack

from iree_explorer.compare.running import run_or_refuse, to_be_measured
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.ir.errors import InputError
from iree_explorer.predict.setup import GivenTarget, Settings
from iree_explorer.runtime.devices import Device, as_input_errors, find_device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.portable.log import Log, still_holds
from iree_explorer.runtime.runner import expected_seconds
from iree_explorer.runtime.timings import Timings, from_record, key_of, record_of
from iree_explorer.studies.cases import Case, Timed, cases_of
from iree_explorer.support.files import ending_of
from iree_explorer.support.result import Result
from iree_explorer.toolchain.process import TIMEOUT_S, limits_for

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
        self._cases: dict[str, Case] = {}
        self._results: dict[str, Measurement] = {}
        for case in cases:  # those that give the same kernels, as a diff's sides may, count once
            asked = to_be_measured(*case, device)
            self._cases.setdefault(key := key_of(asked), case)
            if record := log.answer_to(record_of(asked)):
                with suppress(InputError):  # a damaged record is measured again
                    self._results[key] = from_record(record)
        self._cancel = Event()
        self._limits = limits_for(timeout_s, None, self._cancel)
        self._finished: Future[None] = Future()
        self._finished.set_result(None)

    @property
    def total(self) -> int:
        return len(self._cases)

    @property
    def done(self) -> int:
        return len(self._results)

    @property
    def running(self) -> bool:
        return not self._finished.done()

    @property
    def timings(self) -> Timings:
        return Timings([self._results[key] for key in self._cases if key in self._results])

    @property
    def seconds_left(self) -> float:
        """About how long the problems that have no result will take."""
        left = [case.op for key, case in self._cases.items() if key not in self._results]
        return expected_seconds(left, self.device, self._limits.timeout_s)

    def resume(self) -> Self:
        """Go on with the problems that have no result, or that failed."""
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
                asked, earlier = to_be_measured(op, setup, self.device), self._results.get(key)
                if earlier and still_holds(record_of(earlier), record_of(asked)):
                    continue
                measurement = run_or_refuse(asked, setup, self._limits)
                if measurement.status == "cancelled" or (
                    self._cancel.is_set() and not measurement.ok
                ):
                    break
                self._log.add(record_of(measurement))
                self._results[key] = measurement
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
    problems: Timed,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    device: str | None = None,
    file: str | os.PathLike[str] | None = None,
    timeout_s: float = TIMEOUT_S,
    on_result: Listener | None = None,
    **settings: Unpack[Settings],
) -> MeasuredSweep:
    """Start checking and timing problems, a study or a diff on the best device present.

    Each result is added to `file`, and the times that it already holds aren't measured again.
    `device` is as for `run`. `on_result` is called from another thread.
    """
    cases, found = cases_of(problems, target, flags, settings), find_device(device)
    if file:
        ending_of(Path(file), ["jsonl"])
    with as_input_errors():
        log = Log(Path(file).expanduser() if file else None)
    return MeasuredSweep(cases, found, log, timeout_s, on_result).resume()
