"""How LinuxCNC 2.9 runs timed blocks and native moves.

Its planner follows timed blocks while only X, Y and Z move. With any other axis it has no
look-ahead, so the blocks are made as long as the tolerance allows, and the duration is predicted.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np

from postproc import Plan
from postproc.arrays import Bools, Floats, Ints
from postproc.motion import ControllerConstraints, Dwell, Limits, ResolvedPath
from postproc.program import (
    BlockGrid,
    Blocks,
    Contour,
    Contouring,
    Prediction,
    Program,
    TimedBlocks,
    blended_chords,
    timed_chords,
)
from postproc_linuxcnc.look_ahead import contour_seconds
from postproc_linuxcnc.planner import (
    FOLLOWED,
    KINK,
    LEAST_FEED,
    SPEED_STEP,
    blended_duration,
    feed_lengths,
    followed_lag,
    followed_limits,
    smooth_sag,
    within_look_ahead,
    without_crawl,
    without_ripple,
)

# The program's share of the tolerance where longer blocks are faster blocks.
_BLENDED_SHARE = 0.7


class LinuxCncPlanner(TimedBlocks):
    """Measured on LinuxCNC's simulator.

    Attributes:
        ini_limits: each axis's speed and acceleration in the program's units, if they are known.
        period: of the servo thread, in seconds.
    """

    # One for the chords, and as much for the arcs that join them at the curve's own radius.
    chord_errors = 2.0
    ini_limits: tuple[Floats, Floats] | None = None
    period = 0.001

    def look_ahead(self) -> int:
        """Blocks that span the longest braking distance."""
        if self.ini_limits is None:
            return 50
        speeds, accelerations = (values[self._main] for values in self.ini_limits)
        blocks = np.linalg.norm(speeds) / (accelerations.min(initial=np.inf) * self.shortest_block)
        return max(50 * math.ceil(1.5 * blocks / 50), 50)

    def follows(self, track: ResolvedPath) -> bool:
        """Whether only X, Y and Z move."""
        return not (self._moving(track) & ~self._main).any()

    def constraints(self, track: ResolvedPath) -> ControllerConstraints:
        usual, moving = super().constraints(track), self._moving(track)
        if not self.follows(track):
            return replace(usual, share=_BLENDED_SHARE, chord_errors=2.0)
        if self.ini_limits is None or not self.words.linear or not moving.any():
            return usual
        if (key := moving.tobytes()) not in self._held:
            self._held[key] = self._limits(moving, *self.ini_limits)
        limits, line_limits = self._held[key]
        note = (
            "Curves are held to the slowest axis's speed and half its acceleration, which is "
            "what LinuxCNC follows. If the INI file allows more than the profile, give "
            "dialect.linuxcnc.max_velocity and max_acceleration."
        )
        return replace(usual, limits=limits, line_limits=line_limits, notes=(note,))

    def knots(self, grid: BlockGrid) -> Ints:
        if self.follows(grid.move.track):
            room = grid.free_radius()
            errors = max(self.chord_errors, room / self._smooth_sag)
            knots = without_crawl(grid, timed_chords(grid, errors, SPEED_STEP), room / errors)
            if self.ini_limits is None or not self._main.any():
                return knots
            return within_look_ahead(grid, knots, FOLLOWED * self.ini_limits[1][self._main].min())
        return blended_chords(
            grid, lambda knots: self._duration(grid.points(knots), np.diff(grid.times(knots)))
        )

    def paced(self, grid: BlockGrid, blocks: Blocks, before: Blocks | None) -> Blocks:
        """G64's P would bound XYZ alone. Blocks with other axes keep the tolerance at any blend."""
        blend = np.inf
        if self.follows(grid.move.track):
            blend = max(grid.free_radius() * (1 - 1 / self.chord_errors), 1e-6)
        return replace(blocks, blends=np.append(np.full(len(blocks) - 1, blend), 0.0))

    def predict(self, program: Program, plan: Plan) -> Prediction:
        seconds = plan.trajectory.duration + sum(map(self._lost, _moves(program)))
        if all(map(self.follows, {move.track for move in plan.moves})):
            note = f"The INI file needs [TRAJ] ARC_BLEND_OPTIMIZATION_DEPTH = {self.look_ahead()}."
        else:
            note = (
                "LinuxCNC has no look-ahead when axes other than X, Y and Z move, so it keeps the "
                "path but not the timing. The dialect linuxcnc-stream keeps both."
            )
        if self.ini_limits is None:
            note += " To get a duration, give dialect.linuxcnc.max_velocity and max_acceleration."
        return Prediction(seconds if self.ini_limits else None, (note,))

    def feed_lengths(self, steps: Floats, run: Blocks) -> Floats:
        return feed_lengths(self.words.names, steps)

    def block_times(self, steps: Floats, asked: Floats, run: Blocks) -> Floats:
        seconds = super().block_times(steps, asked, run)
        if run.durations is None:
            return seconds
        return np.minimum(seconds, 60 * self.feed_lengths(steps, run) / LEAST_FEED)

    @cached_property
    def _main(self) -> Bools:
        return np.isin(self.words.names, ("X", "Y", "Z"))

    def _limits(
        self, moving: Bools, speeds: Floats, pushes: Floats
    ) -> tuple[Limits, Limits | None]:
        """For curves, and for straight lines.

        Blocks in line get each axis's own limits, less what their rounding takes as kinks.
        """
        words, own = self.words, self.profile.limits
        own = without_ripple(own, words, moving, pushes[moving].max())
        held = partial(followed_limits, self.profile.machine, words, moving)
        curves = held(own, speeds[moving].min(), FOLLOWED * pushes[moving].min())
        kink = float((2 * words.step / (self.shortest_block * self.period * pushes)).max())
        if kink >= KINK or not self._main.all():
            return curves, None
        own = replace(
            own,
            velocity=words.within(own.velocity, speeds),
            acceleration=words.within(own.acceleration, pushes * (1 - kink)),
        )
        return curves, held(own, speeds.max(), np.inf)

    @cached_property
    def _smooth_sag(self) -> float:
        """In the program's units."""
        words, limits = self.words, self.profile.limits
        if not words.linear or not np.isfinite(limits.jerk).all():
            return np.inf
        jerks = np.minimum(words.rates(limits.jerk), limits.tcp_jerk * words.scale)
        return smooth_sag(float(jerks[self._main].min(initial=np.inf)), float(words.step.max()))

    @cached_property
    def _held(self) -> dict[bytes, tuple[Limits, Limits | None]]:
        """By the words that move."""
        return {}

    @cached_property
    def _movers(self) -> WeakKeyDictionary[ResolvedPath, Bools]:
        return WeakKeyDictionary()

    def _moving(self, track: ResolvedPath) -> Bools:
        """Which words change along a track. All of a pose's may."""
        if track not in self._movers:
            words = self.words
            travel = np.ptp(words.rounded(track.points), axis=0) if words.linear else words.step
            self._movers[track] = travel > 0
        return self._movers[track]

    def _lost(self, runs: list[Blocks]) -> float:
        """Seconds that a move takes beyond its plan."""
        points = np.vstack([runs[0].points[:1], *(run.targets for run in runs)])
        asked = np.concatenate([run.durations for run in runs if run.durations is not None])
        if self.words.linear and not np.ptp(points[:, ~self._main], axis=0).any():
            return followed_lag(np.diff(points, axis=0), asked, self.period)
        return self._duration(points, asked) - float(asked.sum())

    def _duration(self, points: Floats, asked: Floats) -> float:
        """Without the INI's limits, fewer blocks count as faster."""
        if self.ini_limits is None:
            return len(points)
        steps = self.words.wrapped(np.diff(points, axis=0))
        return blended_duration(steps, asked, *self.ini_limits)


