"""Joint positions as piecewise polynomials of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from postproc.arrays import Floats


@dataclass(frozen=True, eq=False)
class Trajectory:
    """On piece i, q(t) = Σₖ coefficients[k, i] · (t − breaks[i])ᵏ.

    Attributes:
        breaks: (pieces + 1,) seconds, increasing from 0. An empty motion is one piece of no length.
        coefficients: (degree + 1, pieces, joints), lowest power first.
    """

    breaks: Floats
    coefficients: Floats

    @classmethod
    def still(cls, position: Floats, duration: float = 0.0) -> Self:
        coefficients = np.zeros((6, 1, len(position)))
        coefficients[0] = position
        return cls(np.array([0.0, duration]), coefficients)

    @classmethod
    def chain(cls, parts: Sequence["Trajectory"]) -> Self:
        """Run trajectories of one degree one after another."""
        parts = [part for part in parts if part.duration > 0] or parts[:1]
        starts = np.cumsum([0.0, *(part.duration for part in parts)])
        breaks = [start + part.breaks[1:] for start, part in zip(starts, parts, strict=False)]
        coefficients = np.concatenate([part.coefficients[::-1] for part in parts], axis=1)
        return cls(np.concatenate([[0.0], *breaks]), coefficients[::-1])

    @property
    def duration(self) -> float:
        return float(self.breaks[-1])

    def __call__(self, times: ArrayLike, order: int = 0) -> Floats:
        """A derivative at the times, as (times, joints). Times outside count as the nearer end."""
        inside = np.minimum(np.maximum(np.asarray(times, float), 0.0), self.breaks[-1])
        return self._polynomial(inside, order)

    def slowed(self, factor: float) -> "Trajectory":
        """The same path in `factor` times the time."""
        powers = factor ** np.arange(len(self.coefficients))[:, None, None]
        return Trajectory(self.breaks * factor, self.coefficients / powers)

    def reversals(self, joint: int) -> Floats:
        """Times at which a joint's velocity is zero, apart from standstills."""
        whole = self._polynomial
        times = type(whole)(whole.c[..., joint], whole.x).derivative().roots(extrapolate=False)
        return times[np.isfinite(times)]

    @cached_property
    def _polynomial(self) -> Any:
        from scipy.interpolate import PPoly

        if self.duration == 0:
            return PPoly(self.coefficients[:1], [0.0, 1.0])
        return PPoly.construct_fast(np.ascontiguousarray(self.coefficients[::-1]), self.breaks)
