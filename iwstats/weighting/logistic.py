"""The default method: logistic regression, with penalties that the data choose.

A penalty is a Gaussian prior on a coefficient. One penalty for all terms would either flatten
the few that carry a shift or let the rest add noise. So each term has a prior variance of its
own, drawn toward that of its kind, and both are set by MacKay's evidence updates.
"""

from typing import Any

import numpy as np

from iwstats.arrays import Flags, Floats, Indices
from iwstats.weighting.cross_fitting import cross_fit
from iwstats.weighting.features import Features
from iwstats.weighting.terms import Kind, Terms, expand

# Before the data speak: the variance of the log weights that all the terms of a kind explain.
_EXPECTED_VARIANCE = {
    Kind.LINE: 1.0,
    Kind.SQUARE: 0.3,
    Kind.WAVE: 0.01,
    Kind.PRODUCT: 0.03,
    Kind.LEVEL: 1.0,
    # Tails are measured in widths of several standard deviations, so this lets a line go on.
    Kind.TAIL: 10.0,
}
# That expectation counts as this many well-measured coefficients.
_TRUST_IN_EXPECTATION = 0.05
# The variance of its kind counts as this many for each term, which makes the prior Student's t.
_TRUST_IN_KIND = 2.0
# Keeps the coefficients finite where a term separates the domains.
_LARGEST_VARIANCE = 100.0
# The variances need only be roughly right, so they get a fixed number of rounds.
_REFITS = 2
_UPDATES = 8
# With domains of equal size, this is scikit-learn's default.
_TOLERANCE = 2e-4
_NUDGE = 1e-4


def log_weights(features: Features) -> Floats:
    """The cross-fitted log density ratio at every row."""
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    terms, is_target = expand(features), features.is_target
    if not terms.kinds.size:
        return np.zeros(len(is_target))
    # The solver tests a mean over all rows, in which a small domain would be lost.
    tolerance = _TOLERANCE * min(is_target.mean(), 1 - is_target.mean())
    model = LogisticRegression(solver="newton-cholesky", tol=tolerance, warm_start=True)
    model.coef_ = np.zeros((1, len(terms.kinds)))
    model.intercept_ = np.log([is_target.sum() / (~is_target).sum()])
    # The terms are known to be finite, and the checks would take longer than a small fit.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        scaled = _scale_by_priors(model, terms, is_target)

        def log_odds(train: Indices, test: Indices) -> Floats:
            _refit(model, scaled[train], is_target[train])
            return np.asarray(model.decision_function(scaled[test]))

        return cross_fit(log_odds, is_target)


def _refit(model: Any, matrix: Floats, is_target: Flags) -> None:
    # The solver warns if it starts at the optimum, where no step is an improvement.
    model.intercept_ += _NUDGE
    model.fit(matrix, is_target)


def _scale_by_priors(model: Any, terms: Terms, is_target: Flags) -> Floats:
    """The terms times their prior standard deviations, so that one unit penalty suits them all."""
    kinds = terms.kinds
    expected = np.array([_EXPECTED_VARIANCE[Kind(kind)] for kind in kinds])
    expected /= np.bincount(kinds)[kinds]
    of_kind, variances = expected, expected
    scaled: Floats = terms.matrix * np.sqrt(variances)
    for _ in range(_REFITS):
        _refit(model, scaled, is_target)
        coefficients = model.coef_[0] * np.sqrt(variances)
        information = _information(terms.matrix, model.predict_proba(scaled)[:, 1])
        # Near this fit the likelihood is Gaussian, so other priors can be tried without a refit.
        score = information @ coefficients + coefficients / variances
        for _ in range(_UPDATES):
            covariance = np.linalg.inv(information + np.diag(1 / variances))
            coefficients = covariance @ score
            # From 0 for a coefficient that its prior decides, to 1 for one that the data decide.
            measured = 1 - covariance.diagonal() / variances
            squares = _sum_over_kind(coefficients**2 * of_kind / variances, kinds)
            count = _sum_over_kind(measured, kinds)
            of_kind = _blend(squares, count, expected, _TRUST_IN_EXPECTATION)
            variances = _blend(coefficients**2, measured, of_kind, _TRUST_IN_KIND)
        scaled = terms.matrix * np.sqrt(variances)
        model.coef_ = (coefficients / np.sqrt(variances))[None]  # where the next fit starts
    return scaled


def _sum_over_kind(values: Floats, kinds: Indices) -> Floats:
    """For each term, the sum over all the terms of its kind."""
    return np.bincount(kinds, values).astype(np.float64)[kinds]


def _blend(squares: Floats, count: Floats, prior: Floats, trust: float) -> Floats:
    """The mean of `count` squares and of `trust` more that equal `prior`."""
    return np.minimum((squares + trust * prior) / (count + trust), _LARGEST_VARIANCE)


def _information(matrix: Floats, probabilities: Floats) -> Floats:
    """Fisher's information on the coefficients, when the intercept is fitted too."""
    spread = probabilities * (1 - probabilities)
    centred = matrix - spread @ matrix / spread.sum()
    centred *= np.sqrt(spread)[:, None]
    return np.asarray(centred.T @ centred)
