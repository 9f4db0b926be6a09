"""Files and figures that are written whole or not at all."""

import io
import os
import re
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each format's metadata leaves out the date, so that the same figure gives the same bytes.
_FIGURE_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
# Text in an SVG stays text, so the viewer's fonts supply the scripts that Matplotlib's lacks.
_SVG_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "iwstats"}
# Control characters have no glyph, and XML forbids most of them and the others listed here.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that no reader ever finds half of it."""
    draft = path.with_name(f".iwstats.{secrets.token_hex(8)}")
    try:
        draft.write_bytes(content)
        os.replace(draft, path)
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def figure_format(path: str | Path) -> str:
    """The format that a file's name asks for."""
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in _FIGURE_METADATA:
        raise ValueError(f"a figure's name must end in .png, .pdf or .svg, not {Path(path).name!r}")
    return form


def figure_bytes(figure: "Figure", form: str, dpi: float = 200) -> bytes:
    """The content of a PNG, PDF or SVG file."""
    from matplotlib import rc_context

    file = io.BytesIO()
    with rc_context(_SVG_STYLE):
        figure.savefig(file, format=form, dpi=dpi, metadata=_FIGURE_METADATA[form])
    return file.getvalue()


def write_figure(figure: "Figure", path: str | Path, dpi: float = 200) -> None:
    """Write a figure whole, in the format of its name."""
    write_whole(Path(path), figure_bytes(figure, figure_format(path), dpi))


def figure_label(name: object) -> str:
    """A user's name for something, as Matplotlib must be given it to show it as it is.

    A control character is spelled as its escape, and a dollar sign does not start mathematics.
    """
    spelled = _UNPRINTABLE.sub(lambda found: ascii(found[0]).strip("'"), str(name))
    return spelled.replace("$", r"\$")
