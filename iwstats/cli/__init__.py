"""The `iwstats` command. Subcommands import the numerical code only when they run."""

import click

from iwstats.console.running import run


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="iwstats")
def iwstats() -> None:
    """Verify importance-weighted risk estimators.

    Exit status: 0 success, 1 a check did not pass, 2 bad input.
    """


def main() -> None:
    run(iwstats)
