"""Which moments an estimator has, and which of them a run can give a standard error."""

from iwstats.simulation.existence.judgement import Existence
from iwstats.simulation.existence.probe import Probe

__all__ = ["Existence", "Probe"]
