"""Re-times on knots that are fine enough to follow the input's pace, or to hold a feed."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from postproc.limits import RateLimit
from postproc.timing.iterate import SplineIterate
from postproc.timing.retime import retime
from postproc.timing.scaling import TimeScaling

_MOST_HALVINGS, _MOST_FOR_FEED = 16, 4
# The most seconds that a span with a jump in speed takes.
_JUMP_SPAN = 0.05
# A span lags if it misses this part of its speed, while it and its neighbours use under this part
# of every other limit. Lags that cost less than the last part of the move's time are left.
_LAG, _BINDING, _WORTHWHILE = 0.01, 0.3, 1e-3
# A rougher solution does not show which limits bind.
_ROUGHEST = 0.01


def retimed(iterate: SplineIterate, gap: float, limits: Sequence[RateLimit] = ()) -> TimeScaling:
    """As `retime`. A slow feed has long spans, and dips where the curve's own speed is uneven."""
    reference = iterate.reference
    scaling = retime(_at_jumps(iterate), gap=gap, limits=limits)
    holds_feed = reference.feed_limit and not reference.timed and gap < _ROUGHEST
    for _ in range(_MOST_FOR_FEED if holds_feed else 0):
        assert scaling.usage is not None
        lags, others = 1 - scaling.usage[0], np.pad(scaling.usage[1], 2)
        lagging = (lags > _LAG) & (sliding_window_view(others, 5).max(axis=1) < _BINDING)
        if lags[lagging] @ np.diff(scaling.breaks)[lagging] < _WORTHWHILE * scaling.duration:
            break
        scaling = retime(scaling.iterate.halved(np.flatnonzero(lagging)), gap=gap, limits=limits)
    return scaling


def _at_jumps(iterate: SplineIterate) -> SplineIterate:
    """With `keep`, a span with a jump in speed runs at the lower one, so it must be short."""
    if (given := iterate.reference.input_speed) is None or not len(given.jumps):
        return iterate
    for _ in range(_MOST_HALVINGS):
        lengths = iterate.progress(iterate.knots.breaks)
        spans = np.searchsorted(lengths[1:-1], given.jumps)
        travel = iterate.speeds(iterate.knots.middles[spans]) * iterate.knots.widths[spans]
        long = travel > given.slow_sides * _JUMP_SPAN
        if not long.any():
            break
        iterate = iterate.halved(spans[long])
    return iterate
