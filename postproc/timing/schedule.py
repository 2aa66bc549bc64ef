"""Cuts a job into rest-to-rest moves, times each, and puts moves, dwells and events in order."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from postproc.arrays import Floats
from postproc.errors import InfeasibleError
from postproc.machine import Machine
from postproc.motion import (
    Budget,
    ControllerConstraints,
    Dwell,
    Event,
    Job,
    Move,
    ResolvedPath,
    TimedEvent,
    Tolerance,
    Trajectory,
)
from postproc.options import Options, Progress
from postproc.parallel import in_worker, mapped
from postproc.profile import Profile
from postproc.result import Plan
from postproc.timing.at_feed import time_at_feed
from postproc.timing.optimise import optimise
from postproc.timing.parts import Advance, Optimiser, time_in_parts
from postproc.timing.reference import ReferencePath, TimedPath
from postproc.timing.statics import check_holding
from postproc.verify import Tube

# Radians or metres: a joint that moves less stands still, and a shorter run is no stroke.
_STILL, _SHORTEST_STROKE = 1e-8, 0.01
# From so many points at a feed on, the optimiser would keep the user waiting for seconds.
_LONG = 10_000


class _Stretch(NamedTuple):
    """A track between the places of two stops. `span` is its part of the job, within 0 and 1."""

    tube: Tube
    machine: Machine
    budget: Budget
    ends: tuple[float, float]
    span: Floats


def schedule(
    job: Job,
    tracks: Sequence[ResolvedPath],
    profile: Profile,
    constraints: ControllerConstraints,
    options: Options,
) -> Plan:
    """Time every track from stop to stop. The plan is not yet verified."""
    machines = [profile.with_tool(track.tool).machine for track in tracks]
    for track, machine in zip(tracks, machines, strict=True):
        check_holding(job, track, machine, constraints.limits)
    stretches = list(_stretches(tracks, machines, constraints))
    points_at_feed = sum(len(track.points) for track in tracks if track.segment.feeds is not None)
    # The optimiser holds the feed through more corners.
    optimiser = _by_look_ahead if points_at_feed > _LONG and not options.hold_feed else _optimised

    def timed(stretch: _Stretch) -> list[tuple[Trajectory, Floats, Floats]]:
        advance = partial(_advance, options.progress, stretch.span)
        tube, machine, _, ends, _ = stretch
        return list(_moves(job, tube, ends, machine, constraints, optimiser, advance))

    parts: list[Trajectory] = []
    moves: list[Move] = []
    events: list[TimedEvent] = []
    pending: list[Event] = []
    now = 0.0
    options.progress("timing", 0.0)
    for stretch, found in zip(stretches, mapped(timed, stretches), strict=True):
        _advance(options.progress, stretch.span, 1.0)
        tube, track, (first, last) = stretch.tube, stretch.tube.track, stretch.ends
        if first == last:
            pending = list(reversed(track.segment.events))
        for curve, times, places in found:
            if first < last or first == track.places[-1]:
                parts.append(curve)
                moves.append(Move(track, stretch.budget, now + times, places))
            start, now = now, now + curve.duration
            while pending and pending[-1].place <= places[-1]:
                event = pending.pop()
                passing = start + float(np.interp(event.place, places, times))
                time = now if event.place == places[-1] else passing
                events.append(TimedEvent(time, event, track.segment.row_at(event.place)))
                if isinstance(event, Dwell):
                    parts.append(Trajectory.still(tube.joints(places[-1:])[0], event.seconds))
                    now += event.seconds
    kept = any(track.segment.times is not None for track in tracks)
    fed = any(track.segment.feeds is not None for track in tracks)
    return Plan(
        job=job,
        profile=profile,
        trajectory=Trajectory.chain(parts),
        moves=tuple(moves),
        events=tuple(events),
        timing="keep" if kept else "feed" if fed else "optimal",
        notes=(*(note for track in tracks for note in track.notes), *constraints.notes),
    )


def _stretches(
    tracks: Sequence[ResolvedPath], machines: Sequence[Machine], constraints: ControllerConstraints
) -> Iterator[_Stretch]:
    """Each track begins with one of no length, for the events at its start."""
    done, total = 0, sum(len(track.points) for track in tracks)
    for track, machine, budget in zip(tracks, machines, constraints.budgets, strict=True):
        tube, events = _tube(track, budget.path, machine), track.segment.events
        stops = [e.place for e in events if e.stops or isinstance(e, constraints.stops_for)]
        ends = sorted({track.places[0], *stops, *_stroke_ends(track, machine), track.places[-1]})
        for pair in pairwise([ends[0], *ends]):
            span = (done + np.searchsorted(track.places, pair)) / total
            yield _Stretch(tube, machine, budget, pair, span)
        done += len(track.points)


def _stroke_ends(track: ResolvedPath, machine: Machine) -> list[float]:
    """Where a slide that carries the tool, such as a drill boom's feed, starts or ends a stroke.

    The machine rests there, so that smoothing cannot move the other joints while a drill is in
    its hole.
    """
    chain = machine.chain
    if not chain or chain.machine_tool or chain.slides_only or not chain.links[-1].prismatic:
        return []
    slide, steps = chain.links[-1].joint, np.abs(np.diff(track.points, axis=0))
    alone = np.delete(steps, slide, axis=1).max(axis=1, initial=0) < _STILL
    runs = np.flatnonzero(np.diff(alone, prepend=False, append=False)).reshape(-1, 2)
    travel = np.append(0.0, np.cumsum(steps[:, slide]))
    strokes = runs[travel[runs[:, 1]] - travel[runs[:, 0]] > _SHORTEST_STROKE]
    return track.places[strokes.ravel()].tolist()


def _tube(track: ResolvedPath, tolerance: Tolerance, machine: Machine) -> Tube:
    """Slides cannot turn the tool, so its orientation is left to the verifier there."""
    if machine.chain and machine.chain.slides_only:
        tolerance = replace(tolerance, orientation=None)
    return Tube(track, tolerance, machine.chain)


def _advance(progress: Progress, span: Floats, part: float) -> None:
    if not in_worker():
        progress("timing", float(span[0] + part * (span[1] - span[0])))


def _by_look_ahead(reference: ReferencePath, advance: Advance) -> TimedPath | None:
    """In one pass where that stays near the feed, and else by the optimiser."""
    found = time_at_feed(reference) if reference.tube.track.guide is None else None
    return found or _optimised(reference, advance)


def _optimised(reference: ReferencePath, advance: Advance) -> TimedPath | None:
    """The fit moves the joints little, so a track's guide gets a try of its own."""
    found, track = optimise(reference, advance), reference.tube.track
    if track.guide is None or not np.array_equal(reference.waypoint_places, track.places):
        return found
    tube, (first, last) = (
        replace(reference.tube, track=replace(track, points=track.guide)),
        track.places[[0, -1]],
    )
    guided = ReferencePath.between(first, last, tube, reference.machine, reference.limits, False)
    other = optimise(guided, advance)
    if other is None or (found and found.curve.duration <= other.curve.duration):
        return found
    places = guided.places(other.parameters)
    return other._replace(parameters=reference.parameters_at(places))


