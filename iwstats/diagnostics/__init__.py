"""Verdicts on a user's own validation set: its risk, how far to trust it, and which model wins."""

from iwstats.diagnostics.diagnosis import diagnose
from iwstats.diagnostics.model_choice import select_model
from iwstats.diagnostics.result import Candidate, Diagnosis, Interval, ModelSelection

__all__ = ["Candidate", "Diagnosis", "Interval", "ModelSelection", "diagnose", "select_model"]
