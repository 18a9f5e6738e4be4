import os
import shutil
import threading
from functools import partial

import pytest
from page_driver import settle

import iree_explorer as ix
from iree_explorer.compare.verification import Verification
from iree_explorer.runtime import find_device
from iree_explorer.studies.bundle import Bundle
from iree_explorer.toolchain.compilation import Compilation
from iree_explorer.widgets import questions


@pytest.fixture(scope="session")
def firefox():
    paths = {name: shutil.which(name) for name in ("firefox", "geckodriver")}
    if all(paths.values()):
        return paths
    if os.environ.get("CI"):
        pytest.fail("CI must run the Firefox test, and firefox or geckodriver is not on PATH")
    pytest.skip("firefox or geckodriver is not on PATH, so the Firefox test did not run")


@pytest.fixture
def gate(monkeypatch):
    """A toolchain that answers only while the gate is set, and stamps what it was asked."""
    gate = threading.Event()

    def held(answer):
        def wait(*arguments, cancel, **options):
            while not (gate.wait(0.005) or cancel.is_set()):
                continue
            return answer(*arguments, **options)

        return wait

    def run(op, setup, device):
        [timing] = ix.parse_timings(f"problem,time_us\n{op},7", setup.target.name)
        return timing.changed(flags=setup.flags)

    def verify(op, setup, full=True):
        asked, stamp = (op, setup.target.name, setup.flags), f"asked of {op} on {setup}."
        stamped = Compilation(*asked, False, ix.IREE_VERSION, "crash", (), b"", stamp, 0.1, False)
        return Verification(ix.predict(op, setup, tile=setup.tile), stamped)

    def verify_each(ops, setup, full, limits):
        return (held(verify)(op, setup, cancel=limits.cancel) for op in ops)

    def bundle(plan, **options):
        return Bundle(repr(plan.entries).encode(), plan.size, ())

    for name, answer in (("run", run), ("verify", verify), ("bundle", bundle)):
        monkeypatch.setattr(ix, name, held(answer))
    monkeypatch.setattr(ix, "tune", held(partial(ix.tune, top=0)))
    monkeypatch.setattr(questions, "find_device", lambda _: find_device("cpu"))
    monkeypatch.setattr(questions, "verify_each", verify_each)
    yield gate
    gate.set()
    settle()
