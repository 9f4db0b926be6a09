"""Values that were computed apart from this package, by direct quadrature, for n = 1."""

from dataclasses import astuple
from math import inf, nan

import pytest
from scipy import stats

from iwstats import Problem, theory

import quadrature

THETA = 0.28209479177387814
# (source mean, spread, target mean, spread, theta, loss): (mean, variance, skewness, tail index)
GAUSSIAN = {
    (0, 0.75, 0, 1, THETA, "squared"): (0.761267585362, 0.146012540142, inf, 2.28571428571),
    (0, 0.75, 0, 1, THETA, "zero_one"): (0.25, 0.160586902256, 1.47823548981, 3.57142857143),
    (0, 0.75, 0, 1, THETA, "hinge"): (
        0.840872627219,
        0.0628070142615,
        10.3686141174,
        3.57142857143,
    ),
    (0, 0.75, 0, 1, THETA, "logistic"): (0.623420466171, 0.0814980731649, inf, 2.28571428571),
    (0, 0.7, 0, 1, THETA, "squared"): (0.761267585362, inf, nan, 1.96078431373),
    (0, 0.82, 0, 1, THETA, "squared"): (
        0.761267585362,
        0.119129200423,
        9964.03331686,
        3.0525030525,
    ),
    (0, 0.85, 0, 1, THETA, "squared"): (
        0.761267585362,
        0.119267431705,
        3.27750424996,
        3.6036036036,
    ),
    (0, 0.9, 0, 1, THETA, "squared"): (
        0.761267585362,
        0.125924515345,
        1.78807916517,
        5.26315789474,
    ),
    (0, 1, 0, 1, THETA, "squared"): (0.761267585362, 0.153662962765, 0.678680246957, inf),
    (0, 1.25, 0, 1, THETA, "squared"): (0.761267585362, 0.259801023256, 0.269674429544, inf),
    (0, 2, 0, 1, THETA, "squared"): (0.761267585362, 0.659345297939, 0.756842395564, inf),
    (0, 1, 0, 0.75, THETA, "squared"): (0.842191156609, 0.253530760334, -0.0587697366708, inf),
    (0, 1.25, 0, 1, THETA, "logistic"): (0.623420466171, 0.0571132281503, -0.59033733867, inf),
    (0.631, 0.94, 0.449, 1.268, -0.039, "squared"): (
        1.07003644885,
        2.0921773717,
        inf,
        2.22006451043,
    ),
    (0.459, 1.112, 0.05, 1.135, -0.55, "squared"): (
        2.13892425668,
        4.42926007467,
        6.40611458346,
        24.926472011,
    ),
    (0.053, 1.47, 0.288, 1.63, -0.054, "zero_one"): (
        0.827039529012,
        0.219846158936,
        0.168595463518,
        5.35665322581,
    ),
    (-0.512, 1.149, -0.297, 1.18, -0.128, "zero_one"): (
        0.781139599013,
        0.201297841278,
        -0.64378062705,
        19.2855856729,
    ),
    (-0.307, 1.725, 0.481, 1.626, 1.131, "hinge"): (
        0.399572844256,
        0.469197710191,
        2.53060087482,
        inf,
    ),
    (0.058, 1.354, -0.339, 1.587, 1.146, "hinge"): (
        0.413707437182,
        0.383174275273,
        2.45117967838,
        10.4135287913,
    ),
    (-0.538, 1.563, 0.277, 1.274, 0.503, "logistic"): (
        0.536718955549,
        0.138572087089,
        0.610051935572,
        inf,
    ),
    (-0.645, 2.084, -0.041, 1.876, -0.488, "logistic"): (
        1.11155824376,
        0.214444083499,
        1.82621177039,
        inf,
    ),
}
MULTIVARIATE = [
    (
        Problem(
            stats.multivariate_normal(
                [-0.143, 0.168],
                [
                    [1.0886909656841297, -0.0029076827350017075],
                    [-0.002907682735001708, 0.9106977622425724],
                ],
            ),
            stats.multivariate_normal(
                [0.189, 0.068],
                [
                    [1.227741570460291, 0.002091244049877269],
                    [0.0020912440498772685, 1.0707983444734674],
                ],
            ),
            theta=[-0.231, 0.207],
            slope=[-0.355, 0.622],
        ),
        (0.8077795496309154, 0.40465886640212356, 4.4755288077020925),
    ),
    (
        Problem(
            stats.multivariate_normal(
                [0.174, 0.059, 0.207],
                [
                    [1.0291957941490077, 0.1219741548735086, -0.09289718602161971],
                    [0.12197415487350861, 1.103173633335021, 0.03264000852728555],
                    [-0.0928971860216197, 0.03264000852728555, 1.1174143707991957],
                ],
            ),
            stats.multivariate_normal(
                [-0.06, -0.257, -0.019],
                [
                    [1.1985381074786108, 0.10502570966922466, -0.11683354234364815],
                    [0.10502570966922466, 1.1660833726180773, -0.009225095358519484],
                    [-0.11683354234364814, -0.009225095358519488, 1.2265383693086134],
                ],
            ),
            theta=[-0.103, 0.179, 0.045],
            slope=[-0.942, -0.69, 0.51],
        ),
        (1.0587754279370036, 0.653235092369508, 3.654145810914149),
    ),
]
NON_GAUSSIAN = [
    (stats.t(5, 0, 0.75), stats.norm(0, 1), (0.751486249871, 0.155156282386, 2.64884358532, inf)),
    (stats.norm(0, 1), stats.laplace(0, 1), (0.701269263518, inf, nan, 1)),
]


def gaussian(row):
    return Problem(stats.norm(*row[:2]), stats.norm(*row[2:4]), *row[4:])


def computed(problem):
    return (*astuple(theory.moments(problem)), theory.tail_index(problem))


@pytest.mark.parametrize("row", GAUSSIAN, ids=str)
def test_gaussian_domains(row):
    assert computed(gaussian(row)) == pytest.approx(GAUSSIAN[row], rel=1e-9, nan_ok=True)
    assert theory.target_risk(gaussian(row)) == pytest.approx(GAUSSIAN[row][0], rel=1e-9)


@pytest.mark.parametrize(("problem", "expected"), MULTIVARIATE)
def test_multivariate_domains(problem, expected):
    assert astuple(theory.moments(problem)) == pytest.approx(expected, rel=1e-7)
    assert quadrature.multivariate_moments(problem) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("source", "target", "expected"), NON_GAUSSIAN)
def test_other_domains(source, target, expected):
    assert computed(Problem(source, target, 0.3)) == pytest.approx(expected, rel=1e-6, nan_ok=True)


@pytest.mark.parametrize("row", [row for row in GAUSSIAN if GAUSSIAN[row][3] > 3], ids=str)
def test_the_oracle_gives_the_same_values(row):
    assert quadrature.moments(gaussian(row)) == pytest.approx(GAUSSIAN[row][:3], rel=1e-9)
