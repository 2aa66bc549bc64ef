"""One move on the grid of its blocks, and the search for few blocks that cover it."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.motion import Move
from postproc.program.chord_error import TARGET, ChordError
from postproc.program.coordinates import Coordinates
from postproc.result import Plan

# Given all knots and the indices of some blocks: their usage, and the knot at which to cut each.
Measure: TypeAlias = Callable[[Ints, Ints], tuple[Floats, Ints]]

_ROUNDS = 3


class BlockGrid:
    """Blocks begin and end at knots: whole numbers of cells from the move's start.

    Unless cells must be whole cycles, those between two events are stretched evenly, so that a
    knot lies on each event. An event less than a cell from another, or from an end, shares a knot.

    Attributes:
        cell: seconds, the shortest block.
        fixed: knots that must stay: both ends, and those of events.
        flat_out: the move runs at the machine's limits, so its speed is no part of a process.
    """

    def __init__(
        self,
        plan: Plan,
        move: Move,
        coordinates: Coordinates,
        shortest: float,
        longest: float,
        event_times: Floats,
        whole_cycles: bool = True,
    ) -> None:
        self.trajectory, self.move, self.coordinates = plan.trajectory, move, coordinates
        self.longest = longest
        self.cells = max(round((move.end - move.start) / shortest), 1)
        self.cell = (move.end - move.start) / self.cells
        self.chain = plan.profile.with_tool(move.track.tool).machine.chain
        # The knots whose times are given. Those between are evenly spaced.
        self._anchors = np.array([0, self.cells]), np.array([move.start, move.end])
        if len(event_times) and not whole_cycles:
            times = _apart(event_times, move, self.cell * (1 - 1e-9))
            counts = (np.diff(times) / self.cell + 1e-6).astype(np.intp)
            self._anchors, self.cells = (np.append(0, np.cumsum(counts)), times), int(counts.sum())
        self.fixed = np.unique([0, *self.knots_at(event_times), self.cells])
        unhurried = plan.timing != "optimal" or move.track.segment.feeds is not None
        capped = np.isfinite(plan.profile.limits.tcp_speed)
        self.flat_out = not capped and (move.track.segment.rapid or not unhurried)

    @cached_property
    def chord_error(self) -> ChordError:
        move, words = self.move, self.coordinates
        chord_error = ChordError(self.trajectory, move.start, move.end, move.budget, self.chain)
        if not words.linear:
            chord_error.resolve(lambda times: words.bend(self.trajectory, times))
        return chord_error

    def times(self, knots: Ints) -> Floats:
        return np.asarray(np.interp(knots, *self._anchors))

    def cells_at(self, times: Floats) -> Floats:
        """How many cells lie before each time."""
        return np.asarray(np.interp(times, self._anchors[1], self._anchors[0]))

    def knots_at(self, times: Floats) -> Ints:
        return np.rint(self.cells_at(times)).astype(np.intp)

    def points(self, knots: Ints) -> Floats:
        """The printed words at the knots."""
        return self.coordinates.rounded(self.trajectory(self.times(knots)))

    def free_radius(self) -> float:
        """How far the words may stray in any direction, beyond their rounding."""
        times = self.chord_error.times
        uniform = self.coordinates.linear and (not self.chain or self.chain.slides_only)
        joints = self.trajectory(times[:1] if uniform else times[:: 1 + len(times) // 2000])
        matrix = self.coordinates.sensitivity(joints)
        left = TARGET - self.chord_error.worst(joints, matrix * self.coordinates.step / 2)
        return float((left / (self.chord_error.gain(joints, matrix) + 1e-30)).min())

    def refine(self, knots: Ints, measure: Measure) -> tuple[Ints, Floats]:
        """Cut blocks until each fits or is one cell long. Returns the knots and each usage."""
        usage, stale = np.zeros(len(knots) - 1), np.arange(len(knots) - 1)
        while True:
            usage[stale], cuts = measure(knots, stale)
            failing = ~(usage[stale] <= TARGET) & (np.diff(knots)[stale] > 1)
            blocks = stale[failing]
            if not len(blocks):
                return knots, usage
            cuts = np.clip(cuts[failing], knots[blocks] + 1, knots[blocks + 1] - 1)
            knots, usage = np.insert(knots, blocks + 1, cuts), np.insert(usage, blocks, 0.0)
            # Both halves, and their neighbours, whose blending has changed.
            around = (blocks + np.arange(len(blocks)))[:, None] + np.arange(-1, 3)
            stale = np.unique(around.clip(0, len(usage) - 1))

    def fewest(self, measure: Measure, power: float, cost: Callable[[Ints], float] = len) -> Ints:
        """The cheapest knots found. A block's usage must grow as its length to this power.

        Cutting leaves blocks with room to spare, so the knots are spread anew at equal usage.
        """
        seeds = self.knots_at(self.chord_error.times[::2000]).clip(0, self.cells)
        knots, usage = self.refine(np.union1d(self.fixed, seeds), measure)
        best = knots
        for _ in range(_ROUNDS):
            demand = (np.clip(usage, 1e-9, 1) / (0.75 * TARGET)) ** (1 / power)
            filled = np.append(0.0, np.cumsum(demand))
            levels = np.linspace(0, filled[-1], int(np.ceil(filled[-1])) + 1)
            even = np.rint(np.interp(levels, filled, knots)).astype(np.intp)
            knots, usage = self.refine(np.union1d(self.fixed, even), measure)
            best = min(best, knots, key=cost)
        return best


def _apart(times: Floats, move: Move, least: float) -> Floats:
    """The move's start, those of the times that are `least` seconds apart, and its end."""
    kept = [move.start]
    for time in times.tolist():
        if time - kept[-1] >= least and move.end - time >= least:
            kept.append(time)
    return np.array([*kept, move.end])


def worst_samples(usage: Floats, block: Ints) -> Ints:
    """For each block, the index of its sample with the greatest usage."""
    usage = np.where(np.isnan(usage), np.inf, usage)
    firsts = np.flatnonzero(np.diff(block, prepend=-1))
    peaks = np.flatnonzero(usage == np.maximum.reduceat(usage, firsts)[block])
    return peaks[np.searchsorted(peaks, firsts)]
