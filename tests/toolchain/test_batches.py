"""Compile and verify sweeps: batches, executors, interruptions and the cache."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import psutil
import pytest
from distributed import LocalCluster
from running import cli

import iree_explorer as ix
from iree_explorer.targets.known import find_target
from iree_explorer.toolchain import cache, compiler
from iree_explorer.toolchain.batches import compile_each
from iree_explorer.toolchain.process import Limits

CRASHES = "matmul m=8 n=8192 k=28672 layout=nt"
STALLS = "softmax shape=32x50257"


def batched(lines, goal, target="mi355x"):
    jobs = [(ix.parse(line), False) for line in lines]
    return list(compile_each(jobs, 1000, find_target(target), (), goal, Limits()))


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def compilers(pid):
    return [x for x in psutil.Process(pid).children(True) if _is_compiling(x)]


def _is_compiling(process):
    try:
        return process.name() == "iree-compile" and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_batch_gives_each_problem_its_lone_result():
    lines = [
        "matmul m=256 n=256 k=512",
        "layernorm shape=64x512",
        "layernorm shape=8x8x512",  # shares both its kernels with the one above
        "transpose shape=1x8 perm=1,0",
        "conv2d n=1 h=8 w=8 c=16 f=16 kh=3 kw=3 pad=1",
    ]
    for line, found in zip(lines, batched(lines, "assembly"), strict=True):
        alone = ix.compile(line, "mi355x").kernels
        assert [x._replace(assembly="") for x in found.kernels] == [
            x._replace(assembly="") for x in alone
        ]


def test_promises_about_dynamic_sizes_stay_apart():
    lines = [f"matmul m=512 n=512 k=512 dynamic=m/{multiple}" for multiple in (16, 256)]
    found = [x.kernels[0].lowering_configs for x in batched(lines, "configs")]
    assert found == [tuple(ix.predict(x, "mi355x").main.lowering_configs) for x in lines]
    assert found[0] != found[1]


def test_an_unforeseen_failure_is_isolated_and_all_is_cached(monkeypatch):
    lines = [f"matmul m={m} n=64 k=64" for m in range(16, 23)]
    lines.insert(5, CRASHES)
    assert [x.status for x in batched(lines, "configs")] == ["ok"] * 5 + ["crash", "ok", "ok"]
    monkeypatch.delattr(compiler, "run_compiler")
    assert all(x.cached for x in batched(lines, "configs"))


def test_a_compiled_table_keeps_tags_and_shows_failures(tmp_path):
    (path := tmp_path / "in.txt").write_text(f"matmul m=64 n=64 k=64 tag==1+1\n{CRASHES}\n")
    result = cli("compile", path, "--target", "mi355x", "--jobs", 1, "-o", tmp_path / "out.csv")
    assert (result.exit_code, "SIGFPE" in result.stdout) == (1, True)
    assert ",'=1+1,1,ok," in (tmp_path / "out.csv").read_text()
    assert ix.read_workload(tmp_path / "out.csv").entries == ix.read_workload(path).entries


def test_any_executor_will_do():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        survey = ix.verify_all("matmul m=1..6 n=64 k=64", "mi300x", executor=pool)
    assert (survey.ok, survey.count) == (True, 6)


def test_a_dask_cluster_survives_the_loss_of_a_worker(tmp_path):
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path),
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        victim = cluster.workers[0].pid

        def kill():
            running = until(lambda: compilers(victim))
            os.kill(victim, signal.SIGKILL)
            return running

        with ThreadPoolExecutor(1) as killer:
            orphans = killer.submit(kill)
            result = cli(
                "verify", "matmul m=1..60 n=64 k=64", "--scheduler", cluster.scheduler_address
            )
    assert (result.exit_code, "60 of 60 problems match" in result.stdout) == (0, True)
    assert not any(map(_is_compiling, orphans.result()))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_leaves_no_compiler_and_resumes(ending, own_cache, tmp_path):
    done = [f"matmul m={m} n=64 k=64" for m in (16, 32)]
    (path := tmp_path / "in.txt").write_text("\n".join([*done, STALLS]))
    code = (
        "import signal; signal.signal(2, signal.default_int_handler); import iree_explorer.__main__"
    )
    command = [sys.executable, "-c", code, "compile", str(path), "--jobs", "1"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as child:
        try:
            until(lambda: len(list(own_cache.glob("[0-9a-f]*"))) == 2)
            running = until(lambda: compilers(child.pid))
            child.send_signal(ending)
            assert b"Traceback" not in child.communicate(timeout=20)[1]
        finally:
            child.kill()
    until(lambda: not any(map(_is_compiling, running)), 5)
    assert all(x.cached for x in batched(done, "resources", "mi300x"))


def test_the_cache_keeps_to_its_cap_and_to_its_own_files(own_cache, monkeypatch):
    monkeypatch.setenv("IREE_EXPLORER_CACHE_MIB", "1")
    own_cache.mkdir()
    (own_cache / "notes.txt").write_text("mine")
    keys = [cache.key_of(number) for number in range(100)]
    for key in keys:
        cache.store(key, bytes(50_000))
        assert cache.load(keys[0]), "the one in use stays"
        assert sum(file.stat().st_size for file in own_cache.iterdir()) <= 2**20
        time.sleep(0.002)
    assert (cache.load(keys[1]), (own_cache / "notes.txt").read_text()) == (None, "mine")


def test_writers_that_share_a_cache_never_show_half_an_entry():
    key = cache.key_of("shared")

    def use(byte):
        cache.store(key, bytes([byte]) * 200_000)
        return set(cache.load(key))

    with ThreadPoolExecutor(4) as pool:
        assert all(len(found) == 1 for found in pool.map(use, range(60)))


def test_a_full_disk_is_said_and_nothing_wrong_is_cached(own_cache, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: psutil.disk_usage("/")._replace(free=0))
    result = cli("compile", "matmul m=8 n=8 k=8")
    assert (result.exit_code, "disk is full" in result.stderr) == (2, True)
    assert not own_cache.exists()
