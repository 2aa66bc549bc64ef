"""The last step: interpolate the re-timed curve by a quintic B-spline in time.

Interpolation can pass a limit by a few percent. Those places are slowed by a smooth local time
scaling, and what remains is removed by slowing the whole move uniformly.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from postproc.arrays import Floats
from postproc.limits.limit import EXACT_MARGIN, by_piece
from postproc.timing.iterate import INSIDE, NODES, SplineIterate
from postproc.timing.matching import matched
from postproc.timing.reference import TimedPath
from postproc.timing.scaling import TimeScaling
from postproc.timing.spline import Knots

# Pieces in a span of each local time scaling that is tried. A wider one bends the curve less.
_BLOCKS = (3, 6, 12, 24, 48, 96)
# Local slowing goes on while it could beat slowing the whole motion by this factor.
_WORTHWHILE, _WORTHWHILE_AT_FEED = 1.002, 1.001
# With `keep`, the factor by which the input's speed may be exceeded.
_KEPT = 1.015
# A squared speed that varies by less than this factor is nearly uniform.
_UNIFORM = 1.02


def finish(scaling: TimeScaling, pieces: int) -> TimedPath:
    """Interpolate in time with so many pieces a span, and slow down where a limit is passed.

    One piece is for a curve with room to spare in the tube, which is then not watched here.
    """
    refit = _in_time if pieces > 1 else TimeScaling.refit
    in_time = refit(scaling, _finer(scaling, pieces))
    best, least, limits = in_time, np.inf, list(in_time.reference.rate_limits)
    worthwhile = _WORTHWHILE_AT_FEED if in_time.reference.feed_limit else _WORTHWHILE
    for block in _BLOCKS:
        by_limit = [limit.slowing(in_time.curve) for limit in limits]
        needed = np.max([*by_limit, *_slowing_for_speeds(in_time)], axis=0)
        # Limits that are far off are not measured again.
        limits = [limit for limit, factors in zip(limits, by_limit, strict=True) if factors.any()]
        slowing = max(float(needed.max()), 1.0)
        if slowing * in_time.curve.duration < least:
            best, least = in_time, slowing * in_time.curve.duration
        if slowing < worthwhile:
            break
        local = _local_scaling(in_time, needed, block)
        if local.duration * worthwhile > least:
            break
        in_time = refit(local, in_time.knots)
    if best.reference.timed:
        least = max(least, best.reference.parameters[-1] * EXACT_MARGIN)
    factor = least / best.curve.duration
    return TimedPath(best.curve.slowed(factor), best.times * factor, best.parameters)


def _finer(scaling: TimeScaling, pieces: int) -> Knots:
    """With two pieces, a span on which the time scaling is nearly uniform stays whole."""
    knots = scaling.iterate.knots
    if pieces != 2:
        return Knots(knots.grid(pieces))
    near = sliding_window_view(np.pad(scaling.controls, 1, mode="edge"), 7)
    uneven = near.max(axis=1) > _UNIFORM * near.min(axis=1)
    return Knots(np.sort(np.append(knots.breaks, knots.middles[uneven])))


def _in_time(scaling: TimeScaling, knots: Knots) -> SplineIterate:
    """Refit on the knots, and on more where that would leave the tube."""
    for _ in range(4):
        in_time = scaling.refit(knots)
        if in_time.usage.max() > INSIDE + 0.003:
            in_time = matched(in_time)
        if not len(outside := in_time.spans_beyond(0.999)):
            break
        knots = knots.halved(outside)
    return in_time.without_caches()


def _local_scaling(iterate: SplineIterate, needed: Floats, block: int) -> TimeScaling:
    """Slows each piece by at least its needed factor, smoothly.

    The scaling has a span for each block of pieces, and none of its control points is faster than
    the pieces under it allow.
    """
    starts = np.linspace(0, len(needed), max(len(needed) // block, 1) + 1).astype(np.intp)
    factors = np.pad(np.maximum.reduceat(needed, starts[:-1]), 4)
    controls = 1 / np.maximum(sliding_window_view(factors, 5).max(axis=1), 1) ** 2
    return TimeScaling(iterate, Knots(iterate.knots.breaks[starts]), controls)


def _slowing_for_speeds(iterate: SplineIterate) -> list[Floats]:
    """(pieces,) the factor by which each piece is too fast, for each speed along the path."""
    reference, curve, needed = iterate.reference, iterate.curve, []

    def feeds_at(times: Floats) -> Floats:
        parameters = np.interp(times, iterate.times, iterate.parameters)
        return reference.feeds.least(parameters, parameters)

    if reference.feed_limit:
        needed.append(reference.feed_limit.slowing(curve, feeds_at))
    times = iterate.knots.grid(NODES)
    if caps := reference.speed_caps:
        parameters = np.interp(times, iterate.times, iterate.parameters)
        usage = iterate.speeds(times) / caps.least(parameters, parameters)
        needed.append(by_piece(curve, times, usage))
    if reference.input_speed:
        lengths = iterate.progress(times)
        bound = _KEPT * reference.input_speed.bound.least(lengths, lengths)
        needed.append(by_piece(curve, times, iterate.speeds(times) / bound))
    return needed
