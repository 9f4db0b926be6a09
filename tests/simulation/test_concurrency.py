"""The same bits, wherever and however the chunks are computed."""

import importlib
import logging
import multiprocessing
import operator
import os
import signal
import sys
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import cloudpickle
import numpy as np
import pytest
from distributed import Client
from scipy import stats

from iwstats import Problem, estimators, simulate, testing
from iwstats._engine.calling import Estimator
from iwstats.definitions.sample import Sample

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
PLANE = Problem(stats.multivariate_normal([0, 0], 0.9), stats.multivariate_normal([0.2, 0]))
# Its workers know nothing of the tests, as spawned ones would, but import iwstats only once.
SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["iwstats.simulation", "iwstats.testing.moment_checks"])
# Without a dashboard, Dask's scheduler still serves HTTP: keep that on a free loopback port.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
RUNS = {
    "plain": (PAPER, 8, 300_001, {}),
    "long": (PAPER, 70_001, 9, {"estimator": estimators.truncated}),
    "rejection": (PAPER, 4, 70_000, {"sampler": "rejection"}),
    "boosted": (PAPER, 3, 100_000, {"sampler": "tail_boosted"}),
    "boosted plane": (PLANE, 3, 100_000, {"sampler": "tail_boosted"}),
    "student": (Problem.paper(source=stats.t(5)), 5, 60_000, {}),
    "scalar": (PAPER, 4, 3000, {"estimator": lambda loss, weights: loss @ weights}),
    "extras": (PLANE, 4, 20_000, {"estimator": lambda _, w, x_target, axis: x_target.sum((1, 2))}),
}


def bits(name, **where):
    *arguments, options = RUNS[name]
    run = simulate(*arguments, keep=True, **options, **where)
    return run.sample, run.standard_errors, run.estimates.tobytes()


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, SERVER) as pool:
        yield pool


@pytest.fixture(scope="module")
def dask():
    with Client(n_workers=1, threads_per_worker=2, **LOOPBACK) as client:
        yield client.get_executor()


@pytest.mark.parametrize("name", RUNS)
def test_the_number_of_workers_changes_nothing(name):
    assert bits(name, workers=1) == bits(name, workers=2) == bits(name, workers=5)


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("executor", ["processes", "dask"])
def test_an_executor_changes_nothing(name, executor, request):
    assert bits(name, executor=request.getfixturevalue(executor)) == bits(name)


@pytest.mark.parametrize("executor", ["processes", "dask"])
@pytest.mark.parametrize("estimator", [estimators.weighted, lambda loss, weights: 1 / 0])
def test_an_executor_changes_no_verdict(estimator, executor, request):
    there = testing.check_unbiased(estimator, PAPER, 4, executor=request.getfixturevalue(executor))
    assert repr(there) == repr(testing.check_unbiased(estimator, PAPER, 4))


