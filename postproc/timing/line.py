"""Times a move along straight lines in joint space by S-curves, with no optimisation.

At a square corner between long lines, an optimiser can gain little over a stop. There the next
S-curve starts before the last one ends, by as much as the tolerance allows: blending by overlap.
Lengths are in tolerances along the reference.
"""

from math import cbrt
from typing import NamedTuple

import numpy as np

from postproc.arrays import Bools, Floats
from postproc.limits import JointLimit, JointStates, RateLimit, TorqueLimit, rate_limits_of
from postproc.limits.limit import SAMPLED_MARGIN, greatest_usage
from postproc.motion import Limits, Trajectory
from postproc.timing.input_speed import SAMPLED
from postproc.timing.overlap import CUT, shifted
from postproc.timing.reference import ReferencePath, TimedPath
from postproc.timing.s_curve import Ramps, junction_speeds, reversing_s_curve, s_curve
from postproc.timing.steps import Steps

# Keeps rounding from deciding the verdict.
_MARGIN = 1 + 2e-6
# A feed whose usage varies by more than this factor along a line is left to the optimiser.
_EVEN = 1.003
_PROBES = np.linspace(0, 1, 9)[:, None]
# A square corner's greatest cosine.
_SQUARE = 0.5
# Two directions whose sum is less are opposite, but for rounding.
_OPPOSITE = 1e-11
# Tolerances. On a shorter way, the optimiser gains by turning back before the end.
_SHORTEST_REVERSAL = 100
# Tolerances by which a node's path parameter may be off, when it is interpolated in time.
_NODE_ERROR = 0.25
# The optimiser does better where an overlap lasts more seconds, or all are more of a move's time.
_LONGEST_OVERLAP, _MOST_OVERLAP = 0.035, 0.06


class _Line(NamedTuple):
    """`law` is the distance by time, and `direction` the (joints,) travel for each unit of it.

    Until the time `reversal`, the distance falls.
    """

    law: Trajectory
    direction: Floats
    reversal: float = 0.0


def time_lines(reference: ReferencePath, line_limits: Limits | None = None) -> TimedPath | None:
    """None if the path is not of such lines, or if S-curves would not be fastest along them.

    `line_limits` take the place of the reference's, but for the overlaps.
    """
    corners, reverses = np.arange(len(reference.points)), _reverses(reference)
    if reference.one_way or reverses:
        corners = corners[[0, -1]]
    elif reference.timed or not square_corners(reference).all():
        return None
    if reference.speed_caps:
        return None
    # Limits that are the same all along a line shape its S-curve. The others are checked after.
    even = along = even_limits(reference)
    if line_limits and not reverses:
        along = even_limits(reference, line_limits)
    lines = []
    for first, last in zip(corners.tolist(), corners[1:].tolist(), strict=False):
        if (line := _line(reference, along, first, last)) is None:
            return None
        lines.append(line)
    overlaps = [_overlap(reference, even, lines[i - 1], lines[i], i) for i in range(1, len(lines))]
    durations = np.array([line.law.duration for line in lines])
    if max(overlaps, default=0) > _LONGEST_OVERLAP or sum(overlaps) > _MOST_OVERLAP * sum(
        durations
    ):
        return None
    starts = np.append(0.0, np.cumsum(durations[:-1] - overlaps))
    curve = _superposed(reference.points[corners[:-1]], lines, starts)
    if any(x.slowing(curve).max() > 1 for x in reference.rate_limits if x not in even):
        return None
    times, lengths = _nodes(lines, starts, reference.lengths[corners])
    found = TimedPath(curve, times, np.interp(lengths, reference.lengths, reference.parameters))
    found = reference.with_nodes(found, reference.waypoint_parameters)
    # Where the tool's path between two points is not straight, the tube is only an estimate.
    exact = not reference.turns_links and not getattr(reference.segment.reference, "arcs", None)
    return found if exact or reference.deviation(found).usage.max() < 1 else None


def even_limits(reference: ReferencePath, limits: Limits | None = None) -> list[RateLimit]:
    """Those of the limits, or of the reference's own, that are the same all along a line."""
    every = rate_limits_of(reference.machine, limits) if limits else reference.rate_limits
    return [limit for limit in every if _is_even(limit, reference)]


