"""The whole report: every figure, the numbers as JSON, and one page that holds it all."""

import base64
import platform
from collections.abc import Callable
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2

from iwstats.cli import output
from iwstats.experiments import study
from iwstats.experiments.claims import CLAIMS, Evidence
from iwstats.experiments.figures import (
    figure1,
    figure2,
    figure3,
    figure4,
    figure5,
    three_estimators,
)
from iwstats.experiments.studies import (
    boosting,
    dimension,
    estimator_choices,
    estimator_family,
    families,
    losses,
    parameters,
    reverse,
    shift_map,
)

_FIGURES = (figure1, figure2, figure3, figure4, figure5, three_estimators)
_CONJECTURES = (shift_map, reverse, losses, dimension, families, parameters)
STUDIES: list[study.Study] = [
    module.STUDY
    for module in (*_FIGURES, *_CONJECTURES, boosting, estimator_family, estimator_choices)
]
STEPS = len(STUDIES) + len(CLAIMS)


def reproduce(
    settings: study.Settings, folder: Path, advance: Callable[[int], object]
) -> dict[str, Any]:
    """Write the report and return its numbers. Nothing is written until all of it is ready."""
    study.prepare(folder)
    evidence, sections, rulings = Evidence(settings), {}, []
    files: dict[str, bytes] = {}
    for each in STUDIES:
        findings = evidence.of(each)
        files |= each.files(findings)
        texts = {"title": each.title, "paper": each.paper, "summary": findings.summary}
        sections[each.name] = texts | {"rows": findings.rows}
        advance(1)
    for claim in CLAIMS:
        rulings.append(claim.rule(evidence))
        advance(1)
    packages = ("iwstats", "numpy", "scipy", "numba", "matplotlib")
    results = {
        "options": {
            "problem": repr(settings.problem),
            "sizes": settings.sizes,
            "repetitions": settings.repetitions,
        },
        "seed": settings.seed,
        "versions": {"python": platform.python_version()}
        | {name: metadata.version(name) for name in packages},
        "claims": rulings,
        "figures": sections,
    }
    files["results.json"] = f"{output.to_json(results)}\n".encode()
    files["index.html"] = _page(results, files).encode()
    study.write(folder, files)
    return results


def _page(results: dict[str, Any], files: dict[str, bytes]) -> str:
    template: jinja2.Template = jinja2.Template(
        resources.files(__package__).joinpath("report.html").read_text("utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return template.render(
        results,
        is_paper=results["options"]["problem"] == repr(study.Settings().problem),
        images={s.name: base64.b64encode(files[f"{s.name}.png"]).decode() for s in STUDIES},
        parts={
            "The paper's figures": [s.name for s in STUDIES if s.takes_problem],
            "Beyond the paper": [s.name for s in STUDIES if not s.takes_problem],
        },
        cells=study.cells,
    )
