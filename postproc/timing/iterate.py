"""The optimiser's state: a quintic B-spline Q(u), and its pairing with the reference."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from postproc.arrays import Floats, Ints, blockwise
from postproc.motion import Trajectory
from postproc.timing.reference import ReferencePath
from postproc.timing.spline import Knots

# A span has at least this many nodes: times at which the curve is compared with the reference.
NODES = 4
# Parts of the tolerance at the nodes: what the fit aims for, and what is accepted. The rest is left
# for what lies between them.
FILL, INSIDE = 0.98, 0.99
# Below this part of the control points, measuring only their spans again pays.
_FEW = 0.1


@dataclass(frozen=True, eq=False)
class SplineIterate:
    """One pass's curve. Its parameter u is the time in seconds that the pass before found.

    Attributes:
        controls: (spans + 5, joints) control points.
        times: (nodes,) values of u. They never fall.
        parameters: (nodes,) the path parameter that each node is paired with. They never fall.
        input_times: (spans + 1,) the input's time at each knot, where the reference is timed.
    """

    reference: ReferencePath
    knots: Knots
    controls: Floats
    times: Floats
    parameters: Floats
    input_times: Floats

    @cached_property
    def curve(self) -> Trajectory:
        return self.knots.curve(self.controls)

    @cached_property
    def errors(self) -> Floats:
        return self.errors_at(self.times, self.parameters)

    @cached_property
    def usage(self) -> Floats:
        """(nodes,) the part of the tolerance that is used."""
        return blockwise(self.reference.tube.usage, self.errors)

    def errors_at(self, times: Floats, parameters: Floats) -> Floats:
        return blockwise(
            lambda at, by: self.reference.errors(self.curve(at), by), times, parameters
        )

    def progress(self, times: Floats) -> Floats:
        """How many tolerances along the reference the curve has come at rising times."""
        parameters = np.interp(times, self.times, self.parameters)
        return self.reference.progress(self.curve(times), parameters)

    def speeds(self, times: Floats) -> Floats:
        """In tolerances a second."""
        return np.linalg.norm(self.curve(times, 1) * self.reference.scale, axis=1)

    def spans_beyond(self, level: float) -> Ints:
        return np.unique(self.knots.span_at(self.times[~(self.usage <= level)]))

    def through(self, at: Floats, knots: Knots, times: Floats) -> "SplineIterate":
        """Interpolate Q(`at`) on new knots. `times` are the new times of the nodes."""
        values = self.curve(at)
        values[0], values[-1] = self.reference.points[[0, -1]]
        controls = confined(self.reference, knots.through(values))
        input_times = np.interp(at, self.knots.breaks, self.input_times)
        return SplineIterate(self.reference, knots, controls, times, self.parameters, input_times)

    def halved(self, spans: Ints) -> "SplineIterate":
        """The same curve on finer knots."""
        knots = self.knots.halved(spans)
        return self.through(knots.breaks, knots, self.times)

    def without_caches(self) -> "SplineIterate":
        """Keeps the curve, and lets go of the spline's basis and the nodes' errors."""
        light = replace(self, knots=Knots(self.knots.breaks))
        light.__dict__["curve"] = self.curve
        return light

    def with_controls(self, controls: Floats) -> "SplineIterate":
        """Where few control points change, the errors at the other nodes are taken over."""
        result = replace(self, controls=confined(self.reference, controls))
        changed = (result.controls != self.controls).any(axis=1)
        if "errors" in self.__dict__ and changed.mean() < _FEW:
            spans = np.convolve(changed, np.ones(6, bool), "valid")
            nodes, errors = spans[self.knots.span_at(self.times)], self.errors.copy()
            errors[nodes] = result.errors_at(self.times[nodes], self.parameters[nodes])
            result.__dict__["errors"] = errors
        return result


def confined(reference: ReferencePath, controls: Floats) -> Floats:
    """Control points inside the position limits, and in order if the path never turns back.

    A B-spline lies in the convex hull of its control points, and is monotone if they are.
    """
    if not reference.one_way:
        return np.clip(controls, reference.limits.lower, reference.limits.upper)
    start, end = reference.points[[0, -1]]
    sign = np.where(end < start, -1.0, 1.0)
    return sign * np.minimum(np.maximum.accumulate(sign * controls), sign * end)
