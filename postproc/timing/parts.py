"""Times a move in parts, each from rest to rest, and blends neighbours by overlap.

A part ends at each corner between a rapid and a feed, where the optimiser would slow the rapid. A
line that gains more by `line_limits` than its two corners lose is a part too, and gets an S-curve.
Lengths are in tolerances along the reference.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import ceil
from typing import NamedTuple, TypeAlias

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.limits import JointStates, RateLimit
from postproc.limits.limit import greatest_usage
from postproc.motion import Limits, Trajectory
from postproc.motion.extrema import piece_bounds
from postproc.parallel import mapped
from postproc.timing.joining import IN_LINE
from postproc.timing.line import even_limits, square_corners, time_lines
from postproc.timing.overlap import CUT, excerpt, overlapped
from postproc.timing.reference import ReferencePath, TimedPath
from postproc.timing.s_curve import least_times
from postproc.verify import Tube
from postproc.verify.deviation import measure

Advance: TypeAlias = Callable[[float], None]
Optimiser: TypeAlias = Callable[[ReferencePath, Advance], TimedPath | None]

# Over a stop, the optimiser saves about so many times what the widest overlap does.
_OPTIMISER_GAIN = 1.3
# On a line, it takes about so many times as long as the S-curve.
_OPTIMISER_LAG = 1.002
# A line's part of the jerk limit. The rest is for its neighbour's sway during an overlap.
_LINE_JERK = 0.99
# The parts of the widest overlap that are tried in turn.
_TRIES = (1.0, 0.85, 0.6, 0.35)
# Half of an overlap, as parts of the shorter motion's time, at which the cut is measured.
_HALVES = np.geomspace(1e-5, 0.15, 200)


class _Part(NamedTuple):
    """A motion from rest to rest, with the (nodes,) places that it passes at some times."""

    curve: Trajectory
    times: Floats
    places: Floats


def time_in_parts(
    reference: ReferencePath, line_limits: Limits | None, optimise: Optimiser, advance: Advance
) -> TimedPath | None:
    """In closed form where that is fastest, and else by the optimiser. None if that fails."""
    corners = _rapid_corners(reference)
    if not len(corners) and (found := time_lines(reference, line_limits)):
        return found
    if line_limits:
        line_limits = replace(line_limits, jerk=line_limits.jerk * _LINE_JERK)
    divided = list(_divided(reference, corners, line_limits))
    if len(divided) == 1:
        return optimise(reference, advance)

    def timed(item: tuple[ReferencePath, TimedPath | None]) -> _Part | None:
        part, found = item
        found = found or optimise(part, partial(_advance, advance, *_span(reference, part)))
        return _Part(found.curve, found.times, part.places(found.parameters)) if found else None

    parts = [part for part in mapped(timed, divided) if part]
    if len(parts) < len(divided):
        return None
    whole = _joined(
        parts, list(mapped(lambda pair: _overlap(reference, *pair), [*pairwise(parts)]))
    )
    return TimedPath(whole.curve, whole.times, reference.parameters_at(whole.places))


def _divided(
    reference: ReferencePath, corners: Floats, line_limits: Limits | None
) -> Iterator[tuple[ReferencePath, TimedPath | None]]:
    """The parts in order, each with its timing if that has a closed form."""
    for stretch in _cut(reference, corners):
        found = None if stretch is reference else time_lines(stretch, line_limits)
        if found or not line_limits or not len(ends := _line_ends(stretch, line_limits)):
            yield stretch, found
        else:
            yield from ((part, time_lines(part, line_limits)) for part in _cut(stretch, ends))


def _cut(reference: ReferencePath, places: Floats) -> Iterator[ReferencePath]:
    if not len(places):
        yield reference
        return
    first, last = reference.waypoint_places[[0, -1]].tolist()
    for start, end in pairwise([first, *places.tolist(), last]):
        tube = _near(reference.tube, start, end)
        yield ReferencePath.between(start, end, tube, reference.machine, reference.limits, False)


def _span(reference: ReferencePath, part: ReferencePath) -> Floats:
    """Where a part begins and ends, from 0 to 1."""
    return reference.parameters_at(part.waypoint_places[[0, -1]]) / float(reference.parameters[-1])


def _advance(advance: Advance, start: float, end: float, done: float) -> None:
    advance(start + done * (end - start))


def _near(tube: Tube, first: float, last: float) -> Tube:
    """The tube between two places. A proof's work grows with the whole of its track."""
    track = tube.track
    low, high = np.searchsorted(track.places, [first, last])
    kept = slice(max(low - 1, 0), high + 1)
    return replace(tube, track=replace(track, points=track.points[kept], places=track.places[kept]))


