"""Joint positions over time: what plans, recordings, programs and simulations all give."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.motion.events import ToolChange
from postproc.motion.hermite import hermite
from postproc.motion.job import Job
from postproc.motion.resolved import Move, TimedEvent
from postproc.motion.trajectory import Trajectory

Kind: TypeAlias = Literal["spline", "waypoints", "samples", "blocks", "untimed"]


@dataclass(frozen=True, eq=False)
class Waypoints:
    """Rows of a source on the motion's clock.

    Attributes:
        times: (rows,) seconds, never falling.
        rows: (rows,) where each stands in the source.
        points, velocities, accelerations: (rows, joints).
        aligned: the points for derivatives, if a row's columns were read at different times.
    """

    times: Floats
    rows: Ints
    points: Floats
    velocities: Floats | None = None
    accelerations: Floats | None = None
    aligned: Floats | None = None

    def spline(self) -> Trajectory:
        """The Hermite spline through them, from time 0. It needs the velocities."""
        assert self.velocities is not None
        if len(self.times) == 1:
            return Trajectory.still(self.points[0])
        return hermite(self.times, self.points, self.velocities, self.accelerations)


@dataclass(frozen=True, eq=False, kw_only=True)
class Motion:
    """A motion that the checks can judge. `trajectory` always gives its positions.

    `kind` says what is known of its derivatives:

    - spline: those of the trajectory are exact, as in a plan.
    - waypoints: a controller's spline through `parts`, whose acceleration may step.
    - samples: the trajectory joins the samples of `parts`, and derivatives are estimated.
    - blocks: each piece is a block of a program, with positions rounded to `resolution`.
    - untimed: the trajectory joins rows that have no times, and takes a second for each.

    Attributes:
        events: in running order.
        moves: which part of which input path it follows when. Empty if there is no such path.
        job: the input that it was planned or read from.
        parts: the rows that it was made from, in stretches that are judged one by one.
        lines: (pieces,) the program line of each piece of the trajectory.
        resolution: (joints,) the step to which positions were rounded, or 0.
        uncertainty: (joints,) how far the machine's joints may be from the trajectory.
        tool_uncertainty: metres by which the tool point may leave it too, as in a blend.
        left_to_control: limits that the controller keeps with ramps of its own, such as jerk.
        unplanned: start and end times of moves at the controller's own pace, such as rapids.
            Their path is judged, but not their speed. Each starts and ends on a break.
        first_tool: the number of the tool that is mounted until the first change.
        of_tool_point: the columns are x, y, z of the tool point, and the joints are unknown.
    """

    trajectory: Trajectory
    kind: Kind = "spline"
    events: tuple[TimedEvent, ...] = ()
    moves: tuple[Move, ...] = ()
    job: Job | None = None
    parts: tuple[Waypoints, ...] = ()
    lines: Ints | None = None
    resolution: Floats | float = 0.0
    uncertainty: Floats | float = 0.0
    tool_uncertainty: float = 0.0
    left_to_control: tuple[str, ...] = ()
    unplanned: Sequence[tuple[float, float]] = ()
    first_tool: int | None = None
    of_tool_point: bool = False

    @classmethod
    def from_samples(cls, times: Floats, points: Floats, **fields: Any) -> Self:
        """From (samples,) rising seconds and (samples, joints) positions."""
        part = Waypoints(times - times[0], np.arange(1, len(times) + 1), points)
        return cls.from_parts([part], "samples", **fields)

    @classmethod
    def from_parts(cls, parts: Sequence[Waypoints], kind: Kind, **fields: Any) -> Self:
        """From stretches of rows, each of which starts at the time when the one before ends."""
        if kind == "waypoints":
            curves = [part.spline() for part in parts]
        else:
            curves = [polyline(part.times, part.points) for part in parts]
        trajectory = curves[0] if len(curves) == 1 else Trajectory.chain(curves)
        return cls(trajectory=trajectory, kind=kind, parts=tuple(parts), **fields)

    @classmethod
    def from_blocks(cls, times: Floats, points: Floats, lines: Ints, **fields: Any) -> Self:
        """From straight blocks: the start and each block's end, as (blocks + 1,) rows.

        A block that takes no time and goes nowhere is left out.
        """
        kept = np.append(True, (np.diff(times) > 0) | np.diff(points, axis=0).any(axis=1))
        lines = lines[kept][1:] if kept[1:].any() else lines[:1]
        trajectory = polyline(times[kept], points[kept])
        return cls(trajectory=trajectory, kind="blocks", lines=lines, **fields)

    @property
    def duration(self) -> float | None:
        """Seconds, or None if the source gives no times."""
        return None if self.kind == "untimed" else self.trajectory.duration

    @property
    def tools(self) -> list[tuple[float, int | None]]:
        """The time from which each tool is mounted, and its number for `Profile.with_tool`."""
        if self.moves:
            mounts = [(move.start, move.track.tool) for move in self.moves]
        else:
            changes = [
                (e.time, e.event.tool) for e in self.events if isinstance(e.event, ToolChange)
            ]
            mounts = [(0.0, self.first_tool), *changes]
        later = (mount for before, mount in pairwise(mounts) if mount[1] != before[1])
        return [(0.0, mounts[0][1]), *later]

    def pieces(self, first: int, end: int) -> Self:
        """A run of the trajectory's pieces by itself, from time 0, with no events or moves."""
        whole = self.trajectory
        if (first, end) == (0, len(whole.breaks) - 1):
            return self
        breaks = whole.breaks[first : end + 1]
        curve = Trajectory(breaks - breaks[0], whole.coefficients[:, first:end])
        lines = None if self.lines is None else self.lines[first:end]
        return replace(self, trajectory=curve, lines=lines, events=(), moves=(), unplanned=())

    def row_at(self, time: float) -> int | None:
        """The source row that the machine passes at a time."""
        if self.moves:
            index = bisect_left(self.moves, time, key=lambda move: move.end)
            move = self.moves[min(index, len(self.moves) - 1)]
            return move.track.segment.row_at(float(move.place_at(time)))
        if not self.parts:
            return None
        part = next((part for part in self.parts if time <= part.times[-1]), self.parts[-1])
        after = min(int(np.searchsorted(part.times, time)), len(part.times) - 1)
        nearest = min(after, max(after - 1, 0), key=lambda row: abs(part.times[row] - time))
        return int(part.rows[nearest])

    def line_at(self, time: float) -> int | None:
        """The program line that runs at a time, or that starts then."""
        if self.lines is None:
            return None
        return int(self.lines[np.searchsorted(self.trajectory.breaks[1:-1], time, "right")])

    def locate(self, time: float) -> str:
        """Name an instant for a message, such as "1.25 s, row 17"."""
        names = [] if self.kind == "untimed" else [f"{time:.2f} s"]
        if (row := self.row_at(time)) is not None:
            names.append(f"{self.job.row_name if self.job else 'row'} {row}")
        if (line := self.line_at(time)) is not None:
            names.append(f"program line {line}")
        return ", ".join(names)


def polyline(times: Floats, points: Floats) -> Trajectory:
    """Straight lines through (rows, joints) points, from time 0.

    Every row is on it: one with the time of the row before is reached a nanosecond later.
    """
    if len(times) == 1:
        return Trajectory.still(points[0])
    breaks, least = times - times[0], 1e-9
    if (np.diff(breaks) < least).any():
        ramp = least * np.arange(len(breaks))
        breaks = np.maximum.accumulate(breaks - ramp) + ramp
    # Highest power first in memory, so that SciPy needs no copy.
    coefficients = np.empty((2, len(times) - 1, points.shape[1]))[::-1]
    coefficients[0] = points[:-1]
    np.subtract(points[1:], points[:-1], out=coefficients[1])
    coefficients[1] /= np.diff(breaks)[:, None]
    return Trajectory(breaks, coefficients)
