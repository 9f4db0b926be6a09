"""Prints the timings as the tables of docs/methods/speed.md."""

from collections import defaultdict


def duration(seconds):
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{seconds / unit:.3g} {name}"


def pytest_terminal_summary(terminalreporter, config):
    tables = defaultdict(lambda: defaultdict(dict))
    for run in config._benchmarksession.benchmarks:
        info = run.extra_info
        tables[info["table"]][info["case"], info["floor"]][info["side"]] = run.stats.min
    for table, cases in tables.items():
        has_peers = any(len(sides) > 1 for sides in cases.values())
        has_floor = any(floor for _, floor in cases)
        head = [table, "time", *["times as fast as"] * has_peers, *["floor"] * has_floor]
        lines = [head, ["---"] * len(head)]
        for (name, floor), sides in cases.items():
            (_, ours), *others = sides.items()
            ratios = "; ".join(f"{side} {time / ours:,.1f}" for side, time in others)
            missed = floor and others and others[0][1] / ours < floor
            lines.append(
                [
                    name,
                    duration(ours),
                    ratios,
                    f"{floor:.2g}{' MISSED' if missed else ''}" if floor else "",
                ]
            )
        terminalreporter.line("")
        for line in lines:
            terminalreporter.line(f"| {' | '.join(line[: len(head)])} |")