def _moves(
    job: Job,
    tube: Tube,
    between: tuple[float, float],
    machine: Machine,
    constraints: ControllerConstraints,
    optimiser: Optimiser,
    advance: Advance,
) -> Iterator[tuple[Trajectory, Floats, Floats]]:
    """One move, as its curve, times and places; or several, if it takes stops to hold the tube."""
    (first, last), segment, ends = between, tube.track.segment, np.array(between)
    timed = segment.times is not None
    reference = first < last and ReferencePath.between(
        first, last, tube, machine, constraints.limits, timed
    )
    if not reference or not np.ptp(reference.points, axis=0).any():
        yield Trajectory.still(tube.joints(ends)[0]), np.zeros(2), ends
    elif found := time_in_parts(reference, constraints.line_limits, optimiser, advance):
        low, high = (bisect(segment.events, end, key=lambda event: event.place) for end in between)
        passed = np.array([event.place for event in segment.events[low:high]])
        found = reference.with_nodes(found, reference.parameters_at(passed))
        duration = max(found.curve.duration, constraints.shortest_move)
        if constraints.shortest_block:
            duration = ceil(duration / constraints.shortest_block) * constraints.shortest_block
        factor = duration / found.curve.duration
        curve = found.curve.slowed(factor)
        times = np.minimum(found.times * factor, curve.duration)
        times[-1] = curve.duration
        yield curve, times, reference.places(found.parameters)
    elif len(reference.waypoint_places) > 2:
        inner = reference.waypoint_parameters if reference.straight else reference.parameters
        middle = float(reference.places(inner[len(inner) // 2 :][:1])[0])
        for half in ((first, middle), (middle, last)):
            yield from _moves(job, tube, half, machine, constraints, optimiser, advance)
    else:
        raise InfeasibleError(
            "no motion was found that stays inside the tolerance",
            place=job.locate(segment, first),
            remedy="Widen the tolerance.",
        )
