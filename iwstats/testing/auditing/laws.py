"""The table of laws. To add one, write its test and give it a row."""

from collections.abc import Callable
from dataclasses import dataclass

from iwstats.testing.auditing import exact_laws, statistical_laws
from iwstats.testing.auditing.means import Means
from iwstats.testing.verdict import Verdict

# Takes the shared measurements, and how long it may run as a multiple of the usual time.
Test = Callable[[Means, float], Verdict]


@dataclass(frozen=True)
class Law:
    """Something that may be true of an estimator.

    Attributes
    ----------
    says
        The law in words.
    is_required
        Whether breaking it fails an audit that does not allow it.
    with_inputs
        Whether it still makes sense for an estimator that asks for x, y or x_target.
    designs
        Estimators that break a required law by design.
    """

    name: str
    says: str
    test: Test
    is_required: bool = False
    with_inputs: bool = False
    designs: str = ""


def _exact(claims: exact_laws.Claims, *, with_trend: bool = False) -> Test:
    return lambda means, patience: exact_laws.search(claims, means.subject, with_trend)


_TABLE = (
    Law(
        "batch",
        "a data set gives one estimate, alone or in any batch",
        _exact(exact_laws.batch, with_trend=True),
        is_required=True,
        with_inputs=True,
        designs="resampling without a fixed seed",
    ),
    Law(
        "order",
        "the order of the rows does not matter",
        _exact(exact_laws.order, with_trend=True),
        is_required=True,
        with_inputs=True,
        designs="a median of means, fixed folds, a fixed seed, ties that are broken by position",
    ),
    Law(
        "no_shift",
        "weights of 1 give the mean loss",
        _exact(exact_laws.no_shift, with_trend=True),
        is_required=True,
        designs="shrinkage, logarithmic smoothing, robust means, confidence bounds",
    ),
    Law(
        "corrects",
        "at large n it undoes at least a quarter of a shift",
        statistical_laws.corrects,
        is_required=True,
        with_inputs=True,
        designs="strong tempering, medians, weight models that cannot see a change of spread",
    ),
    Law(
        "unbiased",
        "at small n its mean is the target risk",
        statistical_laws.unbiased,
        with_inputs=True,
    ),
    Law("consistent", "it tends to the target risk", statistical_laws.consistent, with_inputs=True),
    Law("scale_free", "scaling the weights changes nothing", _exact(exact_laws.scale_free)),
    Law("zero_weight", "a weight of 0 is a dropped row", _exact(exact_laws.zero_weight)),
    Law("repetition", "a whole weight is that many rows", _exact(exact_laws.repetition)),
    Law("loss_shift", "adding to the losses adds to the estimate", _exact(exact_laws.loss_shift)),
    Law("loss_scale", "scaling the losses scales the estimate", _exact(exact_laws.loss_scale)),
    Law("in_range", "it lies between the least and the largest loss", _exact(exact_laws.in_range)),
)
LAWS = {law.name: law for law in _TABLE}
