"""Limits on the tool's motion, from a chain's Jacobian J. Only feeds are relative to the part.

ṗ = J q̇,    p̈ = J q̈ + J̇ q̇,    p⃛ = J q⃛ + 2 J̇ q̈ + J̈ q̇
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.limits.limit import (
    PER_TIME,
    SAMPLED_MARGIN,
    JointStates,
    PathTerms,
    RateLimit,
    by_piece,
    derivative_terms,
)
from postproc.machine import Chain
from postproc.motion import Limits, Segment, ToolPath, Trajectory, sampling

TOOL_LIMITS = ("tcp_speed", "tcp_acceleration", "tcp_jerk")
_METHOD = f"forward kinematics, {sampling.METHOD}"
_STEP = 1e-3  # joint travel over which the Jacobian is differenced
# A limit on a vector's length becomes a polygon inside the circle, with these normals.
_ANGLES = np.arange(12) * np.pi / 12
_INSCRIBED = np.cos(np.pi / 24)
# Metres of travel for each radian of turn. With more, the feed alone sets the pace. With less than
# half of it, the tool mostly turns, and the angular feed holds in full.
_TURNING_RADIUS = 0.008


class ToolLimit(RateLimit):
    """‖dᵏp/dtᵏ‖ ≤ bound for the tool point p: speed, acceleration or jerk, by `order`."""

    subjects, method = ("tool",), _METHOD

    def __init__(self, chain: Chain, limits: Limits, order: int) -> None:
        self.chain, self.name, self.order = chain, TOOL_LIMITS[order - 1], order
        self.units = ("m" + PER_TIME[order],)
        self.bound = np.array([getattr(limits, self.name)], float)

    def values(self, states: JointStates) -> Floats:
        return _lengths(tool_derivatives(self.chain, states, self.order)[-1])[:, None]

    def path_terms(self, path: JointStates, groups: Ints) -> PathTerms:
        if self.order == 1:
            return derivative_terms(1, [self.usage(self.values(path))[groups]])
        vectors = [v[groups] / self.bound for v in tool_derivatives(self.chain, path, self.order)]
        # The polygon lies in the plane of the first and last derivative, at each group's middle.
        middle = groups.shape[1] // 2
        plane = np.stack([vectors[0][:, middle], vectors[-1][:, middle]], axis=2)
        normals = np.linalg.qr(plane)[0] @ np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
        return derivative_terms(self.order, [v @ normals / _INSCRIBED for v in vectors])


class FeedLimit:
    """The tool point's speed against a feed, and its rate of turn where it mostly turns.

    Feeds change along a path, so methods take them in m/s, infinite where there is none.

    Attributes:
        angular_feed: rad/s, or None.
        free_roll: a turn about the tool's own axis does not count.
    """

    name, method = "feed", _METHOD

    def __init__(
        self, chain: Chain, angular_feed: float | None = None, free_roll: bool = False
    ) -> None:
        self.chain, self.free_roll = chain, free_roll
        self.angular_feed = None if chain.slides_only else angular_feed

    @classmethod
    def of(cls, segment: Segment, chain: Chain | None) -> Self | None:
        """The limit of a segment that has feeds."""
        if segment.feeds is None or chain is None:
            return None
        path = segment.reference
        free_roll = isinstance(path, ToolPath) and path.quaternions is None
        return cls(chain, segment.angular_feed, free_roll)

    def values(self, states: JointStates) -> Floats:
        """(N, 2) the speed in m/s, and the part of the rate of turn that counts, in rad/s."""
        twist = _apply(states.jacobian(self.chain), states[1])
        speed, turn = _lengths(twist[:, :3]), twist[:, 3:]
        if self.angular_feed is None:
            return np.column_stack([speed, np.zeros_like(speed)])
        rate = _lengths(turn)
        if self.free_roll and (near := rate > speed / _TURNING_RADIUS).any():
            axes = self.chain.tool_pose(states[0][near])[:, :3, 2]
            rate[near] = _lengths(np.cross(turn[near], axes))
        return np.column_stack([speed, np.clip(2 * (rate - speed / _TURNING_RADIUS), 0, rate)])

    def usage(self, values: Floats, feeds: Floats) -> Floats:
        """The greater of the parts that (..., 2) values use of the feed and of the angular feed."""
        turning = np.isfinite(feeds) * values[..., 1] / (self.angular_feed or np.inf)
        return np.maximum(values[..., 0] / feeds, turning)

    def sample(self, trajectory: Trajectory) -> tuple[Floats, Floats]:
        """Rising times and the (times, 2) values. With several feeds, even a low peak counts."""
        return sampling.sample(
            trajectory, lambda times: self.values(JointStates.along(trajectory, times, 1)), high=0
        )

    def path_terms(self, path: JointStates, groups: Ints, feeds: Floats) -> PathTerms:
        """As `RateLimit.path_terms`, with one feed for each group."""
        return PathTerms(1, self.usage(self.values(path)[groups], feeds[:, None]) ** 2)

    def slowing(self, curve: Trajectory, feeds_at: Callable[[Floats], Floats]) -> Floats:
        """As `RateLimit.slowing`, with the feeds as a function of time."""
        times, values = self.sample(curve)
        return by_piece(curve, times, self.usage(values, feeds_at(times)) * SAMPLED_MARGIN)


def tool_derivatives(chain: Chain, states: JointStates, order: int) -> list[Floats]:
    """The tool point's derivatives from the first to `order`, each (N, 3)."""
    q, dq, jacobian = states[0], states[1], states.jacobian(chain)[:, :3]
    result = [_apply(jacobian, dq)]
    if chain.slides_only:
        return result + [_apply(jacobian, states[k]) for k in range(2, order + 1)]
    if order > 1:
        ddq = states[2]
        rate = np.abs(dq).max(axis=1) / _STEP + np.sqrt(np.abs(ddq).max(axis=1) / _STEP)
        step = 1 / np.maximum(rate, 1e-9)[:, None]
        between = q + ddq * step**2 / 2
        ahead, behind = (chain.jacobian(between + sign * dq * step)[:, :3] for sign in (1, -1))
        first = (ahead - behind) / (2 * step[..., None])
        result.append(_apply(jacobian, ddq) + _apply(first, dq))
        if order > 2:
            second = (ahead - 2 * jacobian + behind) / step[..., None] ** 2
            result.append(_apply(jacobian, states[3]) + 2 * _apply(first, ddq) + _apply(second, dq))
    return result


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("pij,pj->pi", matrices, vectors)


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("pi,pi->p", vectors, vectors))
