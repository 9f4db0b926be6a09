"""What the engine needs of a problem."""

from iwstats._engine.sources import Source as Drawer

__all__ = ["Drawer"]
