import subprocess
from pathlib import Path

import pytest

from iree_explorer.runtime.devices import find_device


@pytest.fixture(scope="session")
def hip_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("hip") / "libamdhip64.so"
    source = Path(__file__).with_name("hip_stub.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-o", library, source], check=True)
    return library


@pytest.fixture
def hip(hip_library, tmp_path, monkeypatch):
    """Gives this machine AMD GPUs, as hip_stub.c describes. Returns the stub's log."""

    def install(gpus, **settings):
        monkeypatch.setenv("IREE_HIP_DYLIB_PATH", str(hip_library.parent))
        for name, value in {"gpus": gpus, "log": tmp_path / "hip.log", **settings}.items():
            monkeypatch.setenv(f"STUB_{name.upper()}", str(value))
        find_device.cache_clear()
        return tmp_path / "hip.log"

    yield install
    find_device.cache_clear()
