"""The methods that suit a linear classifier's domains."""

from typing import Any

import numpy as np

from iwstats.definitions.domains import Domain
from iwstats.definitions.losses import NO_LOSS, Loss
from iwstats.theory.gaussian.term import GaussianTerm
from iwstats.theory.term import Term, Terms
from iwstats.theory.univariate.points import LinePoints
from iwstats.theory.univariate.term import UnivariateTerm


def terms_of(source: Domain, target: Domain, theta: Any, slope: Any, loss: Loss) -> Terms:
    """Closed forms where both domains of a term are Gaussian, and quadrature elsewhere."""

    def term(drawn: Domain, aimed: Domain, loss: Loss = loss) -> Term:
        if drawn.gaussian and aimed.gaussian:
            vectors = np.atleast_1d(theta), np.atleast_1d(slope)
            return GaussianTerm(drawn.gaussian, aimed.gaussian, *vectors, loss=loss)
        return UnivariateTerm(drawn, aimed, theta, slope, loss=loss)

    line = UnivariateTerm(source, target, theta, slope, loss=loss)
    return Terms(
        weighted=term(source, target),
        target=term(target, target),
        unweighted=term(source, source),
        weight=term(source, target, NO_LOSS),
        joint=LinePoints(line) if source.dimension == 1 else None,
    )