class LinuxCncContouring(Contouring):
    """Measured on LinuxCNC's simulator.

    Attributes:
        ini_limits: each axis's speed and acceleration in the program's units, if they are known.
        period: of the servo thread, in seconds.
    """

    bounds_corners, loose_arcs = True, False
    ini_limits: tuple[Floats, Floats] | None = None
    period = 0.001

    def feed_lengths(self, steps: Floats, run: Blocks) -> Floats:
        return feed_lengths(self.words.names, steps)

    def smoothing(self, before: Floats, after: Floats) -> Floats:
        """One block brakes while the next one starts, each at half the acceleration."""
        if self.ini_limits is None:
            return np.full(len(before), 1e9)
        return (np.maximum(np.abs(before), np.abs(after)) / self.ini_limits[1] * 2).max(axis=1)

    def predict(self, program: Program, plan: Plan) -> Prediction:
        usual, names = super().predict(program, plan), self.words.names
        if self.ini_limits is None:
            return usual
        xyz = [names.index(name) for name in "XYZ" if name in names]
        others = [axis for axis in range(len(names)) if axis not in xyz or len(xyz) < 3]
        runs = [run for run in program if isinstance(run, Contour)]
        seconds = sum(t.event.seconds for t in plan.events if isinstance(t.event, Dwell))
        for turning, members in groupby(runs, lambda run: np.ptp(run.points, axis=0)[others].any()):
            if turning:
                for run in members:
                    steps = np.diff(run.points, axis=0)
                    seconds += blended_duration(
                        steps, run.seconds * (not run.rapid), *self.ini_limits
                    )
            else:
                speeds, pushes = (values[xyz] for values in self.ini_limits)
                seconds += contour_seconds(list(members), xyz, speeds, pushes, self.period)
        return replace(usual, duration=seconds)


def _moves(program: Program) -> Iterator[list[Blocks]]:
    """The runs of each move from rest to rest."""
    runs = []
    for run in program:
        if isinstance(run, Blocks):
            runs.append(run)
            if run.last:
                yield runs
                runs = []
