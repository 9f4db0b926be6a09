"""The `iwstats` command. Subcommands import the numerical code only when they run."""

import click

from iwstats.cli.commands.audit import audit
from iwstats.cli.commands.baseline import baseline
from iwstats.cli.commands.bench import bench
from iwstats.cli.commands.check import check
from iwstats.cli.commands.claims import claims
from iwstats.cli.commands.compare import compare
from iwstats.cli.commands.diagnose import diagnose
from iwstats.cli.commands.reproduce import reproduce
from iwstats.cli.commands.simulate import simulate
from iwstats.cli.commands.theory import theory
from iwstats.cli.running import run


@click.group(
    commands=[
        audit,
        baseline,
        bench,
        check,
        claims,
        compare,
        diagnose,
        reproduce,
        simulate,
        theory,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="iwstats")
def iwstats() -> None:
    """Verify importance-weighted risk estimators.

    Exit status: 0 success, 1 a check did not pass, 2 bad input.
    """


def main() -> None:
    run(iwstats)
