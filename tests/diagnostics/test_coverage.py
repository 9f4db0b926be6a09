"""The promised rates, on fresh samples. measurements/calibration.py holds the full study.

Each assertion on a rate is an exact binomial test, which a rate that keeps its promise fails with
probability at most 1e-9. Each planted fault's rate is so far off that it is missed more rarely.
"""

import numpy as np
import pytest
from scipy import stats

from iwstats import diagnose, draw

import calibration_methods as methods
import calibration_shifts as shifts
import calibration_studies as studies
import calibration_tables as tables
from suite import DEEP, SEED

pytestmark = pytest.mark.monte_carlo

FALSE_ALARM = 1e-9
TABLES = {table.name: table for table in tables.TUNED}


@pytest.fixture
def run(request):
    seed = int(np.random.default_rng([SEED, *request.node.name.encode()]).integers(2**62))
    return lambda runs: studies.Run(runs * (10 if DEEP else 1), seed)


def keeps(promise, row, method, run):
    covered = round(row["methods"][method]["coverage"] * run.runs)
    return stats.binom.cdf(covered, run.runs, promise) > FALSE_ALARM


@pytest.mark.parametrize("loss", shifts.LOSSES)
@pytest.mark.parametrize(("mean", "std", "n"), [(0, 0.75, 16), (0, 1.25, 16), (0.3, 0.78, 64)])
def test_mild_shifts_are_covered(mean, std, n, loss, run):
    run = run(5000)
    row = studies.alone(shifts.gaussian(mean, std).replace(loss=loss), n, run)
    assert keeps(0.94, row, "iwstats", run)


@pytest.mark.parametrize(
    ("problem", "n", "promise"),
    [
        (shifts.gaussian(2, 0.7, slope=3), 32, 0.78),
        (shifts.gaussian(0, 0.5).replace(loss="hinge"), 256, 0.9),
        (shifts.gaussian(0, 0.3), 256, 0.9),
    ],
)
def test_severe_shifts_are_mostly_covered_where_t_fails(problem, n, promise, run):
    run = run(3000)
    row = studies.alone(problem, n, run)
    assert keeps(promise, row, "iwstats", run)
    assert not keeps(promise, row, "t", run)


def test_target_rows_mend_a_narrow_source(run):
    run, problem = run(150), shifts.gaussian(0, 0.3)
    [row] = studies.with_target_rows({"squared": problem}, shifts.with_no_shift(problem), 100, run)
    assert keeps(0.93, row, "iwstats", run)
    assert not keeps(0.93, row, "t", run)


@pytest.mark.parametrize("name", ["diamonds", "countymurders"])
def test_real_tables_are_covered_with_fitted_weights_where_t_fails(name, run):
    run, populations = run(400), tables.populations(TABLES[name])
    target = tables.with_no_shift(populations["squared"])
    squared, absolute = studies.with_target_rows(populations, target, 1000, run)
    assert keeps(0.93, squared, "iwstats", run)
    assert keeps(0.93, absolute, "iwstats", run)
    assert not keeps(0.93, squared, "t", run)


def test_groups_mend_clustered_rows(run):
    run = run(300)
    row = studies.clustered(*tables.clusters("city"), 20, run)
    assert keeps(0.93, row, "iwstats", run)
    assert not keeps(0.93, row, "no groups", run)


@pytest.mark.parametrize(("n", "runs"), [(64, 500), (1000, 1500)])
def test_the_truly_best_candidate_stays_plausible_where_t_loses_it(n, runs, run):
    run = run(runs)
    row = studies.selection(shifts.tie(shifts.gaussian(0, 0.75)), n, run)
    assert keeps(0.94, row, "iwstats", run)
    assert n < 1000 or not keeps(0.94, row, "t", run)


def test_a_large_sample_discards_as_much_as_a_t_test(run):
    """The ratio is 0.8, and 1.5 lies dozens of standard errors above it."""
    row = studies.selection(shifts.fine_ladder(shifts.gaussian(0, 0.75)), 4000, run(30))
    assert row["methods"]["iwstats"]["width"] < 1.5


@pytest.mark.parametrize("bounds", [None, (0, 1)])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("has_target", [False, True])
def test_the_study_measures_the_intervals_that_users_get(has_target, exact, bounds, run):
    data = draw(shifts.gaussian(0.3, 0.8).replace(loss="zero_one"), 64, 5, rng=run(1).seed)
    target = 1.3 * data.weights[::-1] if has_target else None
    study = methods.ours(data.loss, data.weights, bounds, target, exact)
    for line, limits in enumerate(np.transpose(study)):
        found = diagnose(
            data.loss[line],
            data.weights[line],
            target_weights=target[line] if has_target else None,
            exact_weights=exact,
            bounds=bounds,
        )
        assert limits == pytest.approx(found.interval, rel=1e-5)
