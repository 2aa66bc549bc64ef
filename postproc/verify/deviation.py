"""Proof that a move stays in its tube and passes along it in order.

A move names a place on the reference for each of its times. Nothing here trusts that: a wrong
place can only make the check fail. Every waypoint becomes a node too, so the reference is straight
between two nodes, and a joint's error there is at most that at the ends plus q̈·Δt²/8. Intervals
that this does not prove are halved.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.limits import joint_units
from postproc.machine import Machine
from postproc.motion import Motion, Move, Tolerance, Trajectory
from postproc.motion.extrema import piece_bounds
from postproc.parallel import mapped
from postproc.profile import Profile
from postproc.verify.comparison import compare
from postproc.verify.coverage import uncovered
from postproc.verify.findings import Findings
from postproc.verify.scope import Scope
from postproc.verify.tube import Tube
from postproc.verify.verdict import Check, Peak, judge, not_checked

_HALVINGS = 30
_CHUNK = 20_000
_NEAR = 0.98  # a node that the proof adds is matched anew if its error is above this


@dataclass(frozen=True, eq=False)
class Deviation:
    """Each group's greatest error as a part of its tolerance, and the nodes that lie outside."""

    usage: Floats
    when: Floats
    outside_times: Floats
    outside_places: Floats


def check_deviation(motion: Motion, profile: Profile, scope: Scope) -> Findings:
    """The check `deviation`, from the path that the motion or the scope names."""
    if scope.against:
        return compare(motion, profile, scope.against)
    if not motion.moves:
        return Findings(
            (not_checked("deviation", "There is no path to compare with: give --against."),)
        )
    checks = [prove(motion.trajectory, motion.moves, profile)]
    if gap := uncovered(motion):
        checks = [replace(checks[0], status="fail", detail=gap)]
    chosen = {name for move in motion.moves for name in move.budget.total.chosen}
    if not profile.machine.chain and chosen & {"position", "orientation"}:
        detail = "The machine has no geometry, so only the joint tolerance holds."
        checks.append(not_checked("tool_deviation", detail))
    return Findings(tuple(checks))


def prove(trajectory: Trajectory, moves: Sequence[Move], profile: Profile) -> Check:
    """Each move against its tolerance."""
    accelerations = piece_bounds(trajectory, 2)

    def measured(move: Move) -> Deviation:
        tube = Tube(move.track, move.budget.path, profile.with_tool(move.track.tool).machine.chain)
        return measure(trajectory, accelerations, tube, move.times, move.places)

    worst: dict[str, Peak] = {}
    for move, found in zip(moves, mapped(measured, moves), strict=True):
        keep_worst(
            worst, move.budget.path, profile.machine, found.usage.tolist(), found.when.tolist()
        )
    method = (
        "distance from the input, passed in order, against the fit's share of the tolerance: "
        "bounded at every instant for joints, sampled and refined for the tool"
    )
    return judge("deviation", method, worst.values())


def keep_worst(
    worst: dict[str, Peak],
    tolerance: Tolerance,
    machine: Machine,
    usages: Iterable[float],
    times: Iterable[float],
) -> None:
    """Keep each group's greatest usage. The groups are a `Tube`'s: the joints, then the tool."""
    groups = [("tool position", "m", tolerance.position)]
    groups.append(("tool orientation", "rad", tolerance.orientation))
    if tolerance.joint is not None:
        groups[:0] = zip(machine.joints, joint_units(machine), tolerance.joint, strict=True)
    limited = [(name, unit, float(bound)) for name, unit, bound in groups if bound is not None]
    for (name, unit, limit), usage, time in zip(limited, usages, times, strict=False):
        if name not in worst or not usage <= (worst[name].usage or 0.0):
            worst[name] = Peak(
                subject=name, value=usage * limit, unit=unit, time=time, limit=limit, usage=usage
            )


def measure(
    trajectory: Trajectory, accelerations: Floats, tube: Tube, times: Floats, places: Floats
) -> Deviation:
    """`accelerations` bounds |q̈| on each piece."""
    if (np.diff(times) < 0).any() or (np.diff(places) < 0).any():
        raise ValueError("a move's times and places must never fall")
    proof = _Proof(trajectory, accelerations, tube)
    times, along, given = proof.with_waypoints(times, places)
    for first in range(0, max(len(times) - 1, 1), _CHUNK):
        part = slice(first, first + _CHUNK + 1)
        proof.cover(times[part], along[part], given[part])
    outside = np.concatenate(proof.outside, axis=1)
    return Deviation(proof.usage, proof.when, outside[0], proof.places(outside[1]))


