"""`iwstats diagnose`."""

import atexit
import gc
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from iwstats.cli import options
from iwstats.cli.output import print_notes, to_json
from iwstats.files import figure_format, write_whole
from iwstats.text_tables import table

if TYPE_CHECKING:
    from iwstats.diagnostics.result import Diagnosis
    from iwstats.reading.features import Features
    from iwstats.reading.validation_set import ValidationSet

# The balance table shows the features that differ most, and the JSON shows all.
_SHOWN_BALANCE = 10
_TEXT_WIDTH = 88
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _column_option(*names: str, text: str, multiple: bool = False) -> options.Decorator:
    return click.option(*names, metavar="COLUMN", help=text, multiple=multiple)


@click.command()
@click.argument("file", type=options.InputFile("rb"))
@_column_option(
    "--loss",
    "losses",
    text="The loss column; repeat it to compare models.  [default: loss, or several loss_*]",
    multiple=True,
)
@_column_option("--weight", text="The weight column.  [default: weight]")
@_column_option("--log-weight", text="A column of log weights, instead.")
@_column_option("--propensity", text="A column of chances p of selection; the weight is 1/p.")
@click.option(
    "--target",
    type=options.InputFile("rb"),
    metavar="FILE",
    help="Unlabelled target rows. The weights are estimated from the features of both files, "
    "unless you name a weight column that both have.",
)
@_column_option(
    "--feature",
    "features",
    text="A feature; may be repeated.  [default: the shared columns but losses and identifiers]",
    multiple=True,
)
@_column_option("--categorical", text="A feature whose numbers are codes.", multiple=True)
@_column_option("--ignore", text="A shared column that is no feature.", multiple=True)
@_column_option("--group", text="Names each row's cluster, such as its patient or user.")
@options.decimal_option
@click.option("--confidence", default=0.95, show_default=True, help="The coverage to aim at.")
@click.option("--exact-weights", is_flag=True, help="The weights are the true density ratio.")
@click.option(
    "--bounds", type=(float, float), metavar="LOW HIGH", help="The loss's range, such as 0 1."
)
@options.plot_option
@options.json_option
def diagnose(
    file: BinaryIO,
    target: BinaryIO | None,
    confidence: float,
    exact_weights: bool,
    plot: Path | None,
    as_json: bool,
    **described: Any,
) -> None:
    """Estimate the target risk from your own validation set.

    FILE has a column loss, and either a column weight or the features that it shares with
    --target. It is CSV, TSV (perhaps gzipped) or Parquet, or - for standard input, and is limited
    to 250 MB and 5,000,000 lines.
    """
    # pandas and numba make so many objects that Python's collector would take a fifth of the run,
    # half of that as the program exits.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    from iwstats import diagnostics, validation

    validation.number("--confidence", confidence, least=0.5, below=1)
    data = _read(file, target, **described)
    if exact_weights and data.features:
        raise ValueError("weights that are estimated are not exact: leave out --exact-weights")
    print_notes(data.notes)
    weights: Any = data.weights if data.features is None else _estimate_weights(data)
    shared: dict[str, Any] = {
        "target_weights": data.target_weights,
        "groups": data.groups,
        "confidence": confidence,
        "log": data.log,
    }
    found = {
        name: diagnostics.diagnose(
            loss, weights, exact_weights=exact_weights, bounds=described["bounds"], **shared
        )
        for name, loss in data.losses.items()
    }
    is_comparison = len(found) > 1
    best = next(iter(found))
    if is_comparison or plot:
        chosen = diagnostics.select_model(data.losses, weights, **shared)
        best = str(chosen.best)
    if plot:
        from iwstats.diagnostics.plot import picture

        loss = data.losses[best].to_numpy()
        write_whole(plot, picture(chosen, found, loss, weights, figure_format(plot), log=data.log))

    if as_json:
        report = _figures(found[best], data)
        if is_comparison:
            candidates = [vars(c) | _figures(found[str(c.name)], data) for c in chosen.candidates]
            report |= {"best": best, "plausible": chosen.plausible, "candidates": candidates}
        if data.features:
            report |= _features_as_json(data.features, weights.balance)
        click.echo(to_json(report))
        return
    if data.features:
        click.echo(f"{_features_as_text(data.features, weights.balance)}\n")
    if is_comparison:
        click.echo(f"{chosen}\n\n{best}:")
    click.echo(found[best].text(data.lines))


def _read(file: BinaryIO, target: BinaryIO | None, **given: Any) -> "ValidationSet":
    from iwstats.reading.features import FeatureNames
    from iwstats.reading.validation_set import Wanted, read_validation_set
    from iwstats.reading.weights import WeightColumn

    if target is not None and target.name == file.name:
        raise ValueError("--target must be another file than the labelled one")
    weight = WeightColumn(given.pop("weight"), given.pop("log_weight"), given.pop("propensity"))
    features = FeatureNames(given.pop("features"), given.pop("categorical"), given.pop("ignore"))
    return read_validation_set(file, Wanted(weight=weight, features=features, **given), target)


def _estimate_weights(data: "ValidationSet") -> Any:
    # Imported here, because scikit-learn takes a second to load.
    from iwstats.weighting import estimate_weights

    return estimate_weights(data.x, data.x_target)


def _figures(diagnosis: "Diagnosis", data: "ValidationSet") -> dict[str, Any]:
    return vars(diagnosis) | {"top_lines": data.lines[list(diagnosis.top_rows)]}


def _features_as_json(features: "Features", balance: Any) -> dict[str, Any]:
    return {
        "features": list(features.kinds),
        "categorical": features.named("category"),
        "left_out": features.left_out,
        "balance": balance.to_dict("index"),
    }


def _features_as_text(features: "Features", balance: Any) -> str:
    used = [name + " (categories)" * (kind == "category") for name, kind in features.kinds.items()]
    sentences = [f"Features used: {', '.join(used)}."]
    if left_out := [f"{name or 'unnamed'} ({why})" for name, why in features.left_out.items()]:
        sentences.append(f"Left out: {', '.join(left_out)}.")
    gaps = balance[["before", "after"]]
    widest = gaps.loc[gaps.abs().max(axis=1).nlargest(_SHOWN_BALANCE).index]
    rows = [
        (name, f"{before:+.2f}", f"{after:+.2f}") for name, before, after in widest.itertuples()
    ]
    heading = ("gap to the target, in standard deviations", "unweighted", "weighted")
    paragraphs = [textwrap.fill(sentence, _TEXT_WIDTH) for sentence in sentences]
    return "\n".join([*paragraphs, "", table([heading, *rows])])
