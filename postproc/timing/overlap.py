"""Blending by overlap: a rest-to-rest motion starts before the one before it has ended.

Their displacements add, so the sum is as smooth as they are, and cuts the corner between them.
"""

from collections.abc import Sequence
from math import comb

import numpy as np

from postproc.arrays import Floats
from postproc.motion import Trajectory

# The part of the tolerance by which a corner is cut.
CUT = 0.95
_BINOMIALS = np.array([[comb(k, i) for k in range(6)] for i in range(6)], float)
_POWERS = np.maximum(np.arange(6) - np.arange(6)[:, None], 0)
# Seconds within which two breaks are one.
_SAME = 1e-9


def shifted(coefficients: Floats, offsets: Floats) -> Floats:
    """Taylor shift: (6, pieces, columns) quintics, expanded about their (pieces,) offsets."""
    return np.einsum("pik,kpj->ipj", _BINOMIALS * offsets[:, None, None] ** _POWERS, coefficients)


def excerpt(curve: Trajectory, start: float, end: float) -> Trajectory:
    """The motion between two times, on a clock of its own."""
    low, high = np.searchsorted(curve.breaks, [start + _SAME, end - _SAME])
    breaks = np.concatenate([[start], curve.breaks[low:high], [end]])
    coefficients = curve.coefficients[:, low - 1 : high].copy()
    coefficients[:, :1] = shifted(coefficients[:, :1], start - curve.breaks[low - 1 : low])
    return Trajectory(breaks - start, coefficients)


def overlapped(curves: Sequence[Trajectory], overlaps: Sequence[float]) -> Trajectory:
    """Curves that each start where the last one ends, and so many seconds before it does."""
    parts = []
    for i, (curve, head, tail) in enumerate(
        zip(curves, [0.0, *overlaps], [*overlaps, 0.0], strict=True)
    ):
        parts.append(excerpt(curve, head, curve.duration - tail))
        if tail:
            ending = excerpt(curve, curve.duration - tail, curve.duration)
            parts.append(_sum(ending, excerpt(curves[i + 1], 0.0, tail)))
    return Trajectory.chain(parts)


def _sum(first: Trajectory, second: Trajectory) -> Trajectory:
    """The first, moved by the second's displacement. They last equally long."""
    breaks = np.union1d(first.breaks, second.breaks)
    breaks = breaks[np.diff(breaks, prepend=-1) > _SAME]
    middles, coefficients = (breaks[:-1] + breaks[1:]) / 2, []
    for curve in (first, second):
        piece = np.searchsorted(curve.breaks[1:-1], middles)
        coefficients.append(
            shifted(curve.coefficients[:, piece], breaks[:-1] - curve.breaks[piece])
        )
    coefficients[1][0] -= second.coefficients[0, 0]
    return Trajectory(breaks, coefficients[0] + coefficients[1])
