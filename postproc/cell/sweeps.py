"""Cuts a trajectory into short intervals, with the links' poses and the sag of each.

On an interval of length h, a joint strays from its chord by at most h/4 times the total variation
of its velocity. That holds across the corners of a polyline too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from postproc.arrays import Bools, Floats, Ints
from postproc.cell.pairs import PairSet, inverse, link_frames
from postproc.motion import Trajectory
from postproc.motion.extrema import piece_bounds

PARTS = 4
# About the sag of the first intervals, in metres. It sets the effort, and not the result.
_FIRST_SAG = 4e-3
# Bounds on memory: pieces, intervals, and spheres times boxes, at a time.
_PIECES, _INTERVALS, _PRODUCTS = 32_768, 512, 500_000
_JUMP = 1e-7


class JointCurve:
    """Some pieces of a trajectory, on a parameter that is time, or for a polyline its length."""

    def __init__(self, trajectory: Trajectory, pieces: slice) -> None:
        powers = trajectory.coefficients[:, pieces]
        self.times = trajectory.breaks[pieces.start : pieces.start + powers.shape[1] + 1]
        knots, widths = self.times - self.times[0], np.diff(self.times)[:, None]
        if len(powers) == 2:
            steps = powers[1] * widths
            knots = np.append(0, np.cumsum(np.sqrt(np.einsum("ij,ij->i", steps, steps)) + 1e-6))
            widths = np.diff(knots)[:, None]
            powers = np.array([powers[0], steps / widths])
        self.knots, self.curve = knots, Trajectory(knots, powers)
        # Horner's rule gives each piece's mean and last velocity.
        mean, last = powers[-1], (len(powers) - 1) * powers[-1]
        for order in range(len(powers) - 2, 0, -1):
            mean, last = mean * widths + powers[order], last * widths + order * powers[order]
        steps = mean * widths
        apart = np.abs(powers[0, 1:] - powers[0, :-1] - steps[:-1]) > _JUMP
        self.jumps = knots[1 + np.unique(np.flatnonzero(apart) // apart.shape[1])]
        self._bends = piece_bounds(self.curve, 2) if len(powers) > 2 else np.zeros(steps.shape)
        variation = self._bends * widths
        variation[:-1] += np.abs(powers[1, 1:] - last[:-1])
        self._variation = np.cumsum(variation, axis=0) - variation
        self._travel, self._stray = np.abs(steps), variation * (widths / 4)
        self.farthest = np.asfortranarray(np.abs(powers[0]) + self._travel + self._stray).max(
            axis=0
        )

    def variation(self, at: Floats) -> Floats:
        """(..., joints) a rising bound of the velocity's total variation since the start."""
        piece = np.searchsorted(self.knots[1:-1], at, "right")
        return self._variation[piece] + self._bends[piece] * (at - self.knots[piece])[..., None]

    def grid(self, pairs: PairSet, cuts: Floats) -> Floats:
        """Ends of intervals of about equal sag, from the first of the rising times to the last."""
        tree, cuts = pairs.tree, np.interp(cuts, self.times, self.knots)
        levers = pairs.levers(self.farthest).max(axis=0) @ np.abs(tree.drive)
        turning = np.array([not link.prismatic for link in tree.links]) @ np.abs(tree.drive)
        sags = self._stray @ levers + (self._travel @ levers) * (self._travel @ turning) / 8
        counts = np.append(0, np.cumsum(np.sqrt(sags / _FIRST_SAG) / 2 + 1e-9))
        ends = np.concatenate([np.interp(np.arange(counts[-1]), counts, self.knots), self.jumps])
        ends = np.unique(np.concatenate([cuts, ends[(cuts[0] < ends) & (ends < cuts[-1])]]))
        return ends if len(ends) > 1 else ends.repeat(2)


