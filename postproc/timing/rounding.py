"""Rounds the corners of a path at a feed by Schoenberg's approximation, which is a moving average.

The control points lie on the path, where the look-ahead has the tool at their Greville times. The
average is taken of the tool's poses, so that the joints' own curvature costs no tolerance.
"""

import numpy as np

from postproc.arrays import Floats, envelope, interpolate
from postproc.machine.numerical import shortest_steps
from postproc.timing.corners import Corners
from postproc.timing.iterate import NODES, SplineIterate, confined
from postproc.timing.look_ahead import Edges, Trapezoids
from postproc.timing.reference import ReferencePath
from postproc.timing.spacing import graded
from postproc.timing.spline import RESTING, Knots

# Parts of the tolerance: the most that is used at a corner, and the least that must be left for it.
_INSIDE, _LEAST_ROOM = 0.98, 0.3
# A corner's spans keep their width for so many of them, and then grow by this part each.
_PLATEAU, _GROWTH = 1.2, 0.6
# The most radians that a joint turns in a span, and the fewest spans of a move.
_LONGEST_TURN, _FEWEST = 0.1, 8
# The first and the last span, in which jerk builds up, as parts of their neighbours.
_AT_ENDS = 0.15
# Spans that use more of the jerk limit are halved, so that re-timing can follow it there.
_JERKY = 0.2
_MOST_ROUNDS = 8


def rounded(reference: ReferencePath, edges: Edges, longest: float) -> SplineIterate | None:
    """An iterate inside the tube and near its limits. None if it lasts over `longest` seconds."""
    chain = reference.machine.chain
    assert chain is not None
    poses = chain.tool_pose(edges.joints)
    if (room := _room(reference, edges, poses)).min() < _LEAST_ROOM:
        return None
    corners = Corners.of(edges, room)
    law = Trapezoids.fastest(edges, corners.speeds, corners.accelerations(edges))
    if law.times[-1] > longest:
        return None
    passing, lengths = law.times[::3], edges.lengths
    turns = np.abs(np.diff(edges.joints, axis=0)[:, chain.rotary]).max(axis=1, initial=1e-30)
    widest = np.minimum(_LONGEST_TURN * np.diff(passing) / turns, passing[-1] / _FEWEST)
    for _ in range(_MOST_ROUNDS):
        knots, lead, widths = _knots(passing, corners, widest)
        along = law.length_at(knots.greville() - lead)
        along[:RESTING], along[-RESTING:] = 0.0, lengths[-1]
        # Each time is paired with the average of the length, which is exact on a straight edge.
        progress, grid = knots.curve(along[:, None]), knots.grid(NODES)
        times = np.interp(lengths, np.maximum.accumulate(progress(grid)[:, 0]), grid)
        times[0], times[-1] = 0.0, grid[-1]
        errors = knots.curve(interpolate(along, lengths, edges.coordinates))(times)
        errors -= interpolate(progress(times)[:, 0], lengths, edges.coordinates)
        if (usage := (reference.tube.lengths(errors) / room).max(axis=1)).max() <= 1:
            break
        corners = corners.narrowed(widths, usage)
    else:
        return None
    controls = interpolate(along, lengths, edges.joints)
    if reference.tube.tool_groups:
        wanted = interpolate(along, lengths, poses[:, :3].reshape(-1, 12))
        controls += _correction(reference, knots, controls, wanted)
    times = np.union1d(knots.grid(2), times)
    parameters = np.interp(np.maximum.accumulate(progress(times)[:, 0]), lengths, edges.parameters)
    parameters[0], parameters[-1] = reference.parameters[[0, -1]]
    controls = confined(reference, controls)
    return _refined(SplineIterate(reference, knots, controls, times, parameters, knots.breaks))


def _room(reference: ReferencePath, edges: Edges, poses: Floats) -> Floats:
    """(points, groups) what the chords between the poses leave of the tolerance."""
    joints, parameters, between = (
        (rows[:-1] + rows[1:]) / 2 for rows in (edges.joints, edges.parameters, poses)
    )
    tube = reference.tube
    used = tube.lengths(tube.errors(joints, reference.places(parameters), between))
    return _INSIDE - np.vstack([used[:1], np.maximum(used[:-1], used[1:]), used[-1:]])


def _knots(passing: Floats, corners: Corners, widest: Floats) -> tuple[Knots, float, Floats]:
    """Knots, the seconds by which they begin before the look-ahead, and the width at each point.

    Args:
        passing: (points,) when the look-ahead passes each point.
        widest: (edges,) seconds.
    """
    end, widths = passing[-1], corners.widths
    narrow = widths < np.minimum(np.append(widest, np.inf), np.append(np.inf, widest))
    beside = passing[narrow, None] + np.outer(widths[narrow], [-1, -0.5, 0.5, 1]) * _PLATEAU
    times = np.append(passing, beside.clip(0, end))
    order = np.argsort(times, kind="stable")
    times, wanted = times[order], np.append(widths, widths[narrow].repeat(4))[order]
    widest = widest[np.searchsorted(passing[1:-1], (times[:-1] + times[1:]) / 2)]
    wanted = np.minimum(wanted, np.minimum(np.append(widest, np.inf), np.append(np.inf, widest)))
    # The cut varies by a sixth with where a corner lies between two knots, so a tight one gets one.
    fixed = np.flatnonzero(corners.tight & (4 * widths < np.minimum(passing, end - passing)))
    fixed = fixed[np.diff(passing[fixed], prepend=0.0) > 4 * widths[fixed]]
    breaks = graded(times, wanted, widest, _GROWTH, np.searchsorted(times, passing[fixed]))
    # Two more spans at each end put the last resting control point where the look-ahead rests.
    outer = np.diff(breaks)[[0, -1]]
    lead, trail = (1 + _AT_ENDS) * outer / 3
    first, last = _AT_ENDS * outer
    breaks = np.concatenate([[-lead, first - lead], breaks, [end + trail - last, end + trail]])
    return Knots(breaks + lead), lead, np.interp(passing, times, envelope(_GROWTH * times, wanted))


def _correction(reference: ReferencePath, knots: Knots, controls: Floats, poses: Floats) -> Floats:
    """Shifts of the control points that put the tool on the averaged poses, by Gauss-Newton.

    `poses` is (control points, 12): the top three rows of each tool frame.
    """
    moving, scale = reference.moving, reference.scale[reference.moving]
    times = knots.greville()[RESTING:-RESTING]
    joints, wanted = np.split(knots.curve(np.hstack([controls, poses]))(times), [-12], axis=1)
    shifts = np.zeros_like(joints)
    for _ in range(2):
        errors, gradient = reference.tube.towards(joints + shifts, wanted.reshape(-1, 3, 4))
        shifts[:, moving] -= shortest_steps(gradient[..., moving] / scale, errors, 1e-8) / scale
    return knots.collocated(shifts)


def _refined(iterate: SplineIterate) -> SplineIterate:
    jerks = np.abs(iterate.curve(iterate.knots.grid(2), 3)) / iterate.reference.limits.jerk
    jerks = np.maximum(jerks[:-1:2], np.maximum(jerks[1::2], jerks[2::2])).max(axis=1)
    return iterate.halved(np.flatnonzero(jerks > _JERKY))
