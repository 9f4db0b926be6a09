"""Mutation testing: runs mutmut on a copy of the project, and reports the mutants that survive.

There is no score to reach: a survivor is worth a test only if users could tell the difference.
"""

import argparse
import ast
import json
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

from scipy import stats

ROOT = Path(__file__).parent.parent
MOST_MEMORY = 8 * 2**30  # bytes; a mutant can refine a grid for ever


class Undecorate(ast.NodeTransformer):
    """mutmut skips decorated functions, so `@d def f` becomes `def f` and `f = d(f)`."""

    def visit_FunctionDef(self, node):
        decorators, node.decorator_list = map(ast.unparse, node.decorator_list[::-1]), []
        # A cache would hide a function from all the tests that cover it but the first.
        kept = [d for d in decorators if not re.match(r"(functools\.)?(lru_)?cache\b", d)]
        return [node, *(ast.parse(f"{node.name} = {d}({node.name})").body[0] for d in kept)]


def copy_project():
    for folder in ("iwstats", "tests"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", ".")
    for path in Path("iwstats").rglob("*.py"):
        tree = Undecorate().visit(ast.parse(path.read_bytes()))
        path.write_text(ast.unparse(tree), "utf-8")


def generate(workers):
    """Write all the mutants. A run then finds them up to date."""
    from mutmut.__main__ import copy_src_dir, create_mutants

    Path("mutants").mkdir()
    copy_src_dir()
    create_mutants(workers)


def mutants():
    """Each mutant's file, and the exit code of its tests if they have run, by its name."""
    return {
        name: (meta.relative_to("mutants").with_suffix(""), code)
        for meta in sorted(Path("mutants").rglob("*.py.meta"))
        for name, code in json.loads(meta.read_bytes())["exit_code_by_key"].items()
    }


def report(names, population):
    """Print each mutant that was not killed, each file's tally, and the score.

    Only a failed test kills. A timeout may be an endless loop, or just a busy machine.
    """
    from mutmut.mutation.diff_apply import get_diff_for_mutant
    from mutmut.stats import status_by_exit_code

    results, tallies = mutants(), {}
    for name in sorted(names):
        path, code = results[name]
        status = status_by_exit_code[code]
        tallies.setdefault(str(path), Counter())[status] += 1
        if status != "killed":
            diff = get_diff_for_mutant(name, path=path)
            print(f"{name}: {status}", *re.findall(r"(?m)^[-+] .*", diff), sep="\n")
    total = sum(tallies.values(), Counter())
    for path, tally in {**tallies, "all": total}.items():
        print(f"{path:46}", ", ".join(f"{count} {status}" for status, count in tally.items()))

    score = stats.binomtest(total["killed"], len(names))
    print(f"{score.k} of {score.n} mutants were killed, or {score.statistic:.1%}.")
    if len(names) < population:
        low, high = score.proportion_ci(0.95, method="exact")
        print(f"The 95% interval for the share of all {population:,} is {low:.1%} to {high:.1%}.")


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=["*"], help="of mutants' names, such as '*.closed_form.*'"
    )
    parser.add_argument("--sample", type=int, help="run only so many mutants, drawn at random")
    parser.add_argument("--seed", type=int, default=0, help="of that draw (default: 0)")
    parsed = parser.parse_args()
    if parsed.sample is not None and parsed.sample < 1:
        parser.error(f"--sample must be at least 1, not {parsed.sample}")
    return parsed


def main():
    options = arguments()
    workers = int(os.environ.get("MUTATION_WORKERS", os.cpu_count()))
    # pytest starts once for each mutant, and its plugins would take most of that time.
    os.environ.update(NUMBA_DISABLE_JIT="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        copy_project()
        generate(workers)
        chosen = options.patterns
        names = [name for name in mutants() if any(fnmatch(name, each) for each in chosen)]
        if not (population := len(names)):
            return f"no mutant's name matches {' or '.join(chosen)}"
        if options.sample:
            sample = random.Random(options.seed).sample(names, min(options.sample, population))
            names = chosen = sample
        mutmut = Path(sys.executable).with_name("mutmut")
        if failed := subprocess.call([mutmut, "run", "--max-children", str(workers), *chosen]):
            return failed
        report(names, population)
    return 0


if __name__ == "__main__":
    sys.exit(main())
