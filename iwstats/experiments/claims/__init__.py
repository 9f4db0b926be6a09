"""The claims of Kouw and Loog (2018), each with a status that is computed from its evidence."""

from iwstats.experiments.claims import conjectures, example, formulas
from iwstats.experiments.claims.claim import Evidence, Ruling

__all__ = ["CLAIMS", "Evidence", "Ruling"]

CLAIMS = [*formulas.CLAIMS, *example.CLAIMS, *conjectures.CLAIMS]
