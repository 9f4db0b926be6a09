"""Finding a table's header, its delimiter and the columns of losses and weights."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

DELIMITERS = ",;\t|"
SEARCHED_LINES = 100
_ANY_LOSS = re.compile(r"loss_.*|loss\d+|.*_loss")


@dataclass(frozen=True)
class Wanted:
    """The names that the user gave. Columns left unnamed are found by their usual names."""

    losses: Sequence[str] = ()
    weight: str | None = None
    log_weight: str | None = None


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]
    losses: list[int]
    weight: int
    log: bool


def find_header(lines: Iterable[str], wanted: Wanted) -> Header:
    """The first line that names a loss and a weight. What stands above it is a title."""
    if wanted.weight and wanted.log_weight:
        raise ValueError("give --weight or --log-weight, not both")
    nearest: tuple[tuple[int, int], str] | None = None
    for line, text in enumerate(islice(lines, SEARCHED_LINES), 1):
        for delimiter in DELIMITERS:
            names = _cells(text, delimiter)
            roles = _roles(names, wanted)
            if all(roles.values()):
                return _header(line, delimiter, names, roles, wanted)
            rank = sum(map(bool, roles.values())), len(names)
            if names and (nearest is None or rank > nearest[0]):
                missing = next(role for role, found in roles.items() if not found)
                shown = ", ".join(repr(name[:40]) for name in names[:12])
                nearest = rank, f"no column is named {missing}; line {line} has {shown}"
    if nearest is None:
        raise ValueError("there is no header: the table needs columns 'loss' and 'weight'")
    raise ValueError(f"{nearest[1]}: name the columns with --loss, and --weight or --log-weight")


def _cells(text: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _key(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_-]+", "_", plain.lstrip("#").strip())


def _roles(names: list[str], wanted: Wanted) -> dict[str, list[int]]:
    """The columns that fit each loss, and last those that fit the weight."""
    keys = [_key(name) for name in names]

    def usual(*known: str) -> list[int]:
        return [i for i, key in enumerate(keys) if key.replace("_", "") in known]

    def named(name: str) -> list[int]:
        same = [i for i, each in enumerate(names) if each == name]
        return same or [i for i, key in enumerate(keys) if key == _key(name)]

    roles = {f"{name!r} (--loss)": named(name) for name in wanted.losses}
    if not roles:
        models = {f"{name!r}": named(name) for name in names if _ANY_LOSS.fullmatch(_key(name))}
        alone = usual("loss", "losses")
        roles = models if len(models) > 1 and not alone else {"'loss'": alone}
    if weight := wanted.weight or wanted.log_weight:
        return roles | {f"{weight!r} (the weight)": named(weight)}
    return roles | {
        "'weight' or 'log_weight'": usual("weight", "weights", "logweight", "logweights")
    }


def _header(
    line: int, delimiter: str, names: list[str], roles: dict[str, list[int]], wanted: Wanted
) -> Header:
    for role, found in roles.items():
        if len(found) > 1:
            both = " and ".join(f"{i + 1} ({names[i]!r})" for i in found[:2])
            raise ValueError(
                f"line {line}: columns {both} both fit {role}: rename one, or choose with "
                "--loss, --weight or --log-weight"
            )
    *losses, weight = (found[0] for found in roles.values())
    if weight in losses:
        raise ValueError(f"column {names[weight]!r} cannot be both a loss and the weight")
    log = _key(names[weight]).replace("_", "").startswith("logweight")
    if wanted.weight and log:
        raise ValueError(f"column {names[weight]!r} is named as logs: use --log-weight for it")
    return Header(line, delimiter, names, losses, weight, log or bool(wanted.log_weight))
