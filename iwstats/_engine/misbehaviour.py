"""The ways in which an estimator can misbehave, each with the input that shows it."""

from iwstats.arrays import Floats

_LONGEST_SPELLED = 64  # rows of a data set that still fit in a message


class EstimatorError(ValueError):
    """An estimator misbehaved on this input. `extras` holds what it had of x, y and x_target."""

    label = "estimator"

    def __init__(
        self, reason: str, loss: Floats, weights: Floats, extras: dict[str, Floats] | None = None
    ) -> None:
        self.reason, self.loss, self.weights = reason, loss.copy(), weights.copy()
        self.extras = {name: array.copy() for name, array in (extras or {}).items()}
        super().__init__(self.reason, self.loss, self.weights, self.extras)

    def __str__(self) -> str:
        return f"{self.label} {self.reason} on {spell_input(self.loss, self.weights)}"


class Raised(EstimatorError):
    """It raised the exception that is this one's cause."""


class ChangedInput(EstimatorError):
    """It wrote to an array that it was given."""


class WrongResult(EstimatorError):
    """It returned something other than one real number a data set."""


class NotFinite(EstimatorError):
    """It returned NaN or an infinity."""


class Leaked(EstimatorError):
    """Its estimate of this data set depends on the other data sets of the batch."""


def spell_input(loss: Floats, weights: Floats) -> str:
    """Keyword arguments on one line, exact unless the data set is too long to read."""
    if loss.size > _LONGEST_SPELLED:
        return f"a data set of {loss.size} rows with weights up to {weights.max():.6g}"
    return f"loss={loss.tolist()}, weights={weights.tolist()}"
