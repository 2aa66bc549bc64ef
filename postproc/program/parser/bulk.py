"""Converts runs of plain G0 to G3 blocks to arrays, about ten times as fast as line by line."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from postproc.arrays import Floats, Ints

# Below this many lines, the arrays cost more than they save. The most bounds their memory.
FEWEST_LINES, _MOST_LINES = 8, 50_000
CIRCLE_WORDS = "IJKR"
_COMMENT = re.compile(rb";[^\n]*")
_ONLY_NUMBERS = bytes(c if chr(c) in "0123456789.-+" else 32 for c in range(256))


class Table(NamedTuple):
    """The words of each block that has any. NaN stands for a word that is not there.

    Attributes:
        rows: (blocks,) the line of each, counted from the run's first as 0.
        codes: (blocks,) 0 to 3, the motion code.
        values: (blocks, axes).
        feeds: (blocks,).
        circles: (blocks, 4) the `CIRCLE_WORDS`.
    """

    rows: Ints
    codes: Floats
    values: Floats
    feeds: Floats
    circles: Floats


class PlainBlocks:
    """Finds and converts blocks of the form `[N1] [prefix] [G0 to G3] words`.

    Args:
        labels: what stands before each axis's number, such as `X` or `RA1=`.
        prefix: what each block must begin with, such as `G53`.
        pointed: every number must have a decimal point.
    """

    def __init__(self, labels: Sequence[str], prefix: str = "", *, pointed: bool = False) -> None:
        self._prefix = prefix.encode()
        number = r"[-+]?+(?:[0-9]{1,9}+\.[0-9]*+|\.[0-9]++" + (")" if pointed else "|[0-9]{1,9}+)")
        # Each label becomes one small letter, which no plain block holds.
        self._long = {
            label.encode(): bytes([ord("a") + index])
            for index, label in sorted(enumerate(labels), key=lambda entry: -len(entry[1]))
            if len(label) > 1
        }
        letters = [self._long.get(label.encode(), label.encode())[0] for label in labels]
        self._columns = np.zeros(256, np.intp)
        self._columns[[*CIRCLE_WORDS.encode(), *b"FGN"]] = len(labels) + np.arange(7)
        self._columns[letters] = np.arange(len(labels))
        short = "".join(label for label in labels if len(label) == 1)
        address = "|".join(
            [f"[F{CIRCLE_WORDS}{short}]", *(re.escape(label.decode()) for label in self._long)]
        )
        lead = rf"{re.escape(prefix)} " if prefix else ""
        head = rf"(?:N[0-9]{{1,9}}+)?+ *+{lead}(?:G0?[0-3](?![0-9.]))?+"
        block = rf"{head}(?: *+(?:{address}) ?+{number})*+"
        # A comment with a colon may be one of ours, unless it has the form of a slicer's.
        comment = r"(?:;[^:\n]*+|;[A-Z_]++(?<!START):[^\n]*+)?+"
        self._run = re.compile(rf"(?:{block} *+{comment}\n){{0,{_MOST_LINES}}}+")

    def end(self, text: str, at: int) -> int:
        """Where the plain blocks that start at `at` end."""
        found = self._run.match(text, at)
        return found.end() if found else at

    def table(self, text: str) -> Table | None:
        """None if a block has one word twice."""
        data = text.encode()
        if b";" in data:
            data = _COMMENT.sub(b"", data)
        if self._prefix:
            data = data.replace(self._prefix + b" ", b" " * (len(self._prefix) + 1))
        for label, letter in self._long.items():
            data = data.replace(label, letter.ljust(len(label)))  # Faster than one that shrinks.
        characters = np.frombuffer(data, np.uint8)
        marks = characters[(characters >= ord("A")) | (characters == ord("\n"))]
        ends = marks == ord("\n")
        rows, columns = np.cumsum(ends)[~ends], self._columns[marks[~ends]]
        words = np.full((int(ends.sum()), self._columns.max() + 1), np.nan)
        if len(rows):
            words[rows, columns] = np.fromstring(data.translate(_ONLY_NUMBERS), sep=" ")
        if np.count_nonzero(words == words) < len(rows):
            return None
        used = np.flatnonzero((words[:, :-1] == words[:, :-1]).any(axis=1))
        return Table(used, words[used, -2], words[used, :-7], words[used, -3], words[used, -7:-3])


def carried(values: Floats, before: Floats | float) -> Floats:
    """(rows, ...) values in which each NaN is the last number above it, or else `before`."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    rows = np.arange(1, len(values) + 1).reshape(-1, *[1] * (values.ndim - 1))
    last = np.maximum.accumulate(np.where(missing, 0, rows), axis=0)
    return np.take_along_axis(np.concatenate([np.array([before]), values]), last, axis=0)
