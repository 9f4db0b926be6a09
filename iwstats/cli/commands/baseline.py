"""`iwstats baseline`."""

from collections import Counter

import click

from iwstats.cli.loading import loaded
from iwstats.cli.options import dtype_option, json_option
from iwstats.cli.output import to_json

_FAULTS_SHOWN = 5


@click.command()
@click.argument("estimator")
@click.option("--out", required=True, metavar="FILE", help="The file to write or bring up to date.")
@dtype_option
@json_option
def baseline(estimator: str, out: str, dtype: str | None, as_json: bool) -> None:
    """Store an estimator's behaviour, for `iwstats compare`.

    ESTIMATOR is file.py:function or package.module:function. An earlier baseline in FILE is
    replaced; any other file is left alone.
    """
    from iwstats.testing.baseline import Baseline
    from iwstats.testing.baseline_file import VERSION

    with loaded(estimator) as (function,):
        recorded = Baseline.record(function, dtype=dtype)
    recorded.save(out)
    count = len(recorded.probes)
    faults = Counter(behaviour.fault for behaviour in recorded.behaviours if behaviour.fault)
    if as_json:
        about = {"estimator": estimator, "out": out, "version": VERSION, "dtype": recorded.dtype}
        click.echo(to_json(about | {"probes": count, "faults": faults}))
        return
    click.echo(f"Wrote {out}: {recorded.estimator} on {count} probes.")
    for fault, times in faults.most_common(_FAULTS_SHOWN):
        click.echo(f"On {times} of them it {fault}, which is recorded as its behaviour.")
