"""The limit on each joint's torque or force, by inverse dynamics (ID) with friction.

Along a path, with g = ID(q, 0, 0) and the viscous coefficient c:

    τ = (ID(q, q′, q″) − g) x + ½ (ID(q, 0, q′) − g) x′ + c q′ √x + g + dry friction
"""

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.limits.limit import (
    SAMPLED_MARGIN,
    JointStates,
    PathTerms,
    Peaks,
    RateLimit,
    by_piece,
    greatest,
)
from postproc.machine import Machine
from postproc.motion import Limits, Trajectory, sampling

# What is left of a limit beside gravity is taken to be at least this part of it.
_LEAST_HEADROOM = 1e-6
# A motion that uses less of the limit needs no slowing, and how much it could spare is not found.
_FAR = 0.8
# The same, for one sample a piece with no peak refined.
_FAR_ON_SAMPLES = 0.6
# Below this part of its headroom, a torque is not what decides how much a piece is slowed.
_NEAR = 0.99


class TorqueLimit(RateLimit):
    """|τ| ≤ bound for each joint, in N·m or N."""

    name, order = "torque", 2
    method = f"inverse dynamics with payload and friction, {sampling.METHOD}"

    def __init__(self, machine: Machine, limits: Limits) -> None:
        assert machine.dynamics is not None
        self.dynamics, self.subjects, self.bound = machine.dynamics, machine.joints, limits.torque
        self.units = tuple("N" if slides else "N·m" for slides in machine.prismatic)
        self._known = np.isfinite(self.bound)

    def values(self, states: JointStates) -> Floats:
        return self.dynamics.torque(states[0], states[1], states[2])

    def holding(self, positions: Floats) -> Floats:
        """(N, joints) what gravity and dry friction need, however slowly the machine moves."""
        return np.abs(self.dynamics.gravity_torque(positions)) + self.dynamics.dry_friction

    def sample(self, trajectory: Trajectory) -> tuple[Floats, Floats]:
        reversals = map(trajectory.reversals, np.flatnonzero(self.dynamics.dry_friction).tolist())
        jumps = np.concatenate([[], *reversals])
        return sampling.sample(trajectory, self._along(trajectory), jumps)

    def peaks(self, trajectory: Trajectory) -> Peaks:
        times, torques = self.sample(trajectory)
        squares = torques[0] ** 2
        if trajectory.duration > 0:
            squares = np.trapezoid(torques**2, times, axis=0) / trajectory.duration
        return greatest(times, torques)._replace(rms=np.sqrt(squares))

    def path_terms(self, path: JointStates, groups: Ints) -> PathTerms:
        """Each side, as parts of what gravity and dry friction leave of the limit."""
        dynamics, (q, dq, ddq) = self.dynamics, path.derivatives[:3]
        gravity = dynamics.gravity_torque(q)
        terms = np.array(
            [
                dynamics.rigid_torque(q, dq, ddq) - gravity,
                (dynamics.rigid_torque(q, 0.0, dq) - gravity) / 2,
                dynamics.viscous_friction * dq,
            ]
        )[:, groups][..., self._known]
        sides = []
        for sign in (1, -1):
            # Dry friction helps only where the joint clearly moves the other way in the whole
            # group, and in the one before, whose end is this one's start.
            moving = sign * dq[groups]
            helps = moving.max(axis=1, keepdims=True) < 0.1 * moving.min(axis=1, keepdims=True)
            helps[1:] &= helps[:-1]
            static = sign * gravity[groups] + np.where(helps, -1, 1) * dynamics.dry_friction
            sides.append(sign * terms / self._headroom(static))
        return PathTerms(2, np.concatenate(sides, axis=3))

    def _far_from_limit(self, curve: Trajectory) -> bool:
        """Whether one sample a piece shows so much to spare that no peak need be sought."""
        torques = self._along(curve)(sampling.spaced_times(curve, 1))
        usage = self.usage(np.abs(torques) + 2 * self.dynamics.dry_friction)
        return bool(usage.max() < _FAR_ON_SAMPLES)

    def slowing(self, curve: Trajectory) -> Floats:
        if self._far_from_limit(curve):
            return np.zeros(len(curve.breaks) - 1)
        times, torques = self.sample(curve)
        if self.usage(torques).max() < _FAR:
            return np.zeros(len(curve.breaks) - 1)
        dynamics, velocities = self.dynamics, curve(times, 1)
        static = dynamics.gravity_torque(curve(times)) + dynamics.dry_friction * np.sign(velocities)
        sign = np.where(torques < static, -1.0, 1.0)
        headroom = self._headroom(sign * static)
        usage = (sign * (torques - static))[:, self._known] / headroom
        viscous = (sign * dynamics.viscous_friction * velocities)[:, self._known] / headroom
        # Slowed by k, the usage is viscous/k + (usage - viscous)/k². This k makes it 1.
        factors = (viscous + np.sqrt(np.maximum(viscous**2 + 4 * (usage - viscous), 0))) / 2
        factors = np.where(usage > _NEAR, factors, usage)
        return by_piece(curve, times, factors.max(axis=1) * SAMPLED_MARGIN)

    def _headroom(self, static: Floats) -> Floats:
        """What a static torque leaves of the limit, for the joints that have one."""
        return np.maximum(self.bound - static, _LEAST_HEADROOM * self.bound)[..., self._known]
