"""The first time law: TOPP-RA (Pham and Pham, 2018) on a smooth approximation of the reference.

TOPP-RA keeps velocity, acceleration and torque limits. Jerk only caps its speed here.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline

from postproc.arrays import Floats, blockwise
from postproc.limits import JointStates
from postproc.timing.constraints import PathConstraints, path_constraints
from postproc.timing.reference import ReferencePath
from postproc.timing.spline import Knots
from postproc.timing.topp_ra import reachable, time_optimal

# The (points, joints) derivative of some order at path parameters.
_Curve = Callable[[Floats, int], Floats]

_HALVINGS = 40
# Stages that are timed at once, which bounds the memory, and those shared with the next window.
_WINDOW, _OVERLAP = 8000, 800
# The fit smooths the seed's path, so its time law may pass the jerk limit by this factor.
_SPARE_JERK = 8.0


@dataclass(frozen=True, eq=False)
class Seed:
    """A curve by path parameter s, and its time law on a grid.

    Attributes:
        parameters, times, squared_speeds: (grid,) s, seconds and ṡ².
        jerk_time: about how many seconds the jerk limit needs to build up full acceleration.
        acceleration_time: about how many seconds it takes to reach full speed.
        cruise_time: the seconds that the limits on speed alone demand.
    """

    path: _Curve
    parameters: Floats
    times: Floats
    squared_speeds: Floats
    jerk_time: float
    acceleration_time: float
    cruise_time: float

    def parameter_at(self, times: Floats) -> Floats:
        """With constant acceleration between two parameters."""
        stage = np.searchsorted(self.times[1:-1], times)
        speeds, length = np.sqrt(self.squared_speeds), np.diff(self.times)[stage]
        since = np.clip(times - self.times[stage], 0, length)
        mean = speeds[stage] + (speeds[stage + 1] - speeds[stage]) * since / (2 * length)
        return self.parameters[stage] + mean * since


def seed(reference: ReferencePath) -> Seed:
    knots = _near_knots(reference)
    path, parameters = _approximation(reference, knots), _stages(reference, knots.breaks)
    lengths, squares = np.diff(parameters), np.zeros(len(parameters))
    usage = np.empty((3, len(lengths)))
    # Each window is timed from rest to rest, and where two overlap the faster one holds.
    for first in range(0, max(len(lengths) - _OVERLAP, 1), _WINDOW):
        stages, ends = (slice(first, first + _WINDOW + _OVERLAP + more) for more in (0, 1))
        found, usage[:, stages] = _timed(reference, path, parameters[ends])
        squares[ends] = np.maximum(squares[ends], found)
    (by_speed, by_acceleration, by_jerk), speeds = usage, np.sqrt(squares)
    means = (speeds[:-1] + speeds[1:]) / 2
    return Seed(
        path=path,
        parameters=parameters,
        times=np.append(0.0, np.cumsum(lengths / means)),
        squared_speeds=squares,
        jerk_time=min(np.median(by_jerk / by_acceleration), np.sqrt((by_jerk * means).max())),
        acceleration_time=(by_acceleration * means).max(),
        cruise_time=float(lengths @ by_speed),
    )


def _timed(reference: ReferencePath, path: _Curve, parameters: Floats) -> tuple[Floats, Floats]:
    """ṡ² at the parameters, and (3, stages) what ṡ, s̈ and s⃛ of 1 use of the nearest limit."""
    middles, lengths = (parameters[:-1] + parameters[1:]) / 2, np.diff(parameters)
    states = JointStates([path(middles, order) for order in range(4)])
    groups = np.arange(len(middles))[:, None]
    constraints = path_constraints(reference, reference.rate_limits, states, groups, parameters)
    if reference.input_speed:
        along = reference.progress(path(parameters, 0), parameters)
        bound = reference.input_speed.on_spans(np.column_stack([along[:-1], along[1:]])).max(axis=1)
        speeds = np.linalg.norm(states[1] * reference.scale, axis=1)
        constraints.speed[:, 0] = np.maximum(constraints.speed[:, 0], (speeds / bound) ** 2)
    by_acceleration = 2 * constraints.second[1, :, 0].max(axis=1) + 1e-300
    by_jerk = 2 * constraints.third[2, :, 0].max(axis=1) + 1e-300
    caps = _caps(reference, constraints, lengths, by_jerk)
    parts = time_optimal(constraints.second[:, :, 0], lengths, caps)
    # This is only a start for re-timing, so the caps stand in where toppra gives up.
    squares = caps * np.maximum(np.nan_to_num(parts, nan=0.5), 0.05)
    return squares, np.array([np.sqrt(constraints.speed[:, 0]), by_acceleration, by_jerk])


def _approximation(reference: ReferencePath, knots: Knots) -> _Curve:
    """Schoenberg's: its control points lie on the polyline, so it cannot overshoot."""
    return BSpline.construct_fast(knots.padded(5), reference.at(knots.greville()), 5)


