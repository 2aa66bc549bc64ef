"""A time scaling t(u) = ∫du/√x, from the squared speed x(u) = u̇², by Gauss-Legendre quadrature."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from postproc.arrays import Floats, blockwise
from postproc.motion import Trajectory
from postproc.timing.iterate import SplineIterate
from postproc.timing.spline import Knots

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


@dataclass(frozen=True, eq=False)
class TimeScaling:
    """x is the quartic B-spline with these knots and (spans + 4,) control points.

    Attributes:
        duals: (2, spans, joints + 1) Lagrange multipliers of the second and third order limits,
            as parts of each span's time: each joint's own, then those of torque and the tool.
        usage: (2, spans) the least part that each span uses of its bound on speed, and the most
            of any other limit.
    """

    iterate: SplineIterate
    knots: Knots
    controls: Floats
    duals: Floats | None = None
    usage: Floats | None = None

    @cached_property
    def breaks(self) -> Floats:
        """In the new time."""
        breaks = self.knots.breaks
        return np.append(0.0, np.cumsum(self._elapsed(breaks[:-1], breaks[1:])))

    @property
    def duration(self) -> float:
        return float(self.breaks[-1])

    def __call__(self, at: Floats) -> Floats:
        breaks = self.knots.breaks
        span = np.searchsorted(breaks, at, "right") - 1
        return np.maximum.accumulate(self.breaks[span] + blockwise(self._elapsed, breaks[span], at))

    def refit(self, knots: Knots) -> SplineIterate:
        """The iterate in the new time, on knots that are given in the old."""
        return self.iterate.through(knots.breaks, Knots(self(knots.breaks)), self._node_times)

    def without_caches(self) -> "TimeScaling":
        """With only what `refit` needs. On a long path, the rest takes most of the memory."""
        iterate = self.iterate.without_caches()
        light = replace(self, iterate=iterate, knots=Knots(self.knots.breaks))
        kept = ("breaks", "_squared_speed", "_node_times")
        light.__dict__.update({name: getattr(self, name) for name in kept})
        return light

    @cached_property
    def _node_times(self) -> Floats:
        return self(self.iterate.times)

    @cached_property
    def _squared_speed(self) -> Trajectory:
        return self.knots.curve(self.controls[:, None])

    def _elapsed(self, starts: Floats, ends: Floats) -> Floats:
        half = (ends - starts) / 2
        squares = self._squared_speed(starts[:, None] + half[:, None] * (1 + _NODES))[..., 0]
        return half * ((1 / np.sqrt(squares)) @ _WEIGHTS)
