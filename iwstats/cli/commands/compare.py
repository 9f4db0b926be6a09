"""`iwstats compare`."""

import os
from typing import TYPE_CHECKING, Any

import click

from iwstats.cli import options
from iwstats.cli.loading import loaded
from iwstats.cli.output import to_json
from iwstats.cli.running import progress

if TYPE_CHECKING:
    from iwstats.definitions.problem import ShiftProblem
    from iwstats.testing.changes import Change


@click.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--rtol",
    type=float,
    help="The relative difference that counts as a change.  [default: 1e-09; 1e-04 for float32]",
)
@options.dtype_option
@options.size_option
@options.n_target_option
@options.problem_options(optional=True)
@options.seed_option
@options.json_option
def compare(
    old: str, new: str, problem: "ShiftProblem | None", seed: int, as_json: bool, **rest: Any
) -> int:
    """Say what changed between two estimators, or since a baseline.

    OLD and NEW are each a baseline file, file.py:function or package.module:function. The exit
    status is 1 on a change beyond rounding. For two estimators, the problem options and -n say
    where to search for a change and to measure its effect. A baseline recorded in float32 is
    compared in float32.
    """
    from iwstats.testing import comparison

    live = [name for name in (old, new) if not _is_baseline(name)]
    if problem is not None and len(live) < 2:
        raise ValueError("a baseline holds its own data sets: leave out the problem options")
    with loaded(*live) as functions, progress(comparison.STEPS, "steps") as advance:
        versions = [functions.pop(0) if name in live else name for name in (old, new)]
        found = comparison.compare(*versions, problem=problem, rng=seed, progress=advance, **rest)
    if as_json:
        names = ("outcome", "reason", "probes", "repetitions", "effect", "notes")
        summary = {name: getattr(found, name) for name in names}
        changes = list(map(_as_json, found.changes))
        click.echo(to_json({"old": old, "new": new, **summary, "changes": changes}))
    else:
        click.echo(found)
    return 0 if found else 1


def _is_baseline(name: str) -> bool:
    from iwstats.estimators.table import OURS

    if name in OURS or name.lower().endswith(".py"):
        return False
    return os.path.exists(name) or name.lower().endswith(".json")


def _as_json(change: "Change") -> dict[str, Any]:
    probe = change.probe
    results = {"old": change.old._asdict(), "new": change.new._asdict()}
    inputs = {"loss": probe.loss, "weights": probe.weights, **probe.extras}
    return {"name": probe.name, "n": probe.n, **results, "relative": change.relative, **inputs}
