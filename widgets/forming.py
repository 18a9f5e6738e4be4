"""Settings that need work before the page can take them: MLIR to import, or a workload to rank."""

from copy import replace
from dataclasses import dataclass
from threading import Event

import iree_explorer as ix
from iree_explorer.ir import Problem
from iree_explorer.predict import imported
from iree_explorer.widgets.jobs import Job, Question
from iree_explorer.widgets.predictions import Predictions, is_quick
from iree_explorer.widgets.settings import Settings
lazy from iree_explorer.toolchain import Limits
lazy from iree_explorer.toolchain.importing import IMPORT_TIMEOUT_S


@dataclass(frozen=True, eq=False)
class Form(Question[Settings]):
    """With `pick`, the workload's costliest problem becomes the page's."""

    doing = "Forming the kernels"

    old: Settings
    new: Settings
    pick: bool
    known: Predictions

    @property
    def _imports(self) -> bool:
        old, new = self.old, self.new
        moved = len({(x.setup.target, x.setup.forming_flags) for x in (old, new)}) > 1
        programs = [new.problem, *(new.workload.programs if new.workload else ())]
        return any(isinstance(x, ix.Program) and (moved or not x.imported) for x in programs)

    @property
    def is_slow(self) -> bool:
        return self._imports or (self.pick and not is_quick(self.new.plan("workload")))

    def answer(self, job: Job[Settings]) -> Settings:
        return self.formed(job.cancel)

    def formed(self, cancel: Event | None = None) -> Settings:
        new, pick = self.new, self.pick
        if self._imports:
            limits = Limits(IMPORT_TIMEOUT_S, None, cancel)

            def whole(op: Problem) -> Problem:
                return imported(op, new.setup, limits) if isinstance(op, ix.Program) else op

            if listed := new.workload:
                entries = [entry._replace(op=whole(entry.op)) for entry in listed]
                new = replace(new, workload=replace(listed, entries=entries))
            is_kernel = listed and isinstance(new.problem, ix.Program) and new.problem.only
            if not (pick or is_kernel):
                return replace(new, problem=whole(new.problem))
        elif not pick:
            return new
        plan = new.plan("workload")
        table = self.known.of(plan)[plan.setups.index(new.setup)].table
        if not len(table):
            raise ix.InputError(f"IREE forms no kernel of {plan.name}.")
        # Under other flags a model may have other kernels, and the one that was open be gone.
        if not pick and (
            same := next((x.op for x in table if str(x.op) == str(new.problem)), None)
        ):
            return replace(new, problem=same)
        costliest = max(table, key=lambda row: (row.kernels != 0, row.total_us))
        return replace(new.changed(problem=costliest.op), title=new.title)
