"""Tables as plain text."""

from collections.abc import Iterable, Sequence


def table(rows: Iterable[Sequence[object]], style: str = "plain") -> str:
    """Left-aligned columns, with floats to six digits. The style "github" gives Markdown."""
    # Imported here, so that the command line starts quickly.
    from tabulate import tabulate

    cells = [[f"{c:.6g}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    headers = () if style == "plain" else "firstrow"
    return tabulate(cells, headers, tablefmt=style, disable_numparse=True)
