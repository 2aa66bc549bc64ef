"""Knot placement by equidistribution: short spans where velocity and acceleration change fast.

Times and widths are seconds, and samples are (times, joints).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from postproc.arrays import Bools, Floats, Ints, envelope
from postproc.motion import Limits, Trajectory

# Spans for a change of acceleration, and of velocity, as large as its peak; and the fewest in all.
_PER_ACCELERATION, _PER_VELOCITY, _FEWEST = 4, 8, 20
# A span is wider than its neighbour by at most this part.
_GROWTH = 0.5
# Jerk starts from zero, so the first and last span are this much shorter than any other.
_AT_ENDS = 12
# A swing is judged by the peak within so many pieces, and needs so many pieces itself.
_NEARBY, _PER_SWING = 4, 3


def spaced_breaks(
    times: Floats, velocities: Floats, accelerations: Floats, limits: Limits, finest: float
) -> Floats:
    """Breaks from the first time to the last, for a motion that is sampled at the times."""
    duration = times[-1] - times[0]
    spans = _PER_ACCELERATION * _changes(accelerations / limits.acceleration)
    spans += _PER_VELOCITY * _changes(velocities / limits.velocity)
    widths = np.clip(np.diff(times) / (spans + 1e-12), finest, max(duration / _FEWEST, finest))
    at_ends = [finest / _AT_ENDS]
    at_times = np.concatenate([at_ends, np.minimum(widths[:-1], widths[1:]), at_ends])
    return graded(times, at_times, widths, _GROWTH)


def too_long(curve: Trajectory, limits: Limits) -> Bools:
    """Pieces at the jerk limit that cover a large part of a whole swing in acceleration."""
    velocities, accelerations = (curve(curve.breaks, order) for order in (1, 2))
    usage, widths = accelerations / limits.acceleration, np.diff(curve.breaks)
    steps = np.abs(np.diff(accelerations, axis=0))
    binds = (steps / limits.jerk).max(axis=1) > 0.3 * widths
    peaks = np.pad(np.abs(usage).max(axis=1), _NEARBY)
    nearby = sliding_window_view(peaks, 2 * _NEARBY + 2).max(axis=1)
    shortest = np.abs(velocities / limits.acceleration).max() / np.abs(usage).max() / 60
    swings = (steps / limits.acceleration).max(axis=1) * _PER_SWING > nearby
    return binds & swings & (widths > shortest)


def _changes(samples: Floats) -> Floats:
    """From each sample to the next, as parts of the greatest sample."""
    return np.abs(np.diff(samples, axis=0)).max(axis=1) / (np.abs(samples).max() + 1e-300)


def graded(
    times: Floats, at_times: Floats, widths: Floats, growth: float, fixed: Ints | None = None
) -> Floats:
    """Breaks no farther apart than the width at each time, and that of each interval between.

    A span is wider than its neighbour by at most about the part `growth`. `fixed` are rising
    indices of inner times that get a break.
    """
    wanted = envelope(growth * times, at_times)
    # In each interval the width grows from its start, stays level, then shrinks to its end.
    first, last, lengths = wanted[:-1], wanted[1:], np.diff(times)
    level = np.minimum(widths, (first + last + growth * lengths) / 2)
    level = np.maximum(level, np.maximum(first, last))
    up, down = (level - first) / growth, (level - last) / growth
    flat = np.maximum(lengths - up - down, 0)
    counts = np.array([np.log(level / first) / growth, flat / level, np.log(level / last) / growth])
    edges = np.concatenate([[0.0], np.cumsum(counts.T)])
    held = edges[[0, -1] if fixed is None else np.concatenate([[0], 3 * fixed, [-1]])]
    numbers = np.append(0.0, np.cumsum(np.ceil(np.diff(held))))
    marks = np.interp(np.arange(1, numbers[-1]), numbers, held)
    part = np.searchsorted(edges, marks) - 1
    interval, phase = np.divmod(part, 3)
    gone, left = marks - edges[part], edges[part + 1] - marks
    start, end = times[interval], times[interval + 1]
    breaks = np.choose(
        phase,
        [
            start + first[interval] * np.expm1(growth * gone * (phase == 0)) / growth,
            start + up[interval] + gone * level[interval],
            end - last[interval] * np.expm1(growth * left * (phase == 2)) / growth,
        ],
    )
    return np.concatenate([times[:1], breaks, times[-1:]])
