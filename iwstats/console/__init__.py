"""What the `iwstats` command and the experiment scripts share. It imports in milliseconds."""
