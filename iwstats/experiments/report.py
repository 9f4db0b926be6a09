"""The whole report: every figure, the numbers as JSON, and one page that holds it all."""

import base64
import platform
from collections.abc import Callable, Iterator, Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2

from iwstats.cli import output
from iwstats.experiments import claims, prose, study
from iwstats.experiments.claims import Evidence
from iwstats.experiments.illustrator import illustrator
from iwstats.experiments.study import PAPER, Settings, Study

Files = dict[str, bytes]

_PACKAGES = ("iwstats", "numpy", "scipy", "numba", "matplotlib")


def reproduce(
    studies: Sequence[Study], settings: Settings, folder: Path, advance: Callable[[int], object]
) -> dict[str, Any]:
    """Write the report and return its numbers. Nothing is written until all of it is ready.

    `advance` is called with 1 after each study.
    """
    for each in studies:
        each.check_needs()
    study.prepare(folder)

    evidence = Evidence(settings)
    files = _figures(_computed(studies, evidence, advance), evidence)
    results = {
        "options": {
            "problem": repr(settings.problem),
            "sizes": settings.sizes,
            "repetitions": settings.repetitions,
        },
        "seed": settings.seed,
        "versions": _versions(),
        **claims.summary([claim.rule(evidence) for claim in claims.CLAIMS]),
        "figures": {each.name: _section(each, evidence) for each in studies},
    }
    files["results.json"] = f"{output.to_json(results)}\n".encode()
    files["index.html"] = _page(studies, results, files).encode()
    study.write(folder, files)
    return results


def _computed(
    studies: Sequence[Study], evidence: Evidence, advance: Callable[[int], object]
) -> Iterator[Study]:
    """Each study, as soon as its findings are in the evidence."""
    for each in studies:
        evidence.of(each)
        yield each
        advance(1)


def _figures(studies: Iterator[Study], evidence: Evidence) -> Files:
    """The files of all the figures. With a second worker, drawing and computing overlap."""
    if evidence.settings.workers == 1:
        drawings = [each.files(evidence.of(each)) for each in studies]
    else:
        with illustrator() as pool:
            pending = [pool.submit(each.files, evidence.of(each)) for each in studies]
            drawings = [future.result() for future in pending]
    return {name: content for files in drawings for name, content in files.items()}


def _section(each: Study, evidence: Evidence) -> dict[str, Any]:
    findings = evidence.of(each)
    return {
        "title": each.title,
        "paper": each.paper,
        "summary": findings.summary,
        "rows": findings.rows,
    }


def _versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in _PACKAGES}
    return {"python": platform.python_version(), **packages}


def _page(studies: Sequence[Study], results: dict[str, Any], files: Files) -> str:
    source = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(
        source, autoescape=True, undefined=jinja2.StrictUndefined
    )
    images = {each.name: base64.b64encode(files[f"{each.name}.png"]).decode() for each in studies}
    return template.render(
        results,
        tally=claims.tally(results["claims"]),
        is_paper=results["options"]["problem"] == repr(PAPER),
        images=images,
        paper_figures=[each.name for each in studies if each.takes_problem],
        other_figures=[each.name for each in studies if not each.takes_problem],
        cells=prose.cells,
    )
