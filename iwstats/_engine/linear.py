"""The way of drawing that suits a `Problem`."""

from iwstats._engine.sources import source_of as drawer_of

__all__ = ["drawer_of"]