def _is_divisible(reference: ReferencePath) -> bool:
    track = reference.tube.track
    bound = reference.timed or track.speed_caps or track.spline or track.guide is not None
    return not (bound or reference.straight or reference.turns_links)


def _rapid_corners(reference: ReferencePath) -> Floats:
    """The places at which a rapid and a feed meet at an angle."""
    feeds, (first, last) = reference.segment.feeds, reference.waypoint_places[[0, -1]]
    if feeds is None or not _is_divisible(reference):
        return np.empty(0)
    track, rapid = reference.tube.track, np.isinf(feeds[int(first) : ceil(last)])
    places = int(first) + 1.0 + np.flatnonzero(np.diff(rapid))
    at = np.searchsorted(track.places, places)
    arriving, leaving = (track.points[at + i] - track.points[at + i - 1] for i in (0, 1))
    sizes = np.linalg.norm(arriving, axis=1) * np.linalg.norm(leaving, axis=1)
    return places[np.vecdot(arriving, leaving) < IN_LINE * sizes]


def _line_ends(reference: ReferencePath, line_limits: Limits) -> Floats:
    """The inner places at which a line that is worth cutting out ends."""
    if not _is_divisible(reference):
        return np.empty(0)
    count = len(reference.points) - 1
    square = np.pad(square_corners(reference), 1, constant_values=True)
    if not len(edges := np.flatnonzero(square[:-1] & square[1:])):
        return np.empty(0)
    held, free = even_limits(reference), even_limits(reference, line_limits)
    saved = _OPTIMISER_LAG * _seconds(reference, held, edges) - _seconds(reference, free, edges)
    for corners in (edges, edges + 1):
        inner = (corners > 0) & (corners < count)
        if inner.any():
            saved[inner] -= _corner_losses(reference, held, corners[inner])
    lines = edges[saved > 0]
    ends = np.setdiff1d([lines, lines + 1], [0, count])
    return reference.places(reference.parameters[ends])


def _usage(reference: ReferencePath, limits: list[RateLimit], rates: Floats, order: int) -> Floats:
    """(points,) of the nearest limit, if the joints' derivative of that order is `rates`."""
    return greatest_usage(limits, _states(reference, rates), order)


def _states(reference: ReferencePath, rates: Floats) -> JointStates:
    """With slides alone, the position does not matter."""
    return JointStates([reference.points[:1].repeat(len(rates), axis=0), rates, rates, rates])


def _seconds(reference: ReferencePath, limits: list[RateLimit], edges: Ints) -> Floats:
    """(edges,) along each, with a stop at both ends and at each change of its feed."""
    nodes = np.union1d(reference.parameters, reference.feeds.nodes)
    edge = np.searchsorted(reference.parameters[1:-1], nodes[:-1], "right")
    stretch = np.flatnonzero(np.isin(edge, edges))
    starts, ends, along = nodes[stretch], nodes[stretch + 1], reference.directions[edge[stretch]]
    speeds, accelerations, jerks = (1 / _usage(reference, limits, along, k) for k in (1, 2, 3))
    if feed := reference.feed_limit:
        travel = feed.values(_states(reference, along))[:, 0] + 1e-300
        speeds = np.minimum(speeds, reference.feeds.least(starts, ends) / travel)
    seconds = least_times(ends - starts, speeds, accelerations, jerks)
    return np.add.reduceat(seconds, np.searchsorted(edge[stretch], edges))


