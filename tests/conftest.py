import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IREE_EXPLORER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def chromium():
    if path := shutil.which("chromium") or shutil.which("chromium-browser"):
        return path
    if os.environ.get("CI"):
        pytest.fail("CI must run the browser tests, and chromium is not on PATH")
    pytest.skip("chromium is not on PATH, so the browser tests did not run")
