"""The losses, as functions of the margin."""

from iwstats._kernels.elementary import exp, log1p
from iwstats._kernels.jit import kernel
from iwstats.arrays import Floats

SQUARED, ZERO_ONE, HINGE, LOGISTIC = range(4)
CODES = {"squared": SQUARED, "zero_one": ZERO_ONE, "hinge": HINGE, "logistic": LOGISTIC}


@kernel
def apply_loss(code: int, margins: Floats) -> None:
    """Replace each margin by its loss. A loop for each loss lets each vectorise."""
    if code == SQUARED:
        for i in range(len(margins)):
            margins[i] = (1.0 - margins[i]) * (1.0 - margins[i])
    elif code == ZERO_ONE:
        for i in range(len(margins)):
            margins[i] = 1.0 if margins[i] <= 0.0 else 0.0
    elif code == HINGE:
        for i in range(len(margins)):
            margins[i] = 1.0 - margins[i] if margins[i] < 1.0 else 0.0
    else:
        for i in range(len(margins)):
            margin = margins[i]
            margins[i] = log1p(exp(-abs(margin))) - (margin if margin < 0.0 else 0.0)
