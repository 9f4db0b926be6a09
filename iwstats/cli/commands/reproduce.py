"""`iwstats reproduce`."""

from pathlib import Path
from typing import Any

import click

from iwstats.cli import figure_options, options
from iwstats.cli.output import to_json
from iwstats.cli.running import progress


@click.command()
@figure_options.out_option
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Add the long studies: estimated weights, real tables and cross-validation. "
    "They take several minutes, and need the extra iwstats[weights].",
)
@figure_options.setting_options
@options.seed_option
@options.workers_option
@options.json_option
def reproduce(out: Path, everything: bool, as_json: bool, **given: Any) -> None:
    """Write the paper's figures, our studies and a report.

    The problem's options change the paper's figures. The claims and the studies keep their own.
    """
    from iwstats.experiments import report
    from iwstats.experiments.contents import LONG_STUDIES, STUDIES
    from iwstats.experiments.study import Settings

    settings = Settings(**given)
    studies = STUDIES + LONG_STUDIES if everything else STUDIES
    with progress(len(studies), "figures") as advance:
        results = report.reproduce(studies, settings, out, advance)
    done = f"Wrote {len(studies)} figures and results.json. Open {out / 'index.html'}"
    click.echo(to_json(results) if as_json else done)
