"""Compile and verify sweeps: batches, executors, interruptions and the cache."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from threading import Timer
from types import SimpleNamespace

import dask
import psutil
import pytest
from distributed import LocalCluster, Status
from running import cli

import iree_explorer as ix
from iree_explorer.cli.spreading import executor_options
from iree_explorer.targets.known import find_target
from iree_explorer.toolchain import cache, pool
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


def test_an_unforeseen_failure_is_isolated_and_the_rest_is_cached():
    lines = [f"matmul m={m} n=64 k=64" for m in range(16, 23)]
    lines.insert(5, CRASHES)
    assert [x.status for x in batched(lines, "configs")] == ["ok"] * 5 + ["crash", "ok", "ok"]
    assert [x.cached for x in batched(lines, "configs")] == [True] * 5 + [False, True, True]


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


def local_cluster(workers, folder):
    places = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(folder),
    }
    return LocalCluster(n_workers=workers, threads_per_worker=1, **places)


def test_the_loss_of_the_only_worker_is_said_and_finished_work_is_kept(
    tmp_path, own_cache, monkeypatch
):
    monkeypatch.setattr(pool, "_PATIENCE_S", 1)
    (path := tmp_path / "in.txt").write_text(f"matmul m=16 n=64 k=64\n{STALLS}")
    monkeypatch.setenv("IREE_EXPLORER_CACHE", str(tmp_path / "worker's cache"))
    with local_cluster(1, tmp_path) as cluster, ThreadPoolExecutor(1) as killer:
        monkeypatch.setenv("IREE_EXPLORER_CACHE", str(own_cache))
        nanny = cluster.workers[0]

        def kill():
            until(lambda: list(own_cache.glob("[0-9a-f]*")) and compilers(nanny.pid))
            nanny.status = Status.closing_gracefully  # so that it starts no other
            os.kill(nanny.pid, signal.SIGKILL)

        killed = killer.submit(kill)
        result = cli("compile", path, "--scheduler", cluster.scheduler_address)
        killed.result()
    assert (result.exit_code, "has had no worker" in result.stderr) == (2, True)
    assert batched(["matmul m=16 n=64 k=64"], "resources", "mi300x")[0].cached


def test_the_loss_of_the_scheduler_is_said(tmp_path):
    with local_cluster(1, tmp_path) as cluster, ThreadPoolExecutor(1) as killer:
        worker = cluster.workers[0].pid
        killer.submit(
            lambda: until(lambda: compilers(worker)) and cluster.sync(cluster.scheduler.close)
        )
        result = cli(
            "compile", "softmax shape=32x50257,31x50257", "--scheduler", cluster.scheduler_address
        )
        with dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
            cluster.close()  # which calls on the scheduler once more
    assert (result.exit_code, "was lost" in result.stderr) == (2, True)


def test_results_that_were_ready_out_of_turn_are_kept_when_a_worker_is_lost():
    lost, ready, kept = Future(), Future(), []
    ready.set_result("second")
    Timer(0.1, lost.set_exception, [BrokenExecutor()]).start()
    executor = SimpleNamespace(submit=lambda function, future, stop: future)
    with pytest.raises(ix.InputError, match="was lost"):
        list(pool.in_parallel(None, [lost, ready], None, executor, kept.append))
    assert kept == ["second"]


def test_a_dask_cluster_survives_the_loss_of_a_worker(tmp_path):
    with local_cluster(2, tmp_path) as cluster:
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


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_sweep_leaves_no_compiler_or_file_and_resumes(ending, own_cache, tmp_path):
    done = [f"matmul m={m} n=64 k=64" for m in (16, 32)]
    (path := tmp_path / "in.txt").write_text("\n".join([*done, STALLS]))
    code = (
        "import signal; signal.signal(2, signal.default_int_handler); import iree_explorer.__main__"
    )
    command = [sys.executable, "-c", code, "compile", str(path), "--jobs", "1"]
    (temporary := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as child:
        try:
            until(lambda: len(list(own_cache.glob("[0-9a-f]*"))) == 2)
            running = until(lambda: compilers(child.pid))
            child.send_signal(ending)
            assert b"Traceback" not in child.communicate(timeout=20)[1]
        finally:
            child.kill()
    until(lambda: not any(map(_is_compiling, running)), 5)
    until(lambda: not any(temporary.iterdir()), 5)
    assert all(x.cached for x in batched(done, "resources", "mi300x"))


def test_an_interrupt_between_two_results_stops_the_work_in_hand():
    stopped = []

    @executor_options
    def command(executor):
        def work(seconds, stop):
            stopped.append(stop.wait(seconds))

        results = pool.in_parallel(work, [0.1, 30], None, executor)
        for _ in results:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        command(jobs=2, scheduler=None)
    assert stopped == [False, True]


def test_a_terminated_export_leaves_no_part_of_its_file(tmp_path):
    (folder := tmp_path / "out").mkdir()
    command = [sys.executable, "-m", "iree_explorer", "sweep", "matmul m=1..100000 n=1024 k=1024"]
    with subprocess.Popen([*command, "-o", folder / "big.csv"]) as child:
        try:
            until(lambda: any(folder.iterdir()))
            child.terminate()
            assert child.wait(20) == 128 + signal.SIGTERM
        finally:
            child.kill()
    assert not any(folder.iterdir())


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