def _is_even(limit: RateLimit, reference: ReferencePath) -> bool:
    if isinstance(limit, JointLimit):
        return True
    return not isinstance(limit, TorqueLimit) and not reference.turns_links


def _reverses(reference: ReferencePath) -> bool:
    """Whether the path goes out and comes back along one line, as between two pecks of a drill."""
    if len(reference.points) != 3 or reference.timed or reference.turns_links:
        return False
    opposite = np.abs(reference.directions.sum(axis=0) * reference.scale).max() < _OPPOSITE
    return bool(opposite and np.diff(reference.lengths).min() > _SHORTEST_REVERSAL)


def square_corners(reference: ReferencePath) -> Bools:
    """(points - 2,) where an untimed path turns by about a right angle."""
    edges = reference.directions * reference.scale
    return np.asarray(np.abs(np.vecdot(edges[:-1], edges[1:])) <= _SQUARE)


def _line(reference: ReferencePath, even: list[RateLimit], first: int, last: int) -> _Line | None:
    """From rest to rest between two points of the reference, straight or through one reversal."""
    turn = first if reference.one_way else last - 1
    start, length = reference.points[turn], reference.lengths[last] - reference.lengths[turn]
    direction = (reference.points[last] - start) / length
    points = start + (_PROBES if reference.turns_links else _PROBES[:1]) * length * direction
    along = direction[None].repeat(len(points), axis=0)
    states = JointStates([points, along, along, along])
    if (bound := _speed_bound(reference, states, first, last)) is None:
        return None
    speed, acceleration, jerk = (1 / (_MARGIN * _usage(even, states, k)) for k in (1, 2, 3))
    lengths, tops = np.diff(bound.nodes).tolist(), np.minimum(bound.values, speed).tolist()
    ramps = Ramps.of_move(float(length), max(tops), acceleration, jerk)
    if turn > first:
        found = _there_and_back(float(reference.lengths[turn]), lengths, tops, ramps)
        return _Line(found[0], direction, found[1]) if found else None
    speeds = junction_speeds(lengths, tops, ramps)
    # The S-curve has no acceleration at a junction, which costs time where it could speed up.
    if len(tops) > 1 + reference.one_way and not _at_tops(speeds, tops):
        return None
    return _Line(s_curve(lengths, tops, speeds, ramps), direction)


def _there_and_back(
    out: float, lengths: list[float], tops: list[float], ramps: Ramps
) -> tuple[Trajectory, float] | None:
    """`reversing_s_curve` of stretches that turn back after the length `out`, within the first."""
    if lengths[0] < out * (1 - _OPPOSITE):
        return None
    back, back_tops = [lengths[0] - out, *lengths[1:]], tops
    if back[0] < _OPPOSITE * out:
        back, back_tops = back[1:], tops[1:]
    speeds = junction_speeds(back, back_tops, ramps)
    if not _at_tops(speeds, back_tops):
        return None
    return reversing_s_curve([out, *back], [tops[0], *back_tops], speeds, ramps)


def _at_tops(speeds: list[float], tops: list[float]) -> bool:
    """Whether each junction is passed at the lower top speed of its two stretches."""
    return speeds[1:-1] == list(map(min, tops, tops[1:]))


def _usage(limits: list[RateLimit], states: JointStates, order: int) -> float:
    """Of the nearest limit on one derivative."""
    return float(greatest_usage(limits, states, order).max())


def _speed_bound(
    reference: ReferencePath, states: JointStates, first: int, last: int
) -> Steps | None:
    """By length, from the feeds or the input's times. None unless it is constant for long."""
    feed, lengths = reference.feed_limit, reference.lengths[first : last + 1]
    if reference.timed:
        durations, edges = np.diff(reference.parameters), np.diff(lengths)
        sampled = len(edges) > 1 and (np.median(durations) <= SAMPLED or edges.min() < 1)
        return None if feed or sampled else Steps(lengths, edges / durations / _MARGIN)
    if feed is None:
        return Steps(lengths[[0, -1]], np.array([np.inf]))
    feeds = reference.feeds.between(lengths[0], lengths[-1])
    usage = feed.usage(feed.values(states), feeds.values[:, None]) + 1e-300
    if (usage.max(axis=1) > _EVEN * usage.min(axis=1)).any():
        return None
    margin = SAMPLED_MARGIN if reference.turns_links else _MARGIN
    return Steps(feeds.nodes, 1 / (margin * usage.max(axis=1)))


