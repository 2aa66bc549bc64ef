"""Times one rest-to-rest move by alternating minimisation over its curve and its time law.

Each pass smooths the curve inside the tube, then re-times it. The new time is the next pass's
spline parameter, so that knots stay spaced in time and the squared speed stays near 1.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.timing.finish import finish
from postproc.timing.fit import fit, repair
from postproc.timing.iterate import INSIDE, SplineIterate
from postproc.timing.matching import matched
from postproc.timing.reference import ReferencePath, TimedPath
from postproc.timing.refinement import retimed
from postproc.timing.retime import retime
from postproc.timing.scaling import TimeScaling
from postproc.timing.seed import seed
from postproc.timing.smoothing import smoothing_weights
from postproc.timing.spacing import too_long
from postproc.timing.spline import Knots
from postproc.timing.start import first_iterate, first_knots

_MOST_HALVINGS, _MOST_STALLS, _MOST_REPAIRS, _MOST_PROOFS = 16, 4, 12, 8
# The last pass comes after so many others, or after one that changes the duration by less.
_EARLY_PASSES, _LEAST_CHANGE = 3, 0.06
# In tolerances: how far the early passes' reference may be simplified, and the errors beyond which
# a span is halved before a fit, repaired after an early one, and halved for the next pass.
_COARSE_PATH, _COARSE, _EARLY_INSIDE, _LOOSE = 0.15, 1.5, 1.4, 1.1
# The parts of the duration to which an early and the last scaling are solved.
_ROUGH, _FINE = 0.08, 5e-3
# At a feed, every bit of that gap is lost time.
_AT_FEED = 1.5e-3
# A move within this factor of the time that its feed demands gets one pass, which is solved finely.
_CRUISING, _FINEST = 1.005, 3e-4


def optimise(reference: ReferencePath, advance: Callable[[float], None]) -> TimedPath | None:
    """The fastest curve found that is proven inside the tube, or None.

    `advance` is told roughly which part of the work is done.
    """
    scaling, probes = _alternated(reference, advance), np.empty(0)
    for tries in range(_MOST_PROOFS):
        advance(1 - 0.15 / (tries + 1))
        scaling = scaling.without_caches()
        in_time = finish(scaling, pieces=min(2 + tries, 4))
        found = reference.deviation(in_time)
        if found.usage.max() <= 1 - 1e-6:
            return in_time
        # The curve is outside between nodes, so those places become nodes too.
        probes = np.union1d(probes, reference.parameters_at(found.outside_places))
        iterate = matched(scaling.iterate, probes=probes)
        repaired = _repaired(iterate, INSIDE, probes)
        if repaired is iterate:
            scaling = replace(scaling, iterate=iterate)
        else:
            scaling = retime(repaired, gap=_FINE)
    return None


def _alternated(reference: ReferencePath, advance: Callable[[float], None]) -> TimeScaling:
    """Only the last pass sees every waypoint, and must end inside the tube."""
    coarse_path = reference.coarse_path(_COARSE_PATH)
    first = seed(coarse_path)
    source: Callable[[Knots], SplineIterate] = partial(first_iterate, coarse_path, first)
    knots, scaling, duration = first_knots(reference, first), None, first.times[-1]
    good_enough = 0.0 if reference.timed else _CRUISING * first.cruise_time
    jumps = reference.input_speed is not None and len(reference.input_speed.jumps) > 0
    # What a rough solution loses at each end is not all won back, so it loses less than the limits.
    excess = 1.0 if reference.timed else duration / first.cruise_time - 1
    rough = float(np.clip(excess / 2, _FINEST, _ROUGH))
    for done in range(_EARLY_PASSES):
        advance(0.1 + 0.15 * done)
        if not done and duration < good_enough:
            scaling = _improved(reference, source, knots, scaling, INSIDE, _FINEST)
            if scaling.duration < good_enough:
                return scaling
        else:
            scaling = _improved(coarse_path, source, knots, scaling, _EARLY_INSIDE, rough)
        swings = too_long(scaling.refit(scaling.knots).curve, reference.limits)
        split = np.append(scaling.iterate.spans_beyond(_LOOSE), np.flatnonzero(swings))
        knots = scaling.knots.halved(split)
        scaling = scaling.without_caches()
        change, duration = abs(1 - scaling.duration / duration), scaling.duration
        source = scaling.refit
        if change < _LEAST_CHANGE and not jumps:
            break
    advance(0.55)
    gap = min(_AT_FEED if reference.feed_limit else _FINE, max(rough / 8, _FINEST))
    return _improved(reference, source, knots, scaling, INSIDE, gap)


def _improved(
    reference: ReferencePath,
    source: Callable[[Knots], SplineIterate],
    knots: Knots,
    last: TimeScaling | None,
    level: float,
    gap: float,
) -> TimeScaling:
    """One pass: smooth the source's curve to within `level` tolerances, and re-time it."""
    iterate = _repaired(_fitted(reference, source, knots, last), level)
    return retimed(iterate, gap)


def _fitted(
    reference: ReferencePath,
    source: Callable[[Knots], SplineIterate],
    knots: Knots,
    last: TimeScaling | None,
) -> SplineIterate:
    """Halve spans until the source's curve is near the tube on them, then fit.

    Where that curve is itself outside, halving brings it no nearer, and only the fit can.
    """
    worst, stalled = np.inf, list[SplineIterate]()
    for _ in range(_MOST_HALVINGS):
        iterate = matched(replace(source(knots), reference=reference), centre=not reference.timed)
        coarse, farthest = (
            iterate.spans_beyond(1.0 if reference.straight else _COARSE),
            iterate.usage.max(),
        )
        if not _worth_halving(coarse, reference) or 0.9 * worst < farthest < 2.5:
            break
        stalled = [*stalled, iterate] if farthest > 0.9 * worst else [iterate]
        if len(stalled) > _MOST_STALLS:
            iterate = stalled[0]
            break
        knots, worst = knots.halved(coarse), farthest
    return iterate if reference.straight else fit(iterate, smoothing_weights(iterate, last))


def _repaired(iterate: SplineIterate, level: float, probes: Floats | None = None) -> SplineIterate:
    """Where repairing once is not enough, the spans are too long for the path."""
    for tries in range(0 if iterate.reference.straight else _MOST_REPAIRS):
        if tries and _worth_halving(outside := iterate.spans_beyond(level), iterate.reference):
            iterate = matched(iterate.halved(outside), probes=probes)
        if not len(outside := iterate.spans_beyond(level)):
            break
        iterate = repair(iterate, outside)
    return iterate


def _worth_halving(spans: Ints, reference: ReferencePath) -> bool:
    """Far more spans than waypoints are not outside for being too long."""
    return 0 < len(spans) < 1000 + 20 * len(reference.points)
