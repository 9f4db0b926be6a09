"""The claims and open questions of Kouw and Loog (2018), each judged by computed evidence."""

from iwstats.experiments.claims import beyond, example, formulas, shifts
from iwstats.experiments.claims.claim import Evidence, Ruling, summary, tally

__all__ = ["CLAIMS", "Evidence", "Ruling", "summary", "tally"]

CLAIMS = [*formulas.CLAIMS, *shifts.CLAIMS, *example.CLAIMS, *beyond.CLAIMS]
