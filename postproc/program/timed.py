"""The execution model of timed blocks: each takes the time that the plan gives it."""

from collections.abc import Iterator, Sequence

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.motion import (
    ControllerConstraints,
    Dwell,
    Event,
    Move,
    ResolvedPath,
    TimedEvent,
)
from postproc.parallel import mapped, sharing
from postproc.profile import Profile
from postproc.program.chords import timed_chords
from postproc.program.execution import Prediction
from postproc.program.grid import BlockGrid
from postproc.program.instructions import Action, Approach, Blocks, Instruction, Program
from postproc.program.sequence import SequenceModel, running_order
from postproc.program.trace import WordsOf
from postproc.result import Plan


class TimedBlocks(SequenceModel):
    """Cuts each move into straight blocks that stay in the tolerance, and places the events.

    Attributes:
        shortest_block, longest_block: seconds.
        chord_errors: as in `ControllerConstraints`.
        whole_cycles: every block lasts a whole multiple of the shortest, so an output in motion
            waits for the next cycle. Otherwise a block ends exactly at each.
        keeps_still_blocks: a block without travel still takes its time on this controller.
        rest_time: seconds that each move takes beyond its blocks.
    """

    longest_block = 10.0
    chord_errors = 1.0
    whole_cycles = True
    keeps_still_blocks = False
    rest_time = 0.0

    def __init__(
        self,
        profile: Profile,
        words_of: WordsOf,
        shortest_block: float,
        stops_for: tuple[type[Event], ...] = (),
    ) -> None:
        super().__init__(profile, words_of)
        self.shortest_block, self.stops_for = shortest_block, stops_for
        self._chosen: dict[Move, Ints] = {}

    def constraints(self, track: ResolvedPath) -> ControllerConstraints:
        words = self.words_of(track.tool)
        return ControllerConstraints(
            limits=self.profile.limits,
            coordinates=words,
            shortest_block=self.shortest_block,
            chord_errors=self.chord_errors,
            # A straight line between poses bends with the joints' speeds too, which takes room.
            share=0.01 if words.linear else 0.5,
            stops_for=self.resting_kinds(track),
            switch_step=self.shortest_block * self.whole_cycles,
        )

    def knots(self, grid: BlockGrid) -> Ints:
        """Where the blocks of a move begin and end."""
        return timed_chords(grid, self.chord_errors)

    def corners(self, plan: Plan, move: Move, events: Floats) -> Floats:
        """Further times in a move at which a block must end, beside those of its events."""
        return np.empty(0)

    def paced(self, grid: BlockGrid, blocks: Blocks, before: Blocks | None) -> Blocks:
        """A whole move's straight blocks, as this controller is to run them.

        Args:
            before: the blocks of the move before, if there is one.
        """
        return blocks

    def predict(self, program: Program, plan: Plan) -> Prediction:
        moves = sum(isinstance(run, Blocks) and run.last for run in program)
        return Prediction(plan.trajectory.duration + self.rest_time * moves)

    def build(self, plan: Plan) -> Program:
        """A move's knots depend on no other move, so processes can share that work."""
        runs = [(plan.moves[x[0]], x[1]) for x in running_order(plan) if isinstance(x, tuple)]
        if len(runs) > 2 and sharing():
            found = mapped(lambda run: self.knots(self._grid(plan, *run)), runs)
            self._chosen = {move: knots for (move, _), knots in zip(runs, found, strict=True)}
        return super().build(plan)

    def run(
        self,
        plan: Plan,
        moves: Sequence[Move],
        events: Sequence[TimedEvent],
        here: Approach,
        before: Blocks | None,
    ) -> Iterator[Instruction]:
        (move,) = moves
        times, grid = np.array([timed.time for timed in events]), self._grid(plan, move, events)
        knots = self._chosen.pop(move) if move in self._chosen else self.knots(grid)
        knots, points = self._rounded(grid, knots, here.target)
        count, ends = len(knots) - 1, grid.times(knots)
        blocks = Blocks(
            targets=points[1:], start=points[0], durations=np.diff(ends), plan_times=ends
        )
        if count:
            blocks = self.paced(grid, blocks, before)
        else:
            yield Action(Dwell(0.0, move.end - move.start), 0, False, here.target, move.start)
        marks = np.searchsorted(knots, grid.knots_at(times), "right") - 1
        yield from self.between_events(blocks, marks.tolist(), events)

    def _grid(self, plan: Plan, move: Move, events: Sequence[TimedEvent]) -> BlockGrid:
        times, words = np.array([timed.time for timed in events]), self.words_of(move.track.tool)
        fixed = np.union1d(times, self.corners(plan, move, times))
        return BlockGrid(
            plan, move, words, self.shortest_block, self.longest_block, fixed, self.whole_cycles
        )

    def _rounded(self, grid: BlockGrid, knots: Ints, start: Floats) -> tuple[Ints, Floats]:
        """A block that rounds to no travel would take no time, so it joins the next one."""
        points, words = grid.points(knots), grid.coordinates
        points[0] = start
        if not words.linear:
            steps = np.diff(points, axis=0)
            points[1:] += np.cumsum(np.rint(words.wrapped(steps) - steps), axis=0)
        if not self.keeps_still_blocks:
            kept = np.append(True, (np.abs(np.diff(points, axis=0)) > 1e-10).any(axis=1))
            knots, points = knots[kept], points[kept]
            knots[1:][-1:] = grid.cells
        return knots, points
