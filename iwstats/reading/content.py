"""From a file to its bytes, and from bytes to text."""

import gzip
import re
import zlib
from io import BytesIO
from typing import BinaryIO

import charset_normalizer

MAX_BYTES = 250 * 10**6
MAX_LINES = 5 * 10**6
_GZIP = b"\x1f\x8b"
# In order of preference. Latin-1 decodes anything, which lets unused columns be in any code page.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1"]
# A table of numbers does not look like prose, so no text is turned down for looking odd.
_ANY_ODDNESS = 1000.0
# How the formats that people try, and that are not read, begin.
_OTHER_FORMATS = {
    rb"PK\x03\x04": "an xlsx workbook or a zip archive",
    rb"\xd0\xcf\x11\xe0": "an xls workbook",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, but not by gzip",
    rb"ARROW1": "in Arrow's Feather format",
    rb"\x93NUMPY": "a NumPy array",
}
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\[')
_ADVICE = "save it as CSV or Parquet"


def read_bytes(stream: BinaryIO) -> bytes:
    """A file's content, unpacked if gzip has packed it."""
    content = stream.read(MAX_BYTES + 1)
    check_size(size=len(content))
    if content.startswith(_GZIP):
        try:
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(MAX_BYTES + 1)
        except (EOFError, OSError, zlib.error) as error:
            raise ValueError(f"the gzip file is damaged or cut short: {error}") from None
        check_size(size=len(content))
    return content


def check_size(size: int = 0, lines: int = 0) -> None:
    if size > MAX_BYTES or lines > MAX_LINES:
        raise ValueError(
            f"a table is limited to {MAX_BYTES // 10**6} MB and {MAX_LINES:,} lines: "
            "call iwstats from Python for more"
        )


def decode(content: bytes) -> str:
    """The text of a file, without its byte-order mark."""
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=_ANY_ODDNESS, preemptive_behaviour=False
    )
    text = str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=""))
    if "\0" in text:
        raise ValueError("the file holds NUL bytes, so it is not text: save it in UTF-8")
    return text.lstrip("\ufeff")


def table_text(content: bytes) -> bytes:
    """A table's text in UTF-8, with a line feed at the end of every line."""
    for start, name in _OTHER_FORMATS.items():
        if re.match(start, content):
            raise ValueError(f"the file is {name}: {_ADVICE}")
    text = decode(content)
    if _JSON.match(text):
        raise ValueError(f"the file is JSON or JSON lines: {_ADVICE}")
    lines = text.encode()
    if b"\r" in lines:
        lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    check_size(lines=lines.count(b"\n"))
    # Old Windows programs end a file with Ctrl-Z.
    return lines.rstrip(b"\n\x1a") + b"\n"
