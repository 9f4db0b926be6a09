"""`iwstats claims`."""

import textwrap

import click

from iwstats.cli import options
from iwstats.cli.output import to_json
from iwstats.cli.running import progress
from iwstats.text_tables import table

_WIDTH = 96  # with the indent, a line has at most 100 characters


@click.command()
@options.seed_option
@options.json_option
def claims(seed: int, as_json: bool) -> None:
    """Test each claim of the paper, and answer its open questions."""
    from iwstats.experiments import prose
    from iwstats.experiments.claims import CLAIMS, Evidence, summary, tally
    from iwstats.experiments.study import Settings

    evidence = Evidence(Settings(seed=seed))
    rulings = []
    with progress(len(CLAIMS), "claims") as advance:
        for claim in CLAIMS:
            rulings.append(claim.rule(evidence))
            advance(1)
    if as_json:
        click.echo(to_json({"seed": seed, **summary(rulings)}))
        return

    for ruling in rulings:
        paragraphs = [
            f"The paper, section {ruling.section}: {ruling.claim}",
            f"Test: {ruling.method}",
            f"Found: {ruling.condition}",
        ]
        lines = [textwrap.fill(text, _WIDTH, subsequent_indent="  ") for text in paragraphs]
        lines.append(prose.tabulated(ruling.evidence))
        click.echo(f"{ruling.id}: {ruling.verdict}")
        click.echo(textwrap.indent("\n".join(lines), "    "), nl=False)
        click.echo("\n")
    click.echo(table((ruling.id, ruling.kind, ruling.verdict) for ruling in rulings))
    click.echo(f"\n{textwrap.fill(tally(rulings), _WIDTH)}")
