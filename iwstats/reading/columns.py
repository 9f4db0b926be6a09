"""Finding a column by its name, however the name is capitalised or spaced."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

# An error shows no more of a header than this.
_SHOWN_NAMES = 12
_SHOWN_CHARACTERS = 40


def words(name: str) -> str:
    """A name in lower case, with one underscore between words: "Log Loss" gives "log_loss"."""
    plain = unicodedata.normalize("NFKC", name).lstrip("#")
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", plain)
    return re.sub(r"[\s_-]+", "_", parted.strip().casefold())


def _letters(name: str) -> str:
    return words(name).replace("_", "")


def named(names: Sequence[str], *wanted: str) -> list[int]:
    """The positions of the wanted names. An exact match hides those that are spelled otherwise."""
    exact = [column for column, name in enumerate(names) if name in wanted]
    return exact or alike(names, *wanted)


def alike(names: Sequence[str], *wanted: str) -> list[int]:
    """The positions of the wanted names, in any spelling."""
    spellings = set(map(_letters, wanted))
    return [column for column, name in enumerate(names) if _letters(name) in spellings]


def listed(names: Sequence[str]) -> str:
    """Names for an error message."""
    shown = [repr(name[:_SHOWN_CHARACTERS]) for name in names[:_SHOWN_NAMES]]
    return ", ".join(shown) + (", ..." if len(names) > _SHOWN_NAMES else "")


@dataclass(frozen=True)
class Role:
    """A column that is needed: the name that the user gave, or else one of its usual names."""

    option: str
    given: str | None = None
    usual: tuple[str, ...] = ()

    def candidates(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns that could play this role."""
        return alike(names, *self.usual) if self.given is None else named(names, self.given)

    def column(self, names: Sequence[str]) -> int:
        """The position of the one column that plays it."""
        found = self.candidates(names)
        if not found:
            raise ValueError(self.absence(names, "the table"))
        if len(found) > 1:
            both = " and ".join(f"{column + 1} ({names[column]!r})" for column in found[:2])
            raise ValueError(f"columns {both} both fit: rename one, or choose with {self.option}")
        return found[0]

    def absence(self, names: Sequence[str], where: str) -> str:
        """What to say of a header that lacks it."""
        name = self.usual[0] if self.given is None else self.given
        return (
            f"no column is named {name!r}; {where} has {listed(names)}: "
            f"name the column with {self.option}"
        )
