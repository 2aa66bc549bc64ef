"""What every kind of limit can do.

For timing, a limit becomes linear conditions on the squared path speed x = u̇² along a path q(u),
as in TOPP-RA. With ′ = d/du:

    velocity²      q′² x
    acceleration   q″ x + ½ q′ x′
    jerk           √x (q‴ x + 1.5 q″ x′ + ½ q′ x″)
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.machine import Chain
from postproc.motion import Trajectory, sampling

PER_TIME = ("", "/s", "/s²", "/s³")
# Slowing aims this far inside a limit, so that rounding, or sampling, cannot decide the verdict.
EXACT_MARGIN, SAMPLED_MARGIN = 1 + 1e-7, 1 + 1e-4


class JointStates:
    """Joint positions and their derivatives by time or by a path parameter, each (N, joints)."""

    def __init__(self, derivatives: Sequence[Floats]) -> None:
        self.derivatives = derivatives
        self._jacobians: dict[Chain, Floats] = {}

    @classmethod
    def along(cls, curve: Trajectory, at: Floats, order: int) -> Self:
        """Of a curve, up to the derivative `order`."""
        return cls([curve(at, k) for k in range(order + 1)])

    def __getitem__(self, order: int) -> Floats:
        return self.derivatives[order]

    def jacobian(self, chain: Chain) -> Floats:
        """(N, 6, joints), computed once for all the limits that need it."""
        if chain not in self._jacobians:
            self._jacobians[chain] = chain.jacobian(self[0])
        return self._jacobians[chain]


class Peaks(NamedTuple):
    """For each subject: the value that is worst for its limit, its time, and the RMS if known."""

    values: Floats
    times: Floats
    rms: Floats | None = None


class PathTerms(NamedTuple):
    """A limit at (groups, points) of a path, as one-sided columns that are scaled by the bound.

    Attributes:
        order: 1: `terms` is (groups, points), and terms · x ≤ 1.
            2: `terms` is (3, groups, points, columns), and terms · (x, x′, √x) ≤ 1.
            3: the same shape, and terms · (x, x′, x″) ≤ 1/√x.
    """

    order: int
    terms: Floats


class Limit(ABC):
    """A bound on one quantity, for each of its subjects: the joints, or the tool point.

    Attributes:
        name: of its check, and of its key in the profile.
        order: the highest derivative of the joints that the quantity depends on.
        bound: (subjects,) on the quantity's magnitude, in `units`. Infinite where there is none.
        method: how `peaks` finds them, for the report.
    """

    name: str
    order: int
    subjects: tuple[str, ...]
    units: tuple[str, ...]
    bound: Floats
    method: str

    @abstractmethod
    def values(self, states: JointStates) -> Floats:
        """(N, subjects) the quantity."""

    def usage(self, values: Floats) -> Floats:
        """(..., subjects) the part of the limit that values use. Above 1 is a violation."""
        return np.abs(values) / self.bound

    def sample(self, trajectory: Trajectory) -> tuple[Floats, Floats]:
        """Rising times that include the high peaks, and the (times, subjects) values."""
        return sampling.sample(trajectory, self._along(trajectory))

    def peaks(self, trajectory: Trajectory) -> Peaks:
        """The greatest magnitudes."""
        return greatest(*self.sample(trajectory))

    def _along(self, trajectory: Trajectory) -> Callable[[Floats], Floats]:
        return lambda times: self.values(JointStates.along(trajectory, times, self.order))


class RateLimit(Limit):
    """A limit that any path keeps if it is run slowly enough."""

    @abstractmethod
    def path_terms(self, path: JointStates, groups: Ints) -> PathTerms:
        """`path` holds q to q‴. Each row of `groups` indexes points that lie close together."""

    def slowing(self, curve: Trajectory) -> Floats:
        """(pieces,) by what factor each piece must be slowed. Below 1, it has time to spare."""
        times, values = self.sample(curve)
        usage = self.usage(values).max(axis=1) * SAMPLED_MARGIN
        return by_piece(curve, times, usage) ** (1 / self.order)


def derivative_terms(order: int, derivatives: Sequence[Floats]) -> PathTerms:
    """Of |dᵏy/dtᵏ| ≤ 1 for each column of y, from y′ to y⁽ᵏ⁾ as (groups, points, columns)."""
    first = derivatives[0]
    if order == 1:
        return PathTerms(1, np.abs(first).max(axis=2) ** 2)
    if order == 2:
        terms = np.array([derivatives[1], first / 2, np.zeros_like(first)])
    else:
        terms = np.array([derivatives[2], 1.5 * derivatives[1], first / 2])
    return PathTerms(order, np.concatenate([terms, -terms], axis=3))


def greatest(times: Floats, values: Floats) -> Peaks:
    """The greatest magnitude in each column of (times, subjects)."""
    sizes = np.abs(values)
    return Peaks(sizes.max(axis=0), times[sizes.argmax(axis=0)])


def by_piece(curve: Trajectory, times: Floats, samples: Floats) -> Floats:
    """(pieces,) the greatest sample on each piece. A sample on a break counts for the earlier."""
    found = np.zeros(len(curve.breaks) - 1)
    np.maximum.at(found, np.searchsorted(curve.breaks[1:-1], times), samples)
    return found


def greatest_usage(limits: Iterable[RateLimit], states: JointStates, order: int) -> Floats:
    """(points,) the part that the states use of the nearest limit on one derivative."""
    parts = [x.usage(x.values(states)).max(axis=1) for x in limits if x.order == order]
    return np.asarray(np.max(parts, axis=0))