def _overlap(
    reference: ReferencePath, even: list[RateLimit], before: _Line, after: _Line, corner: int
) -> float:
    """Seconds for which two S-curves run at once. Infinite where that is no good blend."""
    point = reference.points[corner : corner + 1]
    # Both have constant jerk there: on the last piece but one, and on the second.
    ending = 6 * before.law.coefficients[3, -2, 0] * before.direction[None]
    starting = 6 * after.law.coefficients[3, 1, 0] * after.direction[None]
    still = np.zeros_like(point)
    if _usage(even, JointStates([point, still, still, ending + starting]), 3) > 1:
        return np.inf
    # In the middle of an overlap T, each is jerk · (T/2)³/6 from the corner.
    miss = reference.tube.usage(reference.tube.change(point, starting - ending))
    allowed = CUT * np.min(reference.narrowing(reference.parameters[corner : corner + 1]))
    brief = max(before.law.duration - before.law.breaks[-2], after.law.breaks[1])
    steady = min(before.law.duration - before.law.breaks[-3], after.law.breaks[2])
    overlap = 2 * cbrt(6 * allowed / miss[0]) + brief / 2
    both = np.vstack([ending, starting])
    pushes = JointStates([point.repeat(2, 0), both, both * overlap])
    if overlap > steady - brief or _usage(even, pushes, 2) > 1:
        return np.inf
    return overlap if overlap > 3 * brief else 0.0


def _superposed(origins: Floats, lines: list[_Line], starts: Floats) -> Trajectory:
    """The sum of the lines' displacements, each from its start time."""
    placed = [start + line.law.breaks for line, start in zip(lines, starts, strict=True)]
    breaks = np.unique(np.concatenate(placed))
    coefficients = np.zeros((6, len(breaks) - 1, origins.shape[1]))
    done = 0
    for origin, (law, direction, _), own in zip(origins, lines, placed, strict=True):
        first, last = np.searchsorted(breaks, own[[0, -1]])
        piece = np.searchsorted(own, breaks[first:last], "right") - 1
        terms = shifted(law.coefficients[:, piece], breaks[first:last] - own[piece])
        coefficients[:, first:last] += terms * direction
        coefficients[0, done:last] += origin
        done = last
    return Trajectory(breaks, coefficients)


def _nodes(lines: list[_Line], starts: Floats, corners: Floats) -> tuple[Floats, Floats]:
    """Times and lengths between which the length is nearly linear: off by at most s̈·Δt²/8."""
    ends = starts + [line.law.duration for line in lines]
    passing = np.concatenate([[0.0], (starts[1:] + ends[:-1]) / 2, ends[-1:]])
    times, lengths = [], []
    for i, (law, _, reversal) in enumerate(lines):
        accelerations = np.abs(np.append(2 * law.coefficients[2], 0.0))
        rates = np.sqrt(np.maximum(accelerations[:-1], accelerations[1:]) / (8 * _NODE_ERROR))
        edges = np.append(0.0, np.cumsum(np.floor(rates * np.diff(law.breaks)) + 1))
        own = starts[i] + np.interp(np.arange(1, edges[-1]), edges, law.breaks)
        own = np.union1d(own, starts[i] + reversal) if reversal else own
        own = own[(own > passing[i]) & (own < passing[i + 1])]
        travel = law(own - starts[i])[:, 0]
        if reversal:
            travel = np.where(own - starts[i] < reversal, -travel, travel - 2 * law([reversal])[0])
        times += [passing[i : i + 1], own]
        lengths += [corners[i : i + 1], corners[i] + travel]
    along = np.maximum.accumulate(np.concatenate([*lengths, corners[-1:]]))
    return np.concatenate([*times, passing[-1:]]), along
