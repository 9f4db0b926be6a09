"""`iwstats claims`."""

import textwrap

import click

from iwstats.cli import options
from iwstats.cli.output import table, to_json
from iwstats.cli.running import progress


@click.command()
@options.seed_option
@options.json_option
def claims(seed: int, as_json: bool) -> None:
    """Test each claim of the paper, and print its status."""
    from iwstats.experiments.claims import CLAIMS, Evidence
    from iwstats.experiments.study import Settings, cells

    evidence, rulings = Evidence(Settings(seed=seed)), []
    with progress(len(CLAIMS), "claims") as advance:
        for claim in CLAIMS:
            rulings.append(claim.rule(evidence))
            advance(1)
    if as_json:
        click.echo(to_json({"seed": seed, "claims": rulings}))
        return
    for ruling in rulings:
        numbers = table([list(ruling.evidence[0]), *map(cells, ruling.evidence)])
        words = [textwrap.fill(text, 96) for text in (ruling.claim, ruling.condition)]
        click.echo(f"{ruling.id}: {ruling.status}")
        click.echo(textwrap.indent("\n".join([*words, numbers, ""]), "    "))
    click.echo(table((ruling.id, ruling.status) for ruling in rulings))
