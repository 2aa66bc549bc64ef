"""Look-ahead along a polyline, as in a CNC: a speed at each corner, and a trapezoid on each edge.

Lengths are in tolerances, measured where the tube measures them: at the tool, for a tool path.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from postproc.arrays import Bools, Floats, envelope
from postproc.limits import JointStates, TorqueLimit
from postproc.limits.limit import greatest_usage
from postproc.timing.reference import ReferencePath

# The part of the joints' travel that counts as length, so that an edge on which only they move has
# one.
_JOINT_PART = 1e-3


@dataclass(frozen=True, eq=False)
class Edges:
    """The reference's polyline, with a point wherever the feed changes.

    Attributes:
        parameters, lengths: (points,) the path parameter and the length so far.
        joints: (points, joints).
        coordinates: (points, columns) the point in the tube's columns. Only differences count.
        usage: (3, edges) what a speed, acceleration and jerk of 1 use of the nearest limit.
        corner_usage: (2, points - 2) the same for acceleration and jerk along a corner's change of
            direction, times the size of that change.
        bends: (points - 2, groups) that size, by the tube's groups.
        feed_changes: (points - 2,).
    """

    parameters: Floats
    lengths: Floats
    joints: Floats
    coordinates: Floats
    usage: Floats
    corner_usage: Floats
    bends: Floats
    feed_changes: Bools

    @classmethod
    def of(cls, reference: ReferencePath) -> Self | None:
        """None unless a feed sets the pace, and the path has corners."""
        feed, tube = reference.feed_limit, reference.tube
        if feed is None or reference.timed or reference.straight:
            return None
        if reference.speed_caps or tube.track.narrowing:
            return None
        parameters = np.union1d(reference.parameters, reference.feeds.nodes)
        parameters = parameters[np.append(np.diff(parameters) > 1e-6, True)]
        parameters[0] = 0.0
        joints = reference.at(parameters)
        steps, middles = np.diff(joints, axis=0), (joints[:-1] + joints[1:]) / 2
        changes = tube.change(middles, steps)
        sizes = np.sqrt(np.vecdot(changes, changes) + (_JOINT_PART * np.diff(parameters)) ** 2)
        rates = steps / sizes[:, None]
        feeds = reference.feeds.least(parameters[:-1] + 1e-6, parameters[1:] - 1e-6)
        states = JointStates([middles, rates])
        by_feed = feed.usage(feed.values(states), feeds)
        return cls(
            parameters=parameters,
            lengths=np.append(0.0, np.cumsum(sizes)),
            joints=joints,
            coordinates=np.vstack([np.zeros(changes.shape[1]), np.cumsum(changes, axis=0)]),
            usage=np.array(
                [
                    np.maximum(by_feed, _usage(reference, states, 1)),
                    *_usage_from_rest(reference, middles, rates),
                ]
            ),
            corner_usage=_usage_from_rest(reference, joints[1:-1], np.diff(rates, axis=0)),
            bends=tube.lengths(np.diff(changes / sizes[:, None], axis=0)),
            feed_changes=feeds[:-1] != feeds[1:],
        )

    @property
    def cruise_time(self) -> float:
        """The seconds that the limits on speed alone demand."""
        return float(np.diff(self.lengths) @ self.usage[0])


class Trapezoids(NamedTuple):
    """Each edge has three phases: speeding up, cruising and slowing down.

    Attributes:
        times, lengths: (phases + 1,) where each begins.
        speeds, accelerations: (phases,) there.
    """

    times: Floats
    lengths: Floats
    speeds: Floats
    accelerations: Floats

    @classmethod
    def fastest(cls, edges: Edges, caps: Floats, accelerations: Floats) -> Self:
        """By a forward and a backward pass, under (points,) speeds and (edges,) accelerations."""
        sizes, tops = np.diff(edges.lengths), 1 / edges.usage[0]
        gains = np.append(0.0, np.cumsum(np.minimum(2 * accelerations * sizes, tops**2)))
        squares = envelope(gains, caps**2).clip(0)
        starts, ends = np.sqrt(squares[:-1]), np.sqrt(squares[1:])
        peaks = np.sqrt((squares[:-1] + squares[1:]) / 2 + accelerations * sizes)
        peaks = np.maximum(np.minimum(peaks, tops), np.maximum(starts, ends))
        up, down = (peaks - starts) / accelerations, (peaks - ends) / accelerations
        rising, falling = up * (peaks + starts) / 2, down * (peaks + ends) / 2
        flat = np.maximum(sizes - rising - falling, 0)
        return cls(
            np.append(0.0, np.cumsum(np.column_stack([up, flat / peaks, down]))),
            np.append(0.0, np.cumsum(np.column_stack([rising, flat, falling]))),
            np.column_stack([starts, peaks, peaks]).ravel(),
            np.outer(accelerations, [1, 0, -1]).ravel(),
        )

    def length_at(self, times: Floats) -> Floats:
        phase = np.searchsorted(self.times[1:-1], times)
        since = np.clip(times, 0, self.times[-1]) - self.times[phase]
        mean = self.speeds[phase] + since * self.accelerations[phase] / 2
        return self.lengths[phase] + since * mean


def _usage_from_rest(reference: ReferencePath, joints: Floats, rates: Floats) -> Floats:
    """(2, points) of the rates as accelerations, and as jerks."""
    states = JointStates([joints, np.zeros_like(joints), rates, rates])
    return np.array([_usage(reference, states, order) for order in (2, 3)])


def _usage(reference: ReferencePath, states: JointStates, order: int) -> Floats:
    """(points,) of the nearest limit on one derivative. Torque is left to the re-timing."""
    limits = [x for x in reference.rate_limits if type(x) is not TorqueLimit]
    return greatest_usage(limits, states, order) + 1e-30
