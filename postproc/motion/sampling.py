"""Peaks of quantities that are not polynomials, such as torque, by parabolic interpolation."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from postproc.arrays import Floats, blockwise
from postproc.motion.extrema import travel_bounds
from postproc.motion.trajectory import Trajectory

METHOD = "sampled four or more times a piece, with the peaks refined"

_LEAST_SAMPLES = 4
_LONGEST_STEP = 0.03  # radians or metres of any joint


def sample(
    trajectory: Trajectory,
    measure: Callable[[Floats], Floats],
    jumps: ArrayLike = (),
    high: float = 0.97,
) -> tuple[Floats, Floats]:
    """Rising times, and `measure` at them as (times, columns), with a sample on each high peak.

    `jumps` are times at which the quantity steps. Both sides of each are sampled. A peak is high
    from the part `high` of its column's greatest.
    """
    times = spaced_times(trajectory, _LEAST_SAMPLES)
    if np.size(jumps):
        indices = np.arange(len(times))
        beside = np.interp(np.asarray(jumps, float), times, indices) + np.array([[-1e-5], [1e-5]])
        times = np.union1d(times, np.interp(beside, indices, times))
    values = blockwise(measure, times)
    for _ in range(2):
        extra = np.unique(_vertices(times, np.abs(values, order="F"), high))
        at = np.searchsorted(times, extra)
        if not (new := times.take(at, mode="clip") != extra).any():
            break
        times = np.insert(times, at[new], extra[new])
        values = np.insert(values, at[new], blockwise(measure, extra[new]), 0)
    return times, values


def spaced_times(trajectory: Trajectory, least: int) -> Floats:
    """So many rising times a piece, or more where a joint travels far."""
    travel = travel_bounds(trajectory)
    edges = np.append(0.0, np.cumsum(np.maximum(np.ceil(travel / _LONGEST_STEP), least)))
    return np.unique(np.interp(np.arange(edges[-1] + 1), edges, trajectory.breaks))


def _vertices(times: Floats, sizes: Floats, high: float) -> Floats:
    """Tops of the parabolas through each high local maximum."""
    middle = sizes[1:-1]
    tops = (middle > sizes[:-2]) & (middle >= sizes[2:]) & (middle > high * sizes.max(axis=0))
    row, column = np.nonzero(tops)
    before, after = times[row + 1] - times[row], times[row + 2] - times[row + 1]
    rise = (middle[row, column] - sizes[row, column]) / before
    fall = (middle[row, column] - sizes[row + 2, column]) / after
    return times[row + 1] - before / 2 + (before + after) / 2 * rise / (rise + fall)
