import dataclasses
import math
import pickle
import re

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem
from iwstats.definitions.losses import LOSSES
from iwstats.definitions.problem import as_problem

PLANE = stats.multivariate_normal([0, 1], [[2, 0.5], [0.5, 1]])


def test_the_papers_problem():
    assert repr(Problem.paper()) == (
        "Problem(stats.norm(0.0, 0.75), stats.norm(0.0, 1.0), "
        "theta=0.28209479177387814, loss='squared', slope=1.0)"
    )


def test_changes_leave_the_original_alone():
    paper = Problem.paper(loss="hinge")
    changed = paper.replace(source=stats.laplace(), theta=2)
    assert (changed.source_domain.text, changed.theta) == ("stats.laplace(0.0, 1.0)", 2)
    assert (changed.loss, paper.source_domain.text) == ("hinge", "stats.norm(0.0, 0.75)")
    with pytest.raises(dataclasses.FrozenInstanceError):
        paper.theta = 1


@pytest.mark.parametrize(
    ("source", "target", "dimension", "gaussian"),
    [
        (stats.norm(), stats.multivariate_normal(0, 2), 1, True),
        (stats.norm(), stats.t(3), 1, False),
        (stats.t(3), stats.norm(), 1, False),
        (stats.uniform(), stats.beta(2, 2), 1, False),
        (PLANE, PLANE, 2, True),
    ],
)
def test_a_problem_survives_its_repr_and_a_pickle(source, target, dimension, gaussian):
    problem = Problem(source, target, theta=0.5, loss="logistic", slope=-2)
    for copy in (problem, eval(repr(problem)), pickle.loads(pickle.dumps(problem))):
        assert (copy.dimension, copy.is_gaussian) == (dimension, gaussian)
        assert np.atleast_1d(copy.slope).tolist() == [-2] * dimension
        assert repr(copy) == repr(problem)


def test_one_entry_is_a_number():
    assert type(Problem.paper(theta=[2]).theta) is float


def test_vectors_are_frozen_copies():
    theta = np.array([1.0, 2.0])
    problem = Problem(PLANE, PLANE, theta)
    theta[0] = 9
    assert problem.theta.tolist() == [1, 2]
    assert not problem.theta.flags.writeable


def unsupported(target):
    return (
        f"target has mass on {target} but source only on (0, 1), "
        "so no weights can correct the shift: widen the source"
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": PLANE}, "source and target must have the same dimension, not 2 and 1"),
        ({"loss": "l2"}, f"loss must be one of {', '.join(LOSSES)}, not 'l2'"),
        ({"theta": math.nan}, "theta must be finite, not nan"),
        ({"slope": [math.inf]}, "slope must be finite, not [inf]"),
        ({"slope": "1"}, "slope must hold real numbers, not str32 values"),
        (
            {"source": PLANE, "target": PLANE, "theta": [1]},
            "theta must have one entry for each of the 2 dimensions, not shape (1,)",
        ),
        ({"source": stats.norm(0, 0)}, "source must have a positive, finite spread, not 0.0"),
        ({"target": stats.norm(0, 0)}, "target must have a positive, finite spread, not 0.0"),
        ({"source": stats.uniform()}, unsupported("(-inf, inf)")),
        ({"source": stats.uniform(), "target": stats.uniform(-1, 2)}, unsupported("(-1, 1)")),
        ({"source": stats.uniform(), "target": stats.expon()}, unsupported("(0, inf)")),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ValueError, match=f"^{re.escape(message)}$"):
        Problem.paper(**changes)


def test_only_a_problem_is_a_problem():
    paper = Problem.paper()
    assert as_problem(paper) is paper
    with pytest.raises(
        ValueError, match=r"^problem must be an iwstats\.Problem or Population, not a dict$"
    ):
        as_problem({})


def test_a_problem_tells_the_moments_of_its_term_its_loss_and_its_weight_apart():
    problem = Problem(stats.t(5), stats.t(3))
    for has, index in (problem.has_moment, 5 / 4), (problem.loss_has_moment, 5 / 2):
        assert (has(0.99 * index), has(1.01 * index)) == (True, False)
    hinge = Problem.paper(loss="hinge")
    assert (hinge.has_moment(3), hinge.weight_has_moment(3)) == (True, False)
    assert hinge.weight_has_moment(2.2)
