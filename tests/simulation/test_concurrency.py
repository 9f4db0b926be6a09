"""The same bits, wherever and however the chunks are computed."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from distributed import Client
from scipy import stats

from iwstats import Problem, estimators, simulate, testing

pytestmark = pytest.mark.needs_jit

PAPER = Problem.paper()
PLANE = Problem(stats.multivariate_normal([0, 0], 0.9), stats.multivariate_normal([0.2, 0]))
SPAWN = multiprocessing.get_context("spawn")
RUNS = {
    "plain": (PAPER, 8, 300_001, {}),
    "long": (PAPER, 70_001, 9, {"estimator": estimators.truncated}),
    "rejection": (PAPER, 4, 70_000, {"sampler": "rejection"}),
    "boosted": (PAPER, 3, 100_000, {"sampler": "tail_boosted"}),
    "boosted plane": (PLANE, 3, 100_000, {"sampler": "tail_boosted"}),
    "student": (Problem.paper(source=stats.t(5)), 5, 60_000, {}),
    "scalar": (PAPER, 4, 3000, {"estimator": lambda loss, weights: loss @ weights}),
}


def bits(name, **where):
    *arguments, options = RUNS[name]
    run = simulate(*arguments, keep=True, **options, **where)
    return run.sample, run.standard_errors, run.estimates.tobytes()


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, SPAWN) as pool:
        yield pool


@pytest.fixture(scope="module")
def dask():
    # Without a dashboard, the scheduler still serves HTTP: keep that on a free loopback port.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with Client(n_workers=2, **options) as client:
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


@pytest.mark.parametrize("executor", ["processes", "dask"])
def test_an_executor_changes_nothing_in_the_battery(executor, request):
    arguments = estimators.truncated, PAPER.replace(loss="hinge"), [2]
    there = testing.check_battery(*arguments, executor=request.getfixturevalue(executor))
    here = testing.check_battery(*arguments)
    assert [repr(verdict) for _, verdict in there.results] == [repr(v) for _, v in here.results]


def killing_estimator(marker):
    """The first worker to meet a rare data set dies on it."""
    home = os.getpid()

    def estimator(loss, weights):
        if os.getpid() != home and weights[0] > 20 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return loss @ weights

    return estimator


def test_a_killed_dask_worker_changes_nothing(dask, tmp_path):
    arguments = PAPER, 2, 100_000, killing_estimator(tmp_path / "killed")
    assert simulate(*arguments, executor=dask) == simulate(*arguments)
    assert (tmp_path / "killed").exists()


def test_a_killed_dask_worker_changes_no_verdict(dask, tmp_path):
    check = partial(testing.check_equivalent, problem=PAPER, n=2, share=1e-3)
    estimator = killing_estimator(tmp_path / "killed")
    assert check(estimator, estimator, executor=dask) == check(estimator, estimator)
    assert (tmp_path / "killed").exists()


def test_a_killed_pool_worker_changes_nothing(tmp_path):
    arguments = PAPER, 2, 100_000, killing_estimator(tmp_path / "killed")
    with ProcessPoolExecutor(2, SPAWN) as pool, pytest.warns(match="finishing locally"):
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
    assert executor.most == 32 < executor.submitted / 2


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
