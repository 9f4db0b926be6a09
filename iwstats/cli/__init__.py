"""The `iwstats` command, and the options and output that the figure scripts share with it."""
