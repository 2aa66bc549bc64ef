"""Times a move that nearly always runs at its feed: its corners are rounded, and it is timed once.

Smoothing and further passes win back about a tenth of the time that the limits cost. Where that is
little, they are not worth their effort.
"""

from dataclasses import replace

from postproc.limits import TorqueLimit, rate_limits_of
from postproc.timing.finish import finish
from postproc.timing.look_ahead import Edges
from postproc.timing.reference import ReferencePath, TimedPath
from postproc.timing.refinement import retimed
from postproc.timing.rounding import rounded

# The most that the look-ahead and the result may take over the feed's own time.
_LOOK_AHEAD, _NEAR_FEED = 1.14, 1.08
# The most that finishing may add.
_WELL_FINISHED = 1.004
# The part of the duration to which the time scaling is solved.
_GAP = 3e-4
# The parts of these limits that are timed to. Interpolation in time adds about the rest.
_ACCELERATION, _JERK = 0.985, 0.96


def time_at_feed(reference: ReferencePath) -> TimedPath | None:
    """A curve that is proven inside the tube, or None if the move needs the optimiser."""
    # With slides alone, the optimiser is about as quick and needs fewer pieces.
    edges = Edges.of(reference) if reference.turns_links else None
    if not edges or not (iterate := rounded(reference, edges, _LOOK_AHEAD * edges.cruise_time)):
        return None
    given = reference.limits
    held = replace(given, acceleration=_ACCELERATION * given.acceleration, jerk=_JERK * given.jerk)
    # Torque seldom binds at a feed. Where it does, finishing keeps it at a cost that shows below.
    limits = [x for x in rate_limits_of(reference.machine, held) if type(x) is not TorqueLimit]
    scaling = retimed(iterate, _GAP, limits).without_caches()
    found = finish(scaling, pieces=1)
    if found.curve.duration > min(
        _WELL_FINISHED * scaling.duration, _NEAR_FEED * edges.cruise_time
    ):
        return None
    return found if reference.deviation(found).usage.max() <= 1 - 1e-6 else None
