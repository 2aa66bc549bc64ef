"""How fast each corner of a polyline can be passed, and how widely it can be rounded.

A quintic B-spline with spans of h seconds spreads a change of velocity Δv so that it cuts the
corner by about Δv·h/4, with an acceleration of ⅔·Δv/h and a jerk of 0.6·Δv/h². These are estimates:
the cut is measured afterwards, and re-timing keeps the limits.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from postproc.arrays import Bools, Floats, Ints
from postproc.timing.look_ahead import Edges

_CUT, _ACCELERATION, _JERK = 0.25, 2 / 3, 0.6
# The part of its room that a corner aims for: where limits bind, and where it only saves spans.
_TIGHT_FILL, _LOOSE_FILL = 0.94, 0.66
# A tight corner's parts of the limits. The ramps on either side take the rest.
_OWN_ACCELERATION, _OWN_JERK = 0.5, 0.9
# A ramp builds up its acceleration in so many spans, and adds the speed of so many to a cut.
_BUILD_UP, _LEAD = 1.5, 0.3
# A corner at which the top speed changes by this part has a ramp beside it.
_STEP = 0.3


@dataclass(frozen=True, eq=False)
class Corners:
    """Each is (points,), with the two ends.

    Attributes:
        widths: seconds, of the spans there.
        speeds: the most, in tolerances a second.
        tight: where the limits, and not the feed, set that speed, or a ramp begins.
    """

    widths: Floats
    speeds: Floats
    tight: Bools

    @classmethod
    def of(cls, edges: Edges, room: Floats) -> Self:
        """`room` is (points, groups): the part of the tolerance that rounding may use."""
        tops, sizes = 1 / edges.usage[0], np.diff(edges.lengths)
        speeds, steps = np.minimum(tops[:-1], tops[1:]), np.abs(np.diff(tops))
        cuts = _CUT * (edges.bends / room[1:-1]).max(axis=1) + 1e-30
        # Like corners τ apart add up to a cut of Δv·(h²/τ + τ/3)/4.
        widths, apart = _LOOSE_FILL / (cuts * speeds), (sizes[:-1] + sizes[1:]) / (2 * speeds)
        widths = np.minimum(widths, np.sqrt(apart * np.maximum(widths - apart / 3, apart / 3)))
        by_acceleration, by_jerk = edges.corner_usage * speeds
        tight = np.maximum(_ACCELERATION * by_acceleration, np.sqrt(_JERK * by_jerk)) > 0.9 * widths
        tight |= (steps > _STEP * speeds) & (cuts * speeds > 1)
        at = np.flatnonzero(tight)
        widths[at], speeds[at] = _balanced(edges, at, cuts[at], widths[at])
        # A start, a stop or a change of feed cuts nothing, but takes as long as its spans.
        quick = np.minimum(np.sqrt(tops * edges.usage[2]), edges.usage[2] / edges.usage[1])
        widths = np.where(edges.feed_changes, np.min([widths, quick[:-1], quick[1:]], 0), widths)
        return cls(
            np.concatenate([quick[:1], widths, quick[-1:]]),
            np.concatenate([[0.0], speeds, [0.0]]),
            np.concatenate([[False], tight, [False]]),
        )

    def accelerations(self, edges: Edges) -> Floats:
        """(edges,) for the ramps. From rest, the spline's jerk is twice that elsewhere."""
        found = _ramp(edges, slice(None), np.minimum(self.widths[:-1], self.widths[1:]))
        found[[0, -1]] /= 2
        return found

    def narrowed(self, widths: Floats, usage: Floats) -> Self:
        """Where spans of these widths used over 1 of the room. A cut grows as h to h²."""
        excess = np.maximum(usage, 1) / np.where(self.tight, _TIGHT_FILL, _LOOSE_FILL)
        return replace(self, widths=np.where(usage > 1, widths / excess**0.7, self.widths))


def _balanced(edges: Edges, at: Ints, cuts: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """The widths and speeds at which some corners use both their room and their limits."""
    by_acceleration, by_jerk = edges.corner_usage[:, at]
    sides = np.array([at, at + 1])
    tops = 1 / edges.usage[0, sides]
    for _ in range(6):
        speeds = np.minimum(
            _OWN_ACCELERATION * widths / (_ACCELERATION * by_acceleration),
            _OWN_JERK * widths**2 / (_JERK * by_jerk),
        )
        speeds = np.minimum(speeds, np.minimum(*tops))
        beside = np.minimum(tops, speeds + _LEAD * widths * _ramp(edges, sides, widths))
        widths = widths * (2 * _TIGHT_FILL / (cuts * beside.sum(axis=0) * widths)) ** 0.4
    return widths, speeds


def _ramp(edges: Edges, which: Ints | slice, widths: Floats) -> Floats:
    """The acceleration along some edges that spans of these widths can build up."""
    return np.minimum(1 / edges.usage[1, which], _BUILD_UP * widths / edges.usage[2, which])
