"""Parses G-code (ISO 6983 and RS274NGC) into a program, and refuses what it does not evaluate.

Runs of plain G0 to G3 blocks are converted in bulk. Every other line goes word by word.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, TypeAlias

from postproc.errors import InputError
from postproc.motion import Dwell
from postproc.program.instructions import Program
from postproc.program.parser.block import NUMBER, Block, BlockError
from postproc.program.parser.bulk import FEWEST_LINES, PlainBlocks
from postproc.program.parser.functions import COMMON, MARLIN_NOTES, Functions
from postproc.program.parser.modes import Modes
from postproc.program.parser.moves import Moves
from postproc.program.parser.setup import ParserSetup
from postproc.program.parser.state import ModalState

Handler: TypeAlias = Callable[[re.Match[str]], None]
_MACRO = re.compile(r"[#\[<]|^(?:N\d+\s*)?(?:O\d+\s*[A-Z]{2}|IF\b|WHILE\b|GOTO|END\d|DO\d)")
_FIRST_CODE = re.compile(r"(?:N\d+\s*)?(?:([GM])\s*(\d{1,9}(?:\.\d+)?)|([^\s,]{1,40}))", re.A)
# The ignored forms of these are counted where they are run, since the modal state needs them.
_STILL_RUN = ("M3", "M4", "G41", "G42")
_VALUES = {"G4": "PXU", "G43": "H", "M6": "T"}
_BESIDE_A_MOVE = {f"M{code}" for code in COMMON} | {"G9", "G40", "G43", "G49"}
_LONGEST_LINE = 1_000_000


class GCodeParser(ModalState):
    """Reads the G-code that most controls share. A subclass gives its control's spelling.

    Attributes:
        comment: matches a comment, with its text as the last group that took part.
        word: matches an address and its number.
        neutral: further G-codes that change neither the path nor its time.
        units: mm in the unit that each G-code chooses.
        machine_frame: the word that puts one block into machine coordinates.
        pointed: a number with no decimal point is never converted in bulk, so `value` sees it.
        phrases: patterns of whole lines, with their ends, and what to do for each.
        skipping: lines are passed over, and only their comments are looked at.
        needs_end: the program is refused if it stops before M2 or M30.
    """

    comment: ClassVar[re.Pattern[str]] = re.compile(r"\(((?:[^()]|\([^()]*+\))*+)\)|;(.*)")
    word: ClassVar[re.Pattern[str]] = re.compile(rf"([A-Z])[ \t]*+({NUMBER})", re.A)
    neutral: ClassVar[frozenset[float]] = frozenset()
    units: ClassVar[dict[float, float]] = {20: 25.4, 21: 1.0}
    machine_frame: ClassVar[str] = "G53"
    pointed: ClassVar[bool] = False

    def __init__(self, setup: ParserSetup) -> None:
        super().__init__(setup)
        self.modes = Modes(self, self.neutral, self.units)
        self.functions, self.moves = Functions(self), Moves(self, self.modes)
        self.phrases: list[tuple[re.Pattern[str], Handler]] = []
        self.skipping = self.needs_end = False
        labels = [self.label(name) for name in self.axes]
        self._plain = {
            machine: PlainBlocks(labels, self.machine_frame * machine, pointed=self.pointed)
            for machine in (False, True)
        }

    def label(self, name: str) -> str:
        """What stands before an axis's number."""
        return name

    def dwell(self, block: Block) -> float:
        """Take the seconds out of a G4 block."""
        if "P" in block.words:
            return self.seconds(block.words.pop("P"))
        for address in "S" if self.setup.slicer else "XU":
            if address in block.words:
                return abs(self.value(address, block.words.pop(address)))
        if not self.setup.slicer:
            raise BlockError("G4 has no time", "Give it as a P word.")
        return 0.0

    def remark(self, text: str) -> None:
        """Called with each comment's text."""

    def read(self, text: str, path: Path) -> Program:
        """Run a whole program, whose lines end in a line feed."""
        self.needs_end |= text[:1000].lstrip().startswith("%")
        self.include(text, path)
        if self.unknown:
            raise self._unknown_words()
        if (self.needs_end and not self.ended) or self.skipping:
            raise self.error("the program has no end", "The file may be cut off.")
        if not (self.ended or self.setup.slicer):
            self.assumed.append("The program has no M2 or M30, so check that the file is whole.")
        if any(self.word.search(self._code(line)) for line in text[self.at :].split("\n", 99)[:99]):
            self.left_out["the text after the program's end"] += 1
        self.text = ""  # The parser is in a reference cycle, and outlives this call.
        told = [
            f"Left out{kind}: "
            + ", ".join(f"{word} ({count:,})" for word, count in counts.items())
            + "."
            for kind, counts in (
                ("", self.left_out),
                (" what moves and switches nothing", self.notes),
            )
            if counts
        ]
        return Program(
            instructions=self.recorder.instructions(),
            axes=self.setup.axes,
            source=path,
            left_out=(*told, *self.assumed),
        )

    def include(self, text: str, path: Path) -> None:
        """Run the lines of the main program, or of one that it calls."""
        outer = self.path, self.line, self.text, self.at
        self.called = path if self.line else None
        self.path, self.line, self.at = path, 1, 0
        self.text = text if text.endswith("\n") else text + "\n"
        try:
            self._run_lines()
        except BlockError as error:
            raise self.error(error.cause, error.remedy) from None
        if outer[1]:
            (self.path, self.line, self.text, self.at), self.called = outer, None
        else:
            self.line -= 1

    def error(self, cause: str, remedy: str = "") -> InputError:
        # The words may quote the file, whose control characters must not reach a terminal.
        cause, remedy = ("".join(c if c.isprintable() else "?" for c in t) for t in (cause, remedy))
        return InputError(cause, place=f"{self.path}, line {self.line}", remedy=remedy)

    def statement(self, text: str) -> None:
        """Run one line, in capitals and without its comments."""
        if text[:1] in "%/O:" and not (text := self._without_mark(text)):
            return
        if (self.setup.slicer or self.setup.ignore) and self._takes_the_line(text):
            return
        parts = self.word.split(text)
        if not "".join(parts[::3]).strip():
            self.run(Block.of(zip(parts[1::3], parts[2::3], strict=True)))
        elif _MACRO.search(text):
            cause = f"{text[:60]!r} is a macro, which is not evaluated"
            raise BlockError(cause, "Export the program with plain numbers, and no loops or calls.")
        elif self.word.match(_first_code(text)):
            raise BlockError(f"{text[:60]!r} is not understood")
        else:
            self.unknown.setdefault(_first_code(text), self.line)

    def run(self, block: Block) -> None:
        """Run a block's words in the order of RS274NGC."""
        if self.setup.ignore:
            self._leave_out(block)
        if block.g:
            self.modes.set(block)
        dwell = Dwell(0, self.dwell(block), label="G4") if 4 in block.g else None
        if "F" in block.words or self.feed_mode == 93:
            self.feed = block.take("F") or 0.0
        if block.m or "S" in block.words or "T" in block.words:
            self.functions.before_move(block)
        if dwell:
            self.happen(dwell)
        self.moves.run(block)
        if block.m:
            self.functions.after_move(block)
        if block.words:
            self._unused(block)

    def _run_lines(self) -> None:
        text, slow_until = self.text, 0
        while self.at < len(text) and not self.ended:
            at = end = self.at
            if at >= slow_until and not self.skipping:
                end, slow_until = self._bulk()
            for pattern, handler in () if self.skipping or end > at else self.phrases:
                if found := pattern.match(text, at):
                    handler(found)
                    end = found.end()
                    break
            if end == at:
                end = text.index("\n", at) + 1
                self._line(text[at : end - 1])
            self.line += text.count("\n", at, end)
            self.at = end

    def _bulk(self) -> tuple[int, int]:
        """Run the plain blocks from here. Gives their end, and where to look for more."""
        text, at = self.text, self.at
        if self.incremental or self.unit is None or self.feed_mode == 95:
            return at, at
        for machine, plain in self._plain.items():
            if (end := plain.end(text, at)) > at:
                worth = text.count("\n", at, end) >= FEWEST_LINES
                worth &= self.setup.ignore.isdisjoint(
                    (*self.axes, *"FIJKR", "G0", "G1", "G2", "G3")
                )
                table = plain.table(text[at:end]) if worth else None
                return (end if table and self.moves.run_table(table, machine=machine) else at), end
        return at, at

    def _line(self, line: str) -> None:
        if len(line) > _LONGEST_LINE:
            raise BlockError(f"the line is over the limit of {_LONGEST_LINE:,} characters")
        if "(" in line or ";" in line:
            for found in self.comment.finditer(line):
                self.remark(found[found.lastindex or 0].strip())
        if not self.skipping and (text := self._code(line)):
            self.statement(text)

    def _code(self, line: str) -> str:
        if "(" in line or ";" in line:
            line = self.comment.sub(" ", line)
        return line.strip(" \t\0\x1a\xa0\ufeff").upper()

    def _without_mark(self, text: str) -> str:
        """The tape's marks, the program's number, and the slash of a block that may be skipped."""
        if text[0] == "%":
            self.ended |= self.recorder.has_moved and self.needs_end
            return ""
        if text[0] == "/":
            self.notes["the slash of blocks that a switch may skip"] += 1
            return text[1:].strip()
        if not re.fullmatch(r"[O:]\s*\d+", text):
            return text
        if self.recorder.has_moved:
            raise BlockError("a second program starts here", "Keep one program in a file.")
        return ""

    def _takes_the_line(self, text: str) -> bool:
        """Deal with a line that is all one command: an ignored one, or one of Marlin's."""
        name = _first_code(text)
        coded = self.word.fullmatch(name) and name[0] in "GM"
        if coded and self.setup.slicer:
            return self._marlin(name, text)
        if name not in self.setup.ignore or (
            coded and (name[0] == "M" or self.modes.knows(float(name[1:])))
        ):
            return False
        if not coded and self.word.match(name):
            return False
        self.left_out[name] += 1
        return True

    def _marlin(self, name: str, text: str) -> bool:
        """Each line is one code, and all its other words are that code's."""
        code = float(name[1:])
        if code in (COMMON if name[0] == "M" else (0, 1, 2, 3, 4, 17, 20, 21, 90, 91, 92)):
            return False
        if name == "G28":
            self.moves.home([self.axes[axis] for axis in "XYZ" if axis in text])
        elif name in ("M82", "M83"):
            self.incremental_filament = name == "M83"
        elif name in self.setup.ignore:
            self.left_out[name] += 1
        elif name[0] == "M" and code in MARLIN_NOTES:
            self.notes[name] += 1
        else:
            self.unknown.setdefault(name, self.line)
        return True

    def _leave_out(self, block: Block) -> None:
        """Take the ignored words out. A code takes its own values with it."""
        ignore, gone = self.setup.ignore, []
        for letter, codes in (("G", block.g), ("M", block.m)):
            for code in codes.copy():
                if (name := f"{letter}{code:g}") in ignore and name not in _STILL_RUN:
                    gone.append(name)
                    codes.remove(code)
                    block.drop(_VALUES.get(name, ""))
                    if letter == "G" and self.modes.takes_axes(code):
                        block.words.clear()
        addresses = ignore & block.words.keys()
        self.left_out.update([*gone, *addresses])
        block.drop(addresses)
        if gone and not (block.g or block.m) and gone[0] not in _BESIDE_A_MOVE:
            if block.words.keys() & self.axes:
                raise BlockError("the axis words may be a move, or belong to the ignored code")
            block.drop(block.words.keys() - {"F"})

    def _unused(self, block: Block) -> None:
        address = min(block.words)
        if others := [code for code in block.m if code not in COMMON]:
            self.unknown.setdefault(f"M{others[0]:g}", self.line)
        elif block.words.keys() <= {"D", "H"}:
            self.notes[address] += 1
        elif address in ("X", "Y", "Z", "A", "B", "C", "U", "V", "W") or len(address) > 1:
            axes = ", ".join(self.axes)
            raise BlockError(f"{address} is not an axis", f"The axes that are read are {axes}.")
        else:
            raise BlockError(f"{address}{block.words[address]} has no meaning in this block")

    def _unknown_words(self) -> InputError:
        names, self.line = list(self.unknown), min(self.unknown.values())
        shown = ", ".join(f"{name} (line {self.unknown[name]})" for name in names[1:20])
        cause = f"{names[0]} has no common meaning" + (f", nor has {shown}" if shown else "")
        ignore = ",".join([*sorted(self.setup.ignore), *names[:200]])
        remedy = f"If the job does without, give --ignore {ignore}."
        if self.setup.kept is not None and not self.setup.slicer and "M" in (n[0] for n in names):
            remedy += " To pass on an M-code that has no values, name it in --keep."
        return self.error(cause, remedy)


def _first_code(text: str) -> str:
    """A line's first code without its zeros, such as M6, or else its first word."""
    found = _FIRST_CODE.match(text)
    if not found:
        return text[:40]
    return found[3] or f"{found[1]}{float(found[2]):g}"
