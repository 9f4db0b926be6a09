"""`iwstats diagnose`."""

from pathlib import Path
from typing import Any, BinaryIO

import click

from iwstats.cli import options
from iwstats.cli.output import to_json, write_whole

_PLOT_FORMS = (".png", ".pdf", ".svg")


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--loss",
    "losses",
    multiple=True,
    metavar="COLUMN",
    help="The loss column; repeat it to compare models.  [default: loss, or several loss_*]",
)
@click.option("--weight", metavar="COLUMN", help="The weight column.  [default: weight]")
@click.option("--log-weight", metavar="COLUMN", help="A column of log weights, instead.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt.")
@click.option("--confidence", default=0.95, show_default=True, help="The coverage to aim at.")
@click.option("--exact-weights", is_flag=True, help="The weights are the true density ratio.")
@click.option(
    "--bounds", type=(float, float), metavar="LOW HIGH", help="The loss's range, such as 0 1."
)
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Write a PNG, PDF or SVG."
)
@options.json_option
def diagnose(
    file: BinaryIO,
    losses: tuple[str, ...],
    weight: str | None,
    log_weight: str | None,
    decimal: str | None,
    plot: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Estimate the target risk from your own losses and weights.

    FILE is CSV or TSV with columns loss and weight (or log_weight), or - for standard input.
    It is limited to 250 MB and 5,000,000 lines.
    """
    if plot and plot.suffix.lower() not in _PLOT_FORMS:
        raise ValueError(f"--plot must end in one of {', '.join(_PLOT_FORMS)}, not {plot.name!r}")

    from iwstats import diagnostics
    from iwstats.reading.header import Wanted
    from iwstats.reading.reader import read_table

    wanted = Wanted(losses, weight, log_weight)
    table = read_table(file, wanted, decimal=decimal, bounds=settings["bounds"])
    chosen = diagnostics.select_model(
        table.losses, table.weights, confidence=settings["confidence"], log=table.log
    )
    best = str(chosen.best)
    found = {
        name: diagnostics.diagnose(loss, table.weights, log=table.log, **settings)
        for name, loss in table.losses.items()
    }
    if plot:
        from iwstats.diagnostics.arguments import relative
        from iwstats.diagnostics.plot import render

        weights = relative(table.weights, table.log)
        write_whole(plot, render(found, best, table.losses[best], weights, plot.suffix[1:].lower()))

    for note in table.notes:
        click.echo(f"note: {note}", err=True)
    if not as_json:
        click.echo(f"{chosen}\n\n{best}:\n{found[best]}" if len(found) > 1 else found[best])
        return
    report = vars(found[best])
    if len(found) > 1:
        candidates = [vars(each) | vars(found[str(each.name)]) for each in chosen.candidates]
        report = report | vars(chosen) | {"candidates": candidates}
    click.echo(to_json(report))