class _Proof:
    """Works in `along`, the length of the track in joint space."""

    def __init__(self, trajectory: Trajectory, accelerations: Floats, tube: Tube) -> None:
        self.trajectory, self.accelerations, self.tube = trajectory, accelerations, tube
        edges = np.linalg.norm(np.diff(tube.track.points, axis=0), axis=1)
        self.waypoints = np.concatenate([[0.0], np.cumsum(edges + 1e-14 * edges.sum())])
        self.usage = np.zeros(tube.joint_columns + tube.tool_groups)
        self.when = self.usage.copy()
        self.outside = [np.empty((2, 0))]
        if tube.track.spline:
            self.bends = piece_bounds(tube.track.spline, 2)

    def places(self, along: Floats) -> Floats:
        return np.interp(along, self.waypoints, self.tube.track.places)

    def with_waypoints(self, times: Floats, places: Floats) -> tuple[Floats, Floats, Ints]:
        """Times and lengths of all nodes, and for each whether it was given."""
        along = np.interp(places, self.tube.track.places, self.waypoints)
        inner = self.waypoints[(self.waypoints > along[0]) & (self.waypoints < along[-1])]
        at = np.searchsorted(along, inner)
        new = along[at] > inner
        inner, at = inner[new], at[new]
        given = np.insert(np.ones(len(times), np.intp), at, 0)
        times = np.insert(times, at, np.interp(inner, along, times))
        return times, np.insert(along, at, inner), given

    def cover(self, times: Floats, along: Floats, given: Ints) -> None:
        """Prove the intervals between these nodes."""
        errors = self.tube.errors(self.trajectory(times), self.places(along))
        lengths = self.tube.lengths(errors)
        if (loose := (lengths > _NEAR).any(axis=1) & (given == 0)).any():
            times = self._retime(times, along, errors, given, np.flatnonzero(loose))
            errors = self.tube.errors(self.trajectory(times), self.places(along))
        self._record(times, along, errors)
        nodes = np.column_stack([times, along, errors])
        left, right = nodes[:-1], nodes[1:]
        sag = np.full((len(left), self.tube.tool_groups), np.inf)
        for _ in range(_HALVINGS):
            ends = np.maximum(self.tube.lengths(left[:, 2:]), self.tube.lengths(right[:, 2:]))
            bulge = np.concatenate([self._joint_bulge(left, right), sag], axis=1)
            unproven = (ends + bulge > 1).any(axis=1) & (ends <= 1).all(axis=1)
            if not unproven.any():
                return
            left, right = left[unproven], right[unproven]
            middle, sag = self._halve(left, right)
            left, right = np.concatenate([left, middle]), np.concatenate([middle, right])
            sag = np.concatenate([sag, sag])
        self._record(left[:, 0], left[:, 1], left[:, 2:] * (1 + 1e-6))

    def _retime(
        self, times: Floats, along: Floats, errors: Floats, given: Ints, loose: Ints
    ) -> Floats:
        """Move added waypoints to better times, between the given nodes round them."""
        fixed = np.union1d(np.flatnonzero(given), [0, len(times) - 1])
        loose = np.setdiff1d(loose, fixed)
        after = np.searchsorted(fixed, loose)
        moment = times[loose]
        tangents = self.tube.change(self.trajectory(moment), self.trajectory(moment, 1))
        moment = moment - self.tube.slide(errors[loose], tangents, 0.9, centre=True)
        times = times.copy()
        times[loose] = np.clip(moment, times[fixed[after - 1]], times[fixed[after]])
        return np.maximum.accumulate(times)

    def _halve(self, left: Floats, right: Floats) -> tuple[Floats, Floats]:
        """The nodes in the middle, and how far the tool's errors may still bulge in each half."""
        tube, middle = self.tube, (left + right) / 2
        joints = self.trajectory(middle[:, 0])
        errors = tube.errors(joints, self.places(middle[:, 1]))
        if (loose := (tube.lengths(errors) > _NEAR).any(axis=1)).any():
            start, end = left[loose, 1], right[loose, 1]
            edge = tube.joints(self.places(end)) - tube.joints(self.places(start))
            shift = tube.slide(errors[loose], tube.change(joints[loose], edge), 0.9, centre=True)
            middle[loose, 1] += np.clip(shift, -0.5, 0.5) * (end - start)
            errors[loose] = tube.errors(joints[loose], self.places(middle[loose, 1]))
        # A parabola's halves sag a quarter as much as the whole; this allows twice that.
        sag = tube.lengths(errors - middle[:, 2:])[:, tube.joint_columns :] / 2
        middle[:, 2:] = errors
        self._record(middle[:, 0], middle[:, 1], errors)
        return middle, sag

    def _joint_bulge(self, left: Floats, right: Floats) -> Floats:
        starts, ends = left[:, 0], right[:, 0]
        tolerance, breaks = self.tube.tolerance.joint, self.trajectory.breaks[1:-1]
        if tolerance is None:
            return np.empty((len(starts), 0))
        first, last = np.searchsorted(breaks, starts, "right"), np.searchsorted(breaks, ends)
        bound = np.maximum(self.accelerations[first], self.accelerations[last])
        bulge = bound * ((ends - starts) ** 2 / 8)[:, None] / tolerance
        if self.tube.track.spline:
            bulge += self._spline_bulge(left[:, 1], right[:, 1]) / tolerance
        bulge[last > first + 1] = np.inf
        return bulge

    def _spline_bulge(self, starts: Floats, ends: Floats) -> Floats:
        """The same bound for a reference that is curved; its breaks are among the nodes."""
        assert self.tube.track.spline is not None
        starts, ends = self.places(starts), self.places(ends)
        piece = np.searchsorted(self.tube.track.spline.breaks[1:-1], (starts + ends) / 2)
        return self.bends[piece] * ((ends - starts) ** 2 / 8)[:, None]

    def _record(self, times: Floats, along: Floats, errors: Floats) -> None:
        lengths = self.tube.lengths(errors)
        worst, at = lengths.max(axis=0), lengths.argmax(axis=0)
        self.when = np.where(worst >= self.usage, times[at], self.when)
        self.usage = np.maximum(self.usage, worst)
        if worst.max() > 1:
            outside = (lengths > 1).any(axis=1)
            self.outside.append(np.array([times[outside], along[outside]]))