@dataclass(frozen=True, eq=False)
class Sweep:
    """N intervals, each sampled at its start, middle and end; or N positions, sampled once.

    Attributes:
        times: (N, S) seconds.
        frames: (N, S, links + 1, 4, 4).
        sag: (N, pairs) how far a point may be from the chords between the samples.
        fresh: (N,) those that do not go on from the one before.
    """

    pairs: PairSet
    times: Floats
    frames: Floats
    sag: Floats
    fresh: Bools
    curve: JointCurve | None = None
    parameters: Floats | None = None
    _relative: dict[tuple[int, int], Floats] = field(default_factory=dict)

    @classmethod
    def at(cls, pairs: PairSet, positions: Floats, times: Floats | None = None) -> Self:
        count, frames = len(positions), link_frames(pairs.tree, positions[:, None])
        times = np.zeros(count) if times is None else times
        sag = np.zeros((count, len(pairs.pairs)))
        return cls(pairs, times[:, None], frames, sag, np.ones(count, bool))

    @classmethod
    def along(cls, pairs: PairSet, curve: JointCurve, starts: Floats, ends: Floats) -> Self:
        """An interval ends just before its last parameter, where the curve may jump."""
        at = np.column_stack([starts, (starts + ends) / 2, np.nextafter(ends, starts)])
        positions = curve.curve(at)
        stray = np.diff(curve.variation(at), axis=1).max(axis=1) * (ends - starts)[:, None] / 8
        sag = pairs.sag(np.abs(np.diff(positions, axis=1)).max(axis=1), stray, curve.farthest)
        fresh = np.isin(starts, curve.jumps) if len(curve.jumps) else np.zeros(len(at), bool)
        times = np.interp(at, curve.knots, curve.times)
        return cls(pairs, times, link_frames(pairs.tree, positions), sag, fresh, curve, at)

    def divided(self, rows: Ints) -> "Sweep":
        """Each of some intervals in `PARTS` parts."""
        assert self.curve is not None
        assert self.parameters is not None
        ends = np.linspace(self.parameters[rows, 0], self.parameters[rows, 2], PARTS + 1, axis=1)
        return Sweep.along(self.pairs, self.curve, ends[:, :-1].ravel(), ends[:, 1:].ravel())

    @cached_property
    def lower_bounds(self) -> Floats:
        """(N, pairs) of the distances, by the broad phase."""
        return self.pairs.broad_phase(self.frames) - self.sag

    def relative(self, link: int, other: int) -> Floats:
        """(N, S, 4, 4) one link's frame in another's."""
        if (link, other) not in self._relative:
            poses = self.frames[:, :, link]
            poses = poses if other < 0 else inverse(self.frames[:, :, other]) @ poses
            self._relative[link, other] = np.ascontiguousarray(poses)
        return self._relative[link, other]


def batch_size(pairs: PairSet) -> int:
    return min(_INTERVALS, _PRODUCTS // pairs.width + 1)


def sweeps(
    pairs: PairSet, trajectory: Trajectory, start: float, end: float, cuts: ArrayLike = ()
) -> Iterator[Sweep]:
    """The motion between two times, in order. No interval spans one of the times in `cuts`."""
    inner, cuts, size = trajectory.breaks[1:-1], np.sort(cuts), batch_size(pairs)
    first = int(np.searchsorted(inner, start, "right"))
    last = max(int(np.searchsorted(inner, end, "left")), first)
    for piece in range(first, last + 1, _PIECES):
        curve = JointCurve(trajectory, slice(piece, min(piece + _PIECES, last + 1)))
        low, high = max(start, curve.times[0]), min(end, curve.times[-1])
        grid = curve.grid(pairs, np.r_[low, cuts[(low < cuts) & (cuts < high)], high])
        for row in range(0, len(grid) - 1, size):
            ends = grid[row : row + size + 1]
            sweep = Sweep.along(pairs, curve, ends[:-1], ends[1:])
            sweep.fresh[0] |= row == 0
            yield sweep
