"""Jerk-limited path parameterisation by sequential convex programming (as in TOPP3).

The unknown is the squared speed x(u) = u̇², a quartic B-spline on the iterate's knots. Constraints
hold at the Bézier points of a parabola through the start, middle and end of each span.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from postproc.arrays import Bools, Floats, Ints
from postproc.limits import JointStates, RateLimit
from postproc.timing.constraints import PathConstraints, path_constraints
from postproc.timing.input_speed import InputSpeed
from postproc.timing.iterate import SplineIterate
from postproc.timing.rows import BandRows
from postproc.timing.scaling import TimeScaling
from postproc.timing.solver import minimise
from postproc.timing.windows import Window, windows, windows_at

_POINTS = np.array([0.0, 0.5, 1.0])
# A parabola through a span's three points lies below the greatest of its Bézier points.
_BEZIER = np.array([[1.0, 0.0, 0.0], [-0.5, 2.0, -0.5]])
# Towards rest x would grow without bound, so the outer control points follow the next.
_TIED = 2
# No control point grows by more than this factor in one solve.
_GROWTH = 3.0
# A control point that changes by factors beyond these calls for another solve.
_FAR, _MOST_SOLVES = (0.2, 2.5), 5
# Rows with more slack than this at the start are left out, unless the answer breaks them by more
# than `_MISSED`.
_NEAR_SPEED, _NEAR, _MISSED = 0.7, 0.5, 0.01
# A rough solve may break them by this many times its gap.
_MISSED_BY_GAP = 2.0
# Rows whose terms in x′ or x″ are this part of the greatest are kept too, if a wiggle of x by so
# much would make them bind.
_LEVER, _SWING = 0.7, 0.3
# With `keep`, the motion may creep by so many tolerances a span where the input rests, and is
# slowed by at most this factor to stay below the input's top speed nearby.
_CREEP, _TRIM = 0.1, 1.1


def retime(iterate: SplineIterate, *, gap: float, limits: Sequence[RateLimit] = ()) -> TimeScaling:
    """Minimise ∫du/√x, to within the part `gap` of it.

    The jerk bound 1/√x is replaced by its tangent, which lies below it. Where the answer is far
    from the point of tangency, that place is solved again from the answer. `limits` stand in for
    all of the reference's.
    """
    spans, limits = len(iterate.knots), limits or iterate.reference.rate_limits
    controls, duals = np.ones(spans + 4), np.zeros((2, spans, iterate.controls.shape[1] + 1))
    parts, usage = windows(spans, 4), np.zeros((2, spans))
    for _ in range(_MOST_SOLVES):
        around, controls = controls, _solved(iterate, limits, controls, parts, gap, duals, usage)
        far = np.flatnonzero((controls <= _FAR[0] * around) | (controls >= _FAR[1] * around))
        if not len(far):
            break
        parts = windows_at(far.clip(max=spans - 1), spans, 4)
    return TimeScaling(iterate, iterate.knots, controls, duals, usage)


def _solved(
    iterate: SplineIterate,
    limits: Sequence[RateLimit],
    around: Floats,
    parts: Iterable[Window],
    gap: float,
    duals: Floats,
    usage: Floats,
) -> Floats:
    """The control points, with tangents at `around`. Fills in `duals` and `usage` for the parts."""
    knots, joints = iterate.knots, iterate.controls.shape[1]
    padded = knots.padded(4)
    tied = np.clip(np.arange(len(around)), _TIED, len(around) - 1 - _TIED)
    shares = np.bincount(tied, (padded[5:] - padded[:-5]) / 5, len(around)).astype(float)
    controls = around.copy()
    for window in parts:
        spans, own = window.spans, window.controls
        basis = np.stack([knots.basis(4, _POINTS, order, spans) for order in range(3)], axis=2)
        for at in np.flatnonzero((spans < _TIED) | (spans >= len(knots) - _TIED)):
            basis[at] = basis[at] @ np.eye(5)[tied[spans[at] : spans[at] + 5] - spans[at]]
        constraints = _constraints(iterate, limits, spans)
        problem = _WindowProblem(constraints, window.support, basis, around[own])
        controls[own], by_row = problem.solve(controls[own], shares[own], window.free, gap)
        duals[:, spans] = problem.by_joint(by_row, joints) / knots.widths[spans, None]
        usage[:, spans] = problem.usage
    return controls[tied]


def _constraints(
    iterate: SplineIterate, limits: Sequence[RateLimit], spans: Ints
) -> PathConstraints:
    """At the start, middle and end of each of a run of spans."""
    reference, ends = iterate.reference, slice(spans[0], spans[-1] + 2)
    breaks = iterate.knots.breaks[ends]
    times = np.interp(np.arange(2 * len(spans) + 1) / 2, np.arange(len(breaks)), breaks)
    groups = 2 * np.arange(len(spans))[:, None] + np.arange(3)
    path = JointStates.along(iterate.curve, times, 3)
    parameters = np.interp(breaks, iterate.times, iterate.parameters)
    constraints = path_constraints(reference, limits, path, groups, parameters)
    squares = constraints.speed
    if given := reference.input_speed:
        squares = np.maximum(squares, _input_pace(iterate, given, spans, times, groups) ** 2)
    # A span's end has no row of its own, so the next span's start answers for both.
    squares[1:, 0] = np.maximum(squares[1:, 0], squares[:-1, -1])
    return replace(constraints, speed=squares)


def _input_pace(
    iterate: SplineIterate, given: InputSpeed, spans: Ints, times: Floats, groups: Ints
) -> Floats:
    """(spans, 3) by what factor the iterate is too fast for `keep`.

    It may not exceed the input's speed at the same place. Where that speed varies, no span may take
    less time than it does in the input either, which keeps pauses.
    """
    widths = iterate.knots.widths[spans]
    input_times = iterate.input_times[spans[0] : spans[-1] + 2]
    durations, speeds = np.diff(input_times), iterate.speeds(times)[groups]
    near = input_times[:-1] - durations, input_times[1:] + durations
    pace, top = (durations / widths)[:, None], given.by_time.greatest(*near) + _CREEP / widths
    by_time = np.clip(speeds / top[:, None], pace, _TRIM * pace)
    steady = given.steady(input_times[:-1], input_times[1:])[:, None]
    by_time = np.where(steady, np.minimum(speeds / top[:, None], by_time), by_time)
    return np.maximum(by_time, speeds / given.on_spans(iterate.progress(times)[groups]))


class _WindowProblem:
    """The convex program of some spans: two rows a span for each column of the constraints.

    Most rows are far from binding, so only the `active` ones are built and solved for. Solving
    sets `usage`, as in `TimeScaling`.
    """

    def __init__(
        self, constraints: PathConstraints, support: Ints, basis: Floats, around: Floats
    ) -> None:
        """`basis` is (spans, 3, 3, 5): x, x′ and x″ at each point, by the span's control points."""
        count, second, third = len(basis), constraints.second, constraints.third
        square = np.einsum("spk,sk->sp", basis[:, :, 0], around[support])[..., None]
        root = np.sqrt(square)
        self.support, self.middle = support, 1 + second.shape[3]
        middle, total = self.middle, self.middle + third.shape[3]
        # Each row is its terms times x, x′ and x″.
        terms, bounds = np.zeros((count, 3, 3, total)), np.ones((count, 3, total))
        terms[:, :, 0, 0] = constraints.speed
        terms[:, :, 0, 1:middle] = second[0] + second[2] / (2 * root)
        terms[:, :, 1, 1:middle] = second[1]
        bounds[..., 1:middle] -= second[2] * root / 2
        terms[..., middle:] = (third * root).transpose(1, 2, 0, 3)
        terms[:, :, 0, middle:] += 0.5 / square
        bounds[..., middle:] = 1.5
        self.terms = terms.reshape(count, 9, total)
        self.basis = (_BEZIER[:, :, None, None] * basis[:, None]).reshape(count, 2, 9, 5)
        self.bounds = _BEZIER @ bounds
        # A row is active if its limit is near, or if it is among those that x′ or x″ moves most.
        reach = np.full_like(self.bounds, _NEAR_SPEED)
        for order, part in ((1, slice(1, middle)), (2, slice(middle, total))):
            lever = np.abs(terms[:, :2, order, part])
            longest = lever.max(axis=2, keepdims=True)
            swing = longest * np.abs(basis[:, :2, order]).sum(axis=2, keepdims=True)
            reach[..., part] = _NEAR + (lever > _LEVER * longest) * np.minimum(_SWING * swing, 1)
        self.active = self._slack(around) < reach

    def solve(
        self, start: Floats, shares: Floats, free: Bools, gap: float
    ) -> tuple[Floats, Floats]:
        """The control points, and each row's Lagrange multiplier in seconds.

        `shares` holds the seconds that each control point stands for.
        """
        size, total = len(start), shares.sum()
        shares, free = shares / total, free & (shares > 0)
        scale = shares @ (1 / np.sqrt(start))

        def objective(controls: Floats) -> tuple[Floats, Floats]:
            descent = free * shares / (2 * controls * np.sqrt(controls))
            return -descent, (1.5 * descent / controls + ~free)[:, None]

        owner = np.minimum(np.arange(size), size - 5)
        caps = np.eye(5)[np.arange(size) - owner] / (_GROWTH * start[:, None])
        rows = self.terms.swapaxes(1, 2)[:, None] @ self.basis
        for _ in range(4):
            first = np.append(np.nonzero(self.active)[0], owner)
            support = first[:, None] + np.arange(5)
            values = np.vstack([rows[self.active], caps])
            bounds = np.append(self.bounds[self.active], np.ones(size))
            if not free.all():
                bounds -= np.einsum("rk,rk->r", values, (start * ~free)[support])
                values *= free[support]
            controls, found = minimise(
                objective,
                BandRows(first, values, size),
                bounds,
                start,
                initial_gap=0.5 * scale,
                gap=gap * scale,
                softness=1e-5 / scale,
                positive=True,
            )
            duals = np.zeros(self.active.shape)
            duals[self.active] = found[:-size] * total
            slack = self._slack(controls)
            if (slack[~self.active] > -max(_MISSED, _MISSED_BY_GAP * gap)).all():
                break
            self.active |= slack < 0.3
        self.usage = (
            np.sqrt(np.abs(1 - slack[..., 0]).min(axis=1)),
            1 - slack[..., 1:].min(axis=(1, 2)),
        )
        return controls, duals

    def by_joint(self, duals: Floats, joints: int) -> Floats:
        """As `TimeScaling.duals`."""
        result = np.empty((2, len(duals), joints + 1))
        _, *parts = np.split(duals.sum(axis=1), [1, self.middle], axis=1)
        for found, part in zip(result, parts, strict=True):
            found[:, :-1] = part[:, :joints] + part[:, joints : 2 * joints]
            found[:, -1] = part[:, 2 * joints :].sum(axis=1)
        return result

    def _slack(self, controls: Floats) -> Floats:
        values = self.basis.reshape(-1, 18, 5) @ controls[self.support, None]
        return self.bounds - values.reshape(-1, 2, 9) @ self.terms