def _corner_losses(reference: ReferencePath, limits: list[RateLimit], corners: Ints) -> Floats:
    """(corners,) seconds by which overlap is slower than the optimiser, roughly."""
    sides = reference.directions[corners - 1], reference.directions[corners]
    ending, starting = (side / _usage(reference, limits, side, 3)[:, None] for side in sides)
    miss = reference.tube.usage(reference.tube.change(reference.points[corners], starting - ending))
    widest = 2 * np.cbrt(6 * CUT / miss)
    longest = 1 / np.maximum(*(_usage(reference, limits, jerk, 2) for jerk in (ending, starting)))
    possible = _usage(reference, limits, (ending + starting) * _LINE_JERK, 3) <= 1
    return _OPTIMISER_GAIN * widest - possible * np.minimum(widest, longest)


def _overlap(reference: ReferencePath, before: _Part, after: _Part) -> float:
    """The most seconds, of those tried, for which two parts are proven fit to run at once."""
    end, tube = before.curve.duration, reference.tube
    halves = _HALVES * min(end, after.curve.duration)
    middles = before.curve(end - halves) + after.curve(halves) - after.curve([0.0])
    misses = tube.usage(tube.errors(middles, np.full(len(halves), after.places[0])))
    allowed = CUT * np.min(reference.narrowing(reference.parameters_at(after.places[:1])))
    widest = 2 * float(np.interp(allowed, np.maximum.accumulate(misses), halves))
    # Each side up to a node that the overlap leaves alone.
    low = max(int(np.searchsorted(before.times, end - 1.01 * widest)) - 1, 0)
    high = int(np.searchsorted(after.times, 1.01 * widest))
    start, stop = float(before.times[low]), float(after.times[high])
    sides = [
        _Part(excerpt(before.curve, start, end), before.times[low:] - start, before.places[low:]),
        _Part(excerpt(after.curve, 0.0, stop), after.times[: high + 1], after.places[: high + 1]),
    ]
    tries = (part * widest for part in _TRIES)
    return next((seconds for seconds in tries if _holds(reference, sides, seconds)), 0.0)


def _holds(reference: ReferencePath, sides: list[_Part], overlap: float) -> bool:
    """Whether two parts keep the curves' limits, the feeds and the tube while they overlap."""
    curve, times, places = _joined(sides, [overlap])
    end = sides[0].curve.duration
    both = excerpt(curve, end - overlap, end)
    if any(limit.slowing(both).max() > 1 for limit in reference.rate_limits):
        return False
    if feed := reference.feed_limit:

        def feeds_at(at: Floats) -> Floats:
            parameters = reference.parameters_at(np.interp(at + end - overlap, times, places))
            return reference.feeds.least(parameters, parameters)

        if feed.slowing(both, feeds_at).max() > 1:
            return False
    tube = _near(reference.tube, places[0], places[-1])
    return bool(measure(curve, piece_bounds(curve, 2), tube, times, places).usage.max() < 1 - 1e-6)


def _joined(parts: list[_Part], overlaps: list[float]) -> _Part:
    """The corners are passed in the middle of their overlaps."""
    curve = overlapped([part.curve for part in parts], overlaps)
    times, places, start = [], [], 0.0
    for part, head, tail in zip(parts, [0.0, *overlaps], [*overlaps, 0.0], strict=True):
        kept = (part.times > head / 2 + 1e-9) & (part.times < part.curve.duration - tail / 2 - 1e-9)
        times.append(start + np.append(head / 2, part.times[kept]))
        places.append(np.append(part.places[0], part.places[kept]))
        start += part.curve.duration - tail
    times.append(curve.breaks[-1:])
    places.append(parts[-1].places[-1:])
    return _Part(curve, np.concatenate(times), np.maximum.accumulate(np.concatenate(places)))
