"""The parts of a serial machine: rigid bodies, and the joints that carry them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import cos, sin
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from postproc.arrays import Floats


@dataclass(frozen=True, eq=False)
class Body:
    """A mass, its centre, and its (3, 3) inertia about that centre."""

    mass: float
    centre: Floats = field(default_factory=lambda: np.zeros(3))
    inertia: Floats = field(default_factory=lambda: np.zeros((3, 3)))

    @classmethod
    def from_pseudo_inertia(cls, matrix: ArrayLike) -> Self:
        """From J = ∫ r rᵀ dm, where r = (x, y, z, 1)."""
        moments = np.asarray(matrix, float)
        mass = float(moments[3, 3])
        centre = moments[:3, 3] / mass if mass else np.zeros(3)
        spread = moments[:3, :3] - mass * np.outer(centre, centre)
        return cls(mass, centre, np.trace(spread) * np.eye(3) - spread)

    @property
    def pseudo_inertia(self) -> Floats:
        point = np.append(self.centre, 1.0)
        moments = self.mass * np.outer(point, point)
        moments[:3, :3] += np.trace(self.inertia) / 2 * np.eye(3) - self.inertia
        return moments


@dataclass(frozen=True, eq=False, kw_only=True)
class Link:
    """The link's frame in the one before it is `before` · motion(value) · `after`.

    Attributes:
        joint: index of the machine's joint that drives it.
        axis: unit vector that the link turns about or slides along, in the frame `before`.
        ratio, offset: value = ratio · joint position + offset. Mimic joints use them.
        body: in the link's frame. None is unknown.
    """

    name: str
    joint: int
    prismatic: bool = False
    before: Floats = field(default_factory=lambda: np.eye(4))
    axis: Floats = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))
    after: Floats = field(default_factory=lambda: np.eye(4))
    ratio: float = 1.0
    offset: float = 0.0
    body: Body | None = None


def drive_matrix(links: Sequence[Link], joint_count: int) -> Floats:
    """(links, joints) derivative of the links' values by the joint positions."""
    matrix = np.zeros((len(links), joint_count))
    for row, link in zip(matrix, links, strict=True):
        row[link.joint] = link.ratio
    return matrix


def dh_transform(a: float, alpha: float, d: float, theta: float) -> Floats:
    """The standard Denavit-Hartenberg transform Rz(θ) · Tz(d) · Tx(a) · Rx(α)."""
    ct, st, ca, sa = cos(theta), sin(theta), cos(alpha), sin(alpha)
    return np.array(
        [
            [ct, -st * ca, st * sa, a * ct],
            [st, ct * ca, -ct * sa, a * st],
            [0.0, sa, ca, d],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def frame_along(axis: Floats) -> Floats:
    """The (4, 4) rotation that takes z to a unit vector by the shortest way."""
    x, y, z = axis
    if z < -1 + 1e-9:
        return np.diag([1.0, -1.0, -1.0, 1.0])
    frame = np.eye(4)
    frame[:3, 0] = 1 - x * x / (1 + z), -x * y / (1 + z), -x
    frame[:3, 1] = -x * y / (1 + z), 1 - y * y / (1 + z), -y
    frame[:3, 2] = axis
    return frame
