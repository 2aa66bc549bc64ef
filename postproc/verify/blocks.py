"""Judges a program's blocks by divided differences of the positions that they state.

k! times a divided difference of order k is a weighted mean of the k-th derivative of any smooth
curve through the points. Rounded digits add to it, the more so the closer the points are. So the
differences start with neighbouring blocks, and reach farther only while an excess over a limit is
no more than rounding explains. A limit passes where the printed figures keep it as they stand.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from postproc.arrays import Floats, Ints, blockwise
from postproc.figures import seconds
from postproc.limits import RateLimit, ToolLimit, TorqueLimit
from postproc.limits.limit import JointStates, greatest
from postproc.motion import Motion
from postproc.profile import Profile
from postproc.verify.continuity import steps
from postproc.verify.findings import Findings, Stretch
from postproc.verify.limits import JERKS, all_rates, check_rate, rate_limits
from postproc.verify.scope import Scope
from postproc.verify.verdict import Check

# Seconds between the points of a difference: the least on a curve, the growth, and the most.
_FINEST, _GROWTH, _WIDEST = 0.001, 1.41, 0.25
_MOST_POINTS = 1_000_000
# A printed feed may be this part away from the one that was meant.
_FEED_ROUNDING = 1e-4
# Radians of joint travel over which the tool point moves nearly straight.
_STRAIGHT = 0.02
# A smooth curve that leaves the blocks by more, in radians and in metres, is not what they mean.
_LARGEST_SAG = (0.02, 0.005)
_POSES = 200
# A standstill has up to this many points in a stride.
_REST_POINTS = 16
_ARITHMETIC = 1e-7


class _Means(NamedTuple):
    """A quantity at (N,) times, as (N, subjects), and how much of it rounding may have caused."""

    times: Floats
    values: Floats
    errors: Floats


def judge_blocks(motion: Motion, profile: Profile, scope: Scope) -> Findings:
    """The rate limits of a motion of the kind `blocks`, from rest to rest."""
    blocks = _Blocks(motion, profile)
    limits = [
        limit
        for limit in rate_limits(profile)
        if scope.covers(limit.name) and limit.name not in motion.left_to_control
    ]
    jerks = [limit for limit in limits if limit.name in JERKS]
    checks: list[Check] = []
    strides: dict[RateLimit, float] = {}
    for group in filter(None, [*([limit] for limit in limits if limit not in jerks), jerks]):
        asked = scope.window / 3 if scope.window and group is jerks else None
        stride, found = _settle(blocks, group, asked)
        checks += found
        strides |= dict.fromkeys(group, stride)
    if not scope.planned and (corner := blocks.corner()) is not None:
        detail = (
            f"The speed steps between long blocks, as at program line {motion.line_at(corner)}, "
            "and the controller shapes those ramps. Shorter blocks or a recording of the run "
            "would settle it."
        )
        smooth = {limit.name for limit in limits if limit.order > 1}
        checks = [
            replace(check, status="undecided", detail=detail)
            if check.name in smooth and check.status != "fail"
            else check
            for check in checks
        ]

    def stretches() -> Iterator[Stretch]:
        for limit, stride in strides.items():
            yield Stretch(limit.name, *blocks.means(limit, stride)[:2])

    window = 3 * max(strides[jerks[0]], blocks.usual) if jerks else None
    return Findings(all_rates(checks, profile), stretches, window)


def _settle(
    blocks: "_Blocks", limits: Sequence[RateLimit], asked: float | None
) -> tuple[float, list[Check]]:
    """The checks of limits that share a stride, at the shortest one that decides them all."""
    stride = asked or blocks.finest
    while True:
        checks = [_check(blocks, limit, stride) for limit in limits]
        statuses = {check.status for check in checks}
        wider = max(_GROWTH * max(stride, blocks.shortest), _FINEST)
        if wider > blocks.usual > 0:
            wider = blocks.usual * ceil(wider / blocks.usual)
        if asked or "fail" in statuses or "undecided" not in statuses or wider > _WIDEST:
            return stride, checks
        stride = wider


def _check(blocks: "_Blocks", limit: RateLimit, stride: float) -> Check:
    times, values, errors = blocks.means(limit, stride)
    span = limit.order * max(stride, blocks.usual)
    method = (
        f"differences of the program's positions over {seconds(span)}, or over whole blocks "
        "where those are longer"
    )
    found = greatest(times, values)
    # A move that the controller runs exactly at a limit keeps it.
    level = np.isclose(found.values, limit.bound, rtol=_ARITHMETIC, atol=0)
    check = check_rate(
        limit, found._replace(values=np.where(level, limit.bound, found.values)), method
    )
    if check.status == "fail" and (np.abs(values) - errors <= limit.bound).all():
        detail = "The excess is within the program's rounding. More decimals would settle it."
        return replace(check, status="undecided", detail=detail)
    return check


class _Blocks:
    """The points that a program states.

    Attributes:
        shortest, usual: seconds that a straight block takes. 0 if the blocks are curves.
        finest: the first stride to try. 0 takes neighbouring blocks.
    """

    def __init__(self, motion: Motion, profile: Profile) -> None:
        self.curve = curve = motion.trajectory
        self.prismatic = profile.machine.prismatic
        self.resolution = motion.resolution + 4 * np.spacing(np.abs(curve.coefficients[0]).max(0))
        self.durations = np.diff(curve.breaks)
        self.moving = curve.coefficients[1:].any(axis=(0, 2))
        self.straight = not curve.coefficients[2:].any()
        self.finest = 0.0 if self.straight else max(_FINEST, curve.duration / _MOST_POINTS)
        lasting = self.durations[self.moving] if self.moving.any() else [_FINEST]
        self.uneven = bool(np.ptp(lasting) > 1e-9)
        self.shortest = float(np.min(lasting)) if self.straight else 0.0
        self.usual = max(float(np.median(lasting)), 1e-6) if self.straight else 0.0

    def corner(self) -> float | None:
        """The time of the sharpest step in speed, if no smooth curve could stay near the blocks.

        A curve through the ends of blocks of T seconds leaves them by Δv·T/8.
        """
        lasting = np.pad(np.where(self.moving, self.durations, np.inf), 1, constant_values=np.inf)
        shorter = np.nan_to_num(np.minimum(lasting[:-1], lasting[1:]), posinf=0.0)
        sags = np.abs(steps(self.curve, 1)) * shorter[:, None] / 8
        sizes = (sags / np.where(self.prismatic, _LARGEST_SAG[1], _LARGEST_SAG[0])).max(axis=1)
        return float(self.curve.breaks[sizes.argmax()]) if sizes.max() > 1 else None

    def means(self, limit: RateLimit, stride: float) -> _Means:
        """Of the limit's quantity, from points that are at least `stride` seconds apart."""
        times = self._times(stride, inside=isinstance(limit, ToolLimit) and limit.order == 1)
        points = self.curve(times)
        following = np.searchsorted(times, times + max(stride * 0.999, 1e-12), "right")
        # So many points have `order` more after them.
        count = len(times)
        for _ in range(limit.order):
            count = int(np.searchsorted(following, count))
        errors = self.resolution
        if isinstance(limit, ToolLimit):
            jacobians = limit.chain.jacobian(points[:: len(points) // _POSES + 1])[:, :3]
            errors = np.linalg.norm(jacobians, axis=1).max(axis=0) @ errors[:, None]
            points = blockwise(lambda rows: limit.chain.tool_pose(rows)[:, :3, 3], points)
        measure = partial(self._measured, limit, times, points, errors, following)
        found = blockwise(measure, np.arange(count))
        return _Means(found[:, 0].clip(0, self.curve.duration), *np.hsplit(found[:, 1:], 2))

    def _measured(
        self,
        limit: RateLimit,
        times: Floats,
        points: Floats,
        errors: Floats,
        following: Ints,
        firsts: Ints,
    ) -> Floats:
        """The columns of `_Means` for differences that begin at some points.

        `errors` are those of the points, and `following` has the point a stride after each.
        """
        rows = [firsts]
        for _ in range(limit.order):
            rows.append(following[rows[-1]])
        nodes = np.array(rows)
        values, gain = _differences(times, points, nodes)
        # A rounded feed moves a point in time, unless all blocks are rounded alike.
        late = _FEED_ROUNDING * np.abs(values) * limit.order
        if self.uneven:
            late += (
                gain * _FEED_ROUNDING * np.abs(points[nodes[-1]] - points[nodes[0]]) / limit.order
            )
        errors = gain * errors + (
            late.sum(axis=1)[:, None] if isinstance(limit, ToolLimit) else late
        )
        if isinstance(limit, ToolLimit):
            values = np.linalg.norm(values, axis=1, keepdims=True)
        if isinstance(limit, TorqueLimit):
            values, errors = _torques(limit, times, points, nodes, values, errors)
        return np.vstack([times[nodes].mean(axis=0), values.T, errors.T]).T

    def _times(self, stride: float, *, inside: bool) -> Floats:
        """Of the points: the blocks' ends and the standstills, and with `inside`, more between."""
        breaks, step = self.curve.breaks, max(stride, self.usual)
        if not self.straight:
            step /= 2
            return step * np.arange(-6, ceil(breaks[-1] / step) + 7)
        step = max(self.usual, step / _REST_POINTS)
        rest = step * np.arange(1, 3 * max(ceil(stride / step - 1e-6), 1) + 1)
        starts, ends = breaks[:-1][~self.moving, None], breaks[1:][~self.moving, None]
        early, late = starts + rest, ends - rest
        extra = [-rest, breaks[-1] + rest, early[early < ends - step], late[late > early[:, -1:]]]
        if inside:
            travel = np.abs(self.curve.coefficients[1] * ~self.prismatic).max(axis=1)
            parts = np.maximum(np.ceil(travel * self.durations / _STRAIGHT), 1)
            edges = np.append(0, np.cumsum(parts))
            breaks = np.interp(np.arange(edges[-1] + 1), edges, breaks)
        return np.unique(np.concatenate([breaks, *extra]))


def _differences(times: Floats, points: Floats, nodes: Ints) -> tuple[Floats, Floats]:
    """k! × the divided differences of the rows in (k + 1, N) nodes, as (N, columns).

    The second result is (N, 1): the sum of the sizes of their weights.
    """
    at, values = times[nodes][..., None], points[nodes]
    gain = np.ones(at.shape)
    for order in range(1, len(nodes)):
        spans = (at[order:] - at[:-order]) / order
        values, gain = np.diff(values, axis=0) / spans, (gain[1:] + gain[:-1]) / spans
    return values[0], gain[0]


def _torques(
    limit: TorqueLimit,
    times: Floats,
    points: Floats,
    nodes: Ints,
    accelerations: Floats,
    errors: Floats,
) -> tuple[Floats, Floats]:
    """Torques and their errors on the parabola through each three nodes, at their mean time."""
    start, middle, end = times[nodes][..., None]
    now = (start + middle + end) / 3
    slope = (points[nodes[1]] - points[nodes[0]]) / (middle - start)
    velocities = slope + accelerations * (now - (start + middle) / 2)
    positions = points[nodes[0]] + (now - start) * (slope + accelerations * (now - middle) / 2)
    # Dry friction has no known sign where a joint may reverse between the nodes.
    velocities[np.abs(velocities) < (np.abs(accelerations) + errors) * (end - start) / 2] = 0.0
    torques = blockwise(partial(_torque, limit), positions, velocities, accelerations)
    inertia = np.abs(limit.dynamics.inertia_matrix(points[:: len(points) // _POSES + 1]))
    return torques, errors @ (inertia.max(axis=0) + np.diag(limit.dynamics.rotor_inertia)).T


def _torque(limit: TorqueLimit, *derivatives: Floats) -> Floats:
    return limit.values(JointStates(derivatives))
