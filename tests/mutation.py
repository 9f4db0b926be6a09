"""Mutation testing: runs mutmut on a copy of the project, and reports the mutants that survive.

There is no score to reach: a survivor is worth a test only if users could tell the difference.
Arguments are patterns for mutants' names, such as ``iwstats.theory.*`` or ``*.closed_form.*``.
"""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parent.parent
DEAD = ("killed", "timeout")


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


def report(patterns):
    """Print each survivor and each module's tally."""
    from mutmut.mutation.diff_apply import get_diff_for_mutant
    from mutmut.stats import status_by_exit_code

    tallies = {}
    for meta in sorted(Path("mutants").rglob("*.py.meta")):
        path = meta.relative_to("mutants").with_suffix("")
        for name, code in json.loads(meta.read_bytes())["exit_code_by_key"].items():
            if any(fnmatch(name, pattern) for pattern in patterns):
                status = status_by_exit_code[code]
                tallies.setdefault(str(path), []).append(status in DEAD)
                if status not in DEAD:
                    diff = get_diff_for_mutant(name, path=path)
                    print(f"{name}: {status}", *re.findall(r"(?m)^[-+] .*", diff), sep="\n")
    tallies["all"] = [dead for tally in tallies.values() for dead in tally]
    for path, dead in tallies.items():
        print(f"{path:40}{sum(dead):5} of {len(dead):5} killed {sum(dead) / len(dead):7.1%}")


def main(patterns):
    # pytest starts once for each mutant, and its plugins would take most of that time.
    os.environ.update(NUMBA_DISABLE_JIT="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        copy_project()
        mutmut = Path(sys.executable).with_name("mutmut")
        workers = os.environ.get("MUTATION_WORKERS", str(os.cpu_count()))
        if failed := subprocess.call([mutmut, "run", "--max-children", workers, *patterns]):
            return failed
        report(patterns)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["*"]))