def _near_knots(reference: ReferencePath) -> Knots:
    """Spans are halved until the approximation is within the tolerance at each point."""
    doubtful = reference.parameters
    knots = Knots(np.linspace(0, doubtful[-1], 1 + 8 * 2 ** int(np.log2(1 + len(doubtful) / 100))))
    for _ in range(_HALVINGS):
        points = _approximation(reference, knots)(doubtful, 0)
        far = reference.tube.usage(blockwise(reference.errors, points, doubtful)) > 1
        if not far.any():
            break
        # Halving brings the curve nearer, so a point that is near is not measured again.
        doubtful = doubtful[far]
        knots = knots.halved(knots.span_at(doubtful))
    return knots


def _stages(reference: ReferencePath, breaks: Floats) -> Floats:
    """The path's breaks, and ever shorter stages towards each end and each change of speed."""
    length = breaks[-1]
    near = length / 30 * 0.4 ** np.arange(10)
    changes = reference.feeds.nodes[1:-1]
    if reference.speed_caps:
        changes = np.union1d(changes, reference.speed_caps.nodes[1:-1])
    if reference.input_speed:
        jumps = np.interp(reference.input_speed.jumps, reference.lengths, reference.parameters)
        changes = np.union1d(changes, jumps)
    gaps = np.diff([0, *changes, length])[:, None] * 0.4 ** np.arange(1, 9)
    around = [changes, changes[:, None] - gaps[:-1], changes[:, None] + gaps[1:]]
    parameters = np.unique(
        np.concatenate(
            [breaks, np.linspace(0, length, 31), near, length - near, *around], axis=None
        )
    )
    return parameters[np.append(np.diff(parameters) > 1e-12 * length, True)]


def _caps(
    reference: ReferencePath,
    constraints: PathConstraints,
    lengths: Floats,
    by_jerk: Floats,
) -> Floats:
    """(grid,) an upper bound of the squared speed, close enough to serve as its scale."""
    by_square, _, viscous = constraints.second[:, :, 0].max(axis=2)
    by_cube = constraints.third[0, :, 0].max(axis=1)
    usage = np.max(
        [constraints.speed[:, 0], by_square, viscous**2, (by_cube / _SPARE_JERK) ** (2 / 3)], axis=0
    )
    usage = np.maximum(usage, 1.0 if reference.timed else 1e-300)
    caps = np.concatenate([[0.0], 1 / np.maximum(usage[:-1], usage[1:]), [0.0]])
    # From rest at the jerk limit, speed³ = 4.5 · jerk · distance².
    travel = np.cumsum(by_jerk * lengths)[:-1]
    travel = np.minimum(travel, np.cumsum((by_jerk * lengths)[::-1])[-2::-1])
    ramp = (4.5 * travel**2) ** (1 / 3) / np.maximum(by_jerk[:-1], by_jerk[1:])
    caps[1:-1] = np.minimum(caps[1:-1], np.minimum(ramp, 1e100) ** 2)
    return reachable(constraints.second[:, :, 0], lengths, caps)
