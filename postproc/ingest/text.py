"""Opens text files, and words for messages."""

import io
from typing import IO, TextIO

from postproc.ingest.reader import Request

# Windows-1252 holds all of Latin-1's printed characters, among them °, µ and ².
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_HEAD_BYTES = 200_000


def _encoding(head: bytes) -> str:
    import chardet

    found = chardet.detect(head, include_encodings=_ENCODINGS)["encoding"]
    return "utf-8" if found is None or found == "ascii" else found


def text_of(head: bytes) -> str:
    """A file's first bytes as text, for `Reader.recognises`."""
    return head.decode(_encoding(head), errors="replace")


def as_text(file: IO[bytes]) -> TextIO:
    """A stream of bytes that can seek, as Unicode with any line ending."""
    encoding = _encoding(file.read(_HEAD_BYTES))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors="replace")


def open_text(request: Request, limit: int) -> TextIO:
    """The file as Unicode with any line ending, unless it has more than `limit` bytes."""
    check_size(request, request.path.stat().st_size, limit)
    return as_text(request.path.open("rb"))


def check_size(request: Request, size: int, limit: int) -> None:
    """Refuse a file of `size` bytes that is over its format's limit."""
    if size > limit:
        raise request.error(
            f"has {size / 2**20:,.0f} MB, over the limit of {limit / 2**20:,.0f} MB for its format",
            remedy="Split it.",
        )


def counted(number: int, noun: str) -> str:
    """`2 gaps`, or `1 gap`."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"
