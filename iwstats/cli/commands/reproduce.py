"""`iwstats reproduce`."""

from pathlib import Path
from typing import Any

import click

from iwstats.cli import figure_options, options
from iwstats.cli.output import to_json
from iwstats.cli.running import progress


@click.command()
@figure_options.out_option
@figure_options.sizes_option
@figure_options.repetitions_option
@options.problem_options
@options.seed_option
@options.json_option
def reproduce(out: Path, as_json: bool, **given: Any) -> None:
    """Write the paper's figures, our studies and a report.

    The problem's options change the paper's figures. The claims and the studies keep their own.
    """
    from iwstats.experiments import report, study

    settings = study.Settings(**given)
    with progress(report.STEPS, "steps") as advance:
        results = report.reproduce(settings, out, advance)
    done = f"Wrote {len(report.STUDIES)} figures and results.json. Open {out / 'index.html'}"
    click.echo(to_json(results) if as_json else done)