RIGHT = "import helpers\ndef f(loss, weights, axis=-1):\n    return helpers.mean(loss * weights)\n"
HELPERS = """
import functools

@functools.cache
def divisor(n):
    return {}

def mean(terms):
    return terms.sum(-1) / divisor(terms.shape[-1])
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes a module that the workers cannot import, and loads it afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def write(name, text):
        (tmp_path / f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        names.add(name)
        return importlib.reload(importlib.import_module(name))

    yield write
    for name in names:
        del sys.modules[name]


@pytest.mark.parametrize("executor", ["processes", "dask"])
def test_workers_run_the_code_as_it_stands_here(executor, request):
    executor, edit = map(request.getfixturevalue, (executor, "edit"))
    means = []
    for divisor in ("n", "n - 1"):
        edit("helpers", HELPERS.format(divisor))
        arguments = PAPER, 4, 1000, edit("users_module", RIGHT).f
        means.append(simulate(*arguments, executor=executor).mean)
        assert means[-1] == simulate(*arguments).mean
    assert means[1] == pytest.approx(means[0] * 4 / 3)
    assert testing.check_unbiased(arguments[-1], PAPER, 4, executor=executor).outcome == "fail"


def test_a_jitted_estimator_takes_its_helpers_module_along(processes, edit):
    edit("helpers", "import numba\nfactor = numba.njit(lambda: 0.25)\n")
    text = "import helpers, numba\nf = numba.njit(lambda loss, weights: helpers.factor())\n"
    assert simulate(PAPER, 2, 10, edit("users_module", text).f, executor=processes).mean == 0.25


def test_a_module_that_cannot_be_sent_runs_locally(processes, edit):
    text = "import threading\nLOCK = threading.Lock()\ndef f(loss, weights):\n    with LOCK:\n"
    arguments = PAPER, 4, 100, edit("users_module", text + "        return loss @ weights\n").f
    with pytest.warns(match="done locally"):
        assert simulate(*arguments, executor=processes) == simulate(*arguments)


def test_equal_checks_from_two_threads_share_a_cluster_quietly(caplog):
    # Threaded workers, so that what they log is seen here.
    options = {**LOOPBACK, "protocol": "tcp", "processes": False}
    with Client(n_workers=1, threads_per_worker=2, set_as_default=False, **options) as client:
        logging.getLogger("distributed").addHandler(caplog.handler)
        check = partial(testing.check_unbiased, estimators.weighted, PAPER, 4)
        with ThreadPoolExecutor(2) as pool:
            verdicts = list(pool.map(lambda _: check(executor=client.get_executor()), range(6)))
        logging.getLogger("distributed").removeHandler(caplog.handler)
    assert set(map(repr, verdicts)) == {repr(check())}
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []


def with_a_scratch_buffer():
    scratch = np.empty(32_768)  # the largest batch that the guide allows

    def estimator(loss, weights, axis=-1):
        terms = np.multiply(loss, weights, out=scratch[: loss.size].reshape(loss.shape))
        time.sleep(1e-4)  # lets another thread in
        return terms.mean(axis)

    return estimator


@pytest.mark.parametrize("where", ["threads", "thread pool", "dask"])
def test_a_scratch_buffer_gives_the_result_of_one_worker(where, dask):
    arguments = PAPER, 8, 200_000, with_a_scratch_buffer()
    with ThreadPoolExecutor(3) as pool:
        executor = {"threads": None, "thread pool": pool, "dask": dask}[where]
        assert simulate(*arguments, executor=executor) == simulate(*arguments, workers=1)


def test_a_parallel_estimator_survives_numbas_workqueue():
    def run():
        import numba

        # This layer aborts the process when two threads enter it.
        numba.config.THREADING_LAYER = "workqueue"
        estimator = numba.njit(lambda loss, weights: (loss * weights).sum(), parallel=True)
        found = simulate(PAPER, 512, 3000, estimator)
        return numba.threading_layer(), found.mean

    with ProcessPoolExecutor(1, SERVER) as pool:
        layer, mean = pool.submit(operator.call, CloudPickled(run)).result()
    assert (layer, mean) == ("workqueue", pytest.approx(512 * simulate(PAPER, 512, 3000).mean))


class CloudPickled:
    def __init__(self, value):
        self.value = value

    def __reduce__(self):
        return cloudpickle.loads, (cloudpickle.dumps(self.value),)


def test_an_estimator_may_start_a_run_of_its_own():
    inner = partial(simulate, PAPER, 8, 200_000, partial(estimators.weighted))
    nested = Estimator(lambda loss, weights: inner().mean)
    assert nested(Sample(np.ones((1, 2)), np.ones((1, 2)))) == inner().mean


def killing_estimator(marker):
    """The first worker to meet a rare data set dies on it."""
    home = os.getpid()

    def estimator(loss, weights):
        if os.getpid() != home and weights[0] > 3 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return loss @ weights

    return estimator


def test_a_killed_dask_worker_changes_nothing(dask, tmp_path):
    arguments = PAPER, 2, 5000, killing_estimator(tmp_path / "killed")
    assert simulate(*arguments, executor=dask) == simulate(*arguments)
    assert (tmp_path / "killed").exists()


def test_a_killed_pool_worker_changes_nothing(tmp_path):
    arguments = PAPER, 2, 5000, killing_estimator(tmp_path / "killed")
    with ProcessPoolExecutor(2, SERVER) as pool, pytest.warns(match="finishing locally"):
        assert simulate(*arguments, executor=pool) == simulate(*arguments)


class Lazy(Executor):
    """Runs a task only when its result is wanted, and counts those that wait."""

    submitted = pending = most = 0

    def submit(self, function, *arguments):
        def result():
            self.pending -= 1
            return function(*arguments)

        self.submitted, self.pending = self.submitted + 1, self.pending + 1
        self.most = max(self.most, self.pending)
        future = Future()
        future.result = result
        return future


def test_pending_tasks_are_bounded():
    executor = Lazy()
    simulate(PAPER, 64, 2_000_000, executor=executor)
    assert executor.most <= 32 < executor.submitted / 2


def test_an_estimator_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be pickled"):
        simulate(PAPER, 2, 10, lambda loss, weights: lock.locked(), executor=Lazy())


def test_it_is_safe_from_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(bits, ["plain"] * 4)) == {bits("plain")}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_is_safe_after_a_fork():
    before = simulate(PAPER, 8, 300_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(simulate, (PAPER, 8, 300_000)).get(120) == before


@pytest.mark.parametrize(("n", "workers"), [(8, 1), (8, 2), (10**8, 2)])
def test_ctrl_c_ends_a_long_run_and_its_threads(n, workers, request):
    # A process that a shell starts in the background ignores the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    simulate(PAPER, 8, 300_000)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        simulate(PAPER, n, 10**11 // n, workers=workers)
    for thread in threading.enumerate():
        if thread.name.startswith("iwstats"):
            thread.join(60)
            assert not thread.is_alive()
    assert np.isfinite(simulate(PAPER, 8, 10).mean)
