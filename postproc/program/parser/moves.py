"""The blocks that move: lines, arcs, homing and cycles, one by one or as a table."""

import re
from itertools import pairwise
from math import isnan, tau

import numpy as np

from postproc.arrays import Floats
from postproc.motion import Arc
from postproc.program.instructions import Home
from postproc.program.parser.arcs import PLANES, centre_from_radius, swept_angle
from postproc.program.parser.block import Block, BlockError
from postproc.program.parser.bulk import CIRCLE_WORDS, Table, carried
from postproc.program.parser.canned import CYCLES, CannedCycles
from postproc.program.parser.modes import MOTIONS, Modes
from postproc.program.parser.setup import VECTOR
from postproc.program.parser.state import ModalState

_ABSOLUTE = re.compile(r"G0*90(?![.\d])", re.I)
_MOST_TURNS = 10_000
_NORMALS = {(axis, sense): sense * np.eye(3)[axis] + 0.0 for axis in range(3) for sense in (1, -1)}


class Moves:
    """Runs the motion group, and the codes that take the axis words in its place."""

    def __init__(self, state: ModalState, modes: Modes) -> None:
        self.state, self.modes, self.cycles = state, modes, CannedCycles(state)
        self._before_cycles: float | None = None

    def run(self, block: Block) -> None:
        state, special = self.state, self._choose(block) if block.g else None
        if special in (52, 92):
            if state.vectors and block.words.keys() & set(VECTOR):
                raise BlockError(f"G{special:g} cannot shift a tool vector", "Take out I, J and K.")
            self.modes.shift(special, self._values(block))
        elif special:
            self._go_home(block)
        elif state.motion in CYCLES and 53 not in block.g:
            self.cycles.run(block, state.motion)
        elif state.motion in (2, 3) and 53 not in block.g:
            self._arc(block, state.motion)
        elif state.motion in (2, 3) and block.words.keys() & state.axes:
            raise BlockError("an arc in machine coordinates is not read", "Write it with G0 or G1.")
        elif values := self._values(block):
            self._straight(block, values)

    def home(self, axes: list[int]) -> None:
        """These axes, or else all, go to a place that only the machine knows."""
        state = self.state
        axes = axes or list(range(len(state.setup.axes)))
        state.forget(axes)
        state.recorder.add(Home(tuple(state.setup.axes[axis] for axis in axes), state.line))

    def run_table(self, table: Table, *, machine: bool) -> bool:
        """Run absolute G0 to G3 blocks. False if one must go word by word, and none was run."""
        state = self.state
        if machine and state.setup.slicer:
            return False
        moving = ~(np.isnan(table.values).all(axis=1) & np.isnan(table.circles).all(axis=1))
        codes = carried(table.codes, np.nan if state.motion is None else state.motion)
        feeds = table.feeds if state.feed_mode == 93 else carried(table.feeds, state.feed)
        rapid = (codes == 0) & ~(state.setup.slicer & (feeds > 0))
        if not (moving.any() and (rapid | ((codes <= 3) & (feeds > 0)) | ~moving).all()):
            return False
        targets = self._targets(table.values[moving], machine=machine)
        try:
            arcs = self._arcs(targets, codes[moving], table.circles[moving], machine=machine)
        except BlockError:
            return False
        self.cycles.cancel()
        state.motion, state.feed = float(codes[-1]), float(np.nan_to_num(feeds[-1]))
        rapid, lines = rapid[moving], state.line + table.rows[moving]
        rates = np.where(rapid, np.nan, feeds[moving] * state.feed_scale())
        for first, last in pairwise(
            [0, *(np.flatnonzero(np.diff(rapid)) + 1).tolist(), len(rapid)]
        ):
            mode, part = state.mode(rapid=bool(rapid[first]), machine=machine), slice(first, last)
            own = (
                {row - first: arcs[row] for row in range(first, last) if row in arcs}
                if arcs
                else {}
            )
            state.recorder.moves(mode, targets[part], rates[part], lines[part], own)
        state.arrive(targets[-1].tolist(), machine=machine)
        return True

    def _arcs(
        self, targets: Floats, codes: Floats, circles: Floats, *, machine: bool
    ) -> dict[int, Arc]:
        """By row, from (blocks, names) targets, their motion codes and their `CIRCLE_WORDS`."""
        curved = codes >= 2
        if not np.isnan(circles[~curved]).all() or (machine and curved.any()):
            raise BlockError("the words of an arc stand in another block")
        if not curved.any():
            return {}
        rows, starts = np.flatnonzero(curved), np.vstack([self.state.work, targets[:-1]])
        columns = (
            rows,
            starts[rows],
            targets[rows],
            codes[rows],
            circles[rows] * self.state.length_unit(),
        )
        return {
            row: self._circle(
                start, end, code, {a: v for a, v in zip(CIRCLE_WORDS, words, strict=True) if v == v}
            )
            for row, start, end, code, words in zip(
                *(column.tolist() for column in columns), strict=True
            )
        }

    def _choose(self, block: Block) -> float | None:
        """Set the motion mode, and give the code that takes the axis words in its place."""
        motions = [code for code in block.g if code in MOTIONS]
        specials = [code for code in block.g if code in (28, 30, 52, 92)]
        if len(motions) > 1 or len(specials) > 1:
            raise BlockError("the block has two codes that take its axis words")
        state = self.state
        if state.motion not in CYCLES:
            self._before_cycles = state.motion
        if motions or 80 in block.g:
            # On a Fanuc control, G80 brings back the motion mode from before the cycles.
            state.motion = motions[0] if motions else self._before_cycles
            if state.motion not in CYCLES:
                self.cycles.cancel()
        return specials[0] if specials else None

    def _values(self, block: Block) -> dict[int, float]:
        """Take the axis words, in mm and degrees, by the index of their axis."""
        state, words = self.state, block.words
        axes = state.index if state.vectors else state.axes
        return {
            axes[name]: state.value(name, words.pop(name)) * state.scale(name)
            for name in [name for name in words if name in axes]
        }

    def _target(self, values: dict[int, float], *, machine: bool = False) -> list[float]:
        state = self.state
        target = (state.machine if machine else state.work).copy()
        for axis, value in values.items():
            if state.vectors and state.setup.names[axis] in VECTOR:
                for index in (state.index[name] for name in VECTOR):
                    target[index] = values.get(index, 0.0)
            elif state.incremental or (axis == state.filament and state.incremental_filament):
                target[axis] = value + (self._origin(axis) if isnan(target[axis]) else target[axis])
            elif axis in state.wrapped:
                target[axis] = state.reached(axis, target[axis], value)
            else:
                target[axis] = value if machine else value + state.shift[axis]
        return target

    def _targets(self, values: Floats, *, machine: bool) -> Floats:
        """(blocks, names) positions, from (blocks, axes) words."""
        state = self.state
        here = np.array(state.machine if machine else state.work)
        words = np.full((len(values), len(here)), np.nan)
        words[:, list(state.axes.values())] = values * [state.scale(name) for name in state.axes]
        targets = words.copy() if machine else words + state.shift
        if state.filament is not None and state.incremental_filament:
            targets[:, state.filament] = here[state.filament] + np.nancumsum(
                words[:, state.filament]
            )
        for axis in state.wrapped:
            last = float(here[axis])
            for row in np.flatnonzero(~np.isnan(words[:, axis])).tolist():
                word = float(words[row, axis])
                targets[row, axis] = last = state.reached(axis, last, word)
        return carried(targets, here)

    def _only_steps(self, axis: int) -> bool:
        """Whether the program gives this axis nothing but steps, from its start to its end."""
        state = self.state
        if state.recorder.named(axis):
            return False
        if not (absolute := _ABSOLUTE.search(state.text, state.at)):
            return True
        word = re.compile(rf"^[^(;\n]*{state.setup.names[axis]}[ =]*[-+.\d]", re.I | re.M)
        return not word.search(state.text, state.text.rfind("\n", 0, absolute.start()) + 1)

    def _origin(self, axis: int) -> float:
        """Where a step starts on an axis that is not known."""
        name = self.state.setup.names[axis]
        if not self._only_steps(axis):
            raise BlockError(
                f"{name} steps from a place that the program has not given",
                "Move there under G90 first, or state it with G92.",
            )
        self.modes.shift(92, {axis: 0.0})
        self.state.assumed.append(
            f"The program only steps {name}, and is taken to start at {name}0."
        )
        return 0.0

    def _straight(self, block: Block, values: dict[int, float]) -> None:
        state, machine = self.state, 53 in block.g
        if state.motion is None and not machine:
            raise BlockError("the axis words have no G0, G1, G2 or G3 before them")
        if machine and state.incremental:
            raise BlockError("G53 needs absolute words", "Write G90 before it.")
        if machine and state.filament in values:
            raise BlockError("extrusion under G53 is not read", "Write the move without G53.")
        # Marlin makes G0 at the feed too.
        rapid = state.motion != 1 and not (state.setup.slicer and state.feed)
        if state.incremental and (rapid or state.setup.slicer):
            # Such as a lift at the start. Like homing, it ends where only the machine knows.
            unknown = (a for a in values if a < len(state.setup.axes) and isnan(state.work[a]))
            lost = [axis for axis in unknown if not self._only_steps(axis)]
            if lost:
                self.home(lost)
            if not (values := {axis: values[axis] for axis in values.keys() - lost}):
                return
        target = self._target(values, machine=machine)
        state.go(state.mode(rapid=rapid, machine=machine, stop=9 in block.g), target)

    def _go_home(self, block: Block) -> None:
        """G28 and G30 first pass through the point that their words give."""
        state = self.state
        if 30 in block.g:
            block.drop("P")
        values = via = self._values(block)
        if state.incremental:
            via = {axis: step for axis, step in via.items() if step and not isnan(state.work[axis])}
        if via:
            state.go(state.mode(rapid=True), self._target(via))
        self.home([axis for axis in values if axis < len(state.setup.axes)])

    def _arc(self, block: Block, code: float) -> None:
        state = self.state
        lengths = {
            address: state.value(address, block.words.pop(address)) * state.length_unit()
            for address in CIRCLE_WORDS
            if address in block.words
        }
        if not (values := self._values(block)) and not lengths:
            return
        if (turns := block.whole("P")) is not None and not 1 <= turns <= _MOST_TURNS:
            raise BlockError(f"an arc makes 1 to {_MOST_TURNS:,} turns")
        start, target = state.known(), self._target(values)
        arc = self._circle(start, target, code, lengths, turns or 1)
        state.go(state.mode(rapid=False, stop=9 in block.g), target, arc)

    def _circle(
        self,
        here: list[float],
        target: list[float],
        code: float,
        lengths: dict[str, float],
        turns: int = 1,
    ) -> Arc:
        """The arc of a G2 or G3 block whose `CIRCLE_WORDS` are these lengths."""
        state, sense = self.state, 1 if code == 3 else -1
        first, second, normal = PLANES[state.plane]
        across, up = state.index.get("XYZ"[first]), state.index.get("XYZ"[second])
        if across is None or up is None:
            raise BlockError("an arc needs the two axes of its plane")
        start, end = (here[across], here[up]), (target[across], target[up])
        if isnan(start[0] + start[1]):
            raise BlockError("the arc's start is not known", "Move there first.")
        if lengths.pop(VECTOR[normal], 0.0) and not state.absolute_centres:
            raise BlockError(f"{VECTOR[normal]} is no word of an arc under G{state.plane}")
        radius = lengths.pop("R", None)
        if bool(lengths) == (radius is not None):
            raise BlockError("an arc needs its centre or its radius, and not both")
        x, y = (state.shift[across], state.shift[up]) if state.absolute_centres else start
        centre = x + lengths.get(VECTOR[first], 0.0), y + lengths.get(VECTOR[second], 0.0)
        try:
            centre = centre if radius is None else centre_from_radius(start, end, radius, sense)
            angle = swept_angle(start, end, centre, sense, inch=state.unit != 1)
        except ValueError as error:
            raise BlockError(str(error)) from None
        point, unit = [0.0] * 3, state.setup.word_unit
        point[first], point[second] = centre[0] / unit, centre[1] / unit
        return Arc(np.array(point), _NORMALS[normal, sense], angle + tau * (turns - 1))
