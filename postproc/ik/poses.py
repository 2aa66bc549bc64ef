"""Turns tool paths into joint paths, an operation at a time, with the moves between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from postproc.arrays import Floats
from postproc.figures import joined
from postproc.ik import linking
from postproc.ik.fastest.choice import keeps_seam_flat
from postproc.ik.locks import cut_at_locks, read_locks
from postproc.ik.operations import Operation, check_tools, section, split_operations, with_events
from postproc.ik.placing import placed, refuse_gaps
from postproc.ik.problem import IkProblem, Solution
from postproc.ik.roll import with_roll
from postproc.ik.solving import STAGE, Start, solve_operation
from postproc.ik.tolerance import choose_tolerance
from postproc.ik.unwinding import Unwinding
from postproc.motion import Event, Job, JointPath, ResolvedPath, Segment, Tolerance
from postproc.options import Options
from postproc.profile import Profile

# A joint that moves less than this in a segment stands still, and the rest is rounding.
_STILL = 1e-10


def follow_poses(job: Job, profile: Profile, options: Options) -> tuple[ResolvedPath, ...]:
    """Each operation is on one continuous branch, but where a rotary axis has to unwind."""
    options.progress(STAGE, 0.0)
    chain = profile.machine.require_chain("a path of poses")
    job = cut_at_locks(with_roll(job, options.roll), read_locks(options.lock, profile), chain)
    job = placed(job, profile)
    operations = split_operations(job)
    notes = list(check_tools(job, operations, profile))
    tracks = _Tracks(job, profile, options)
    start = Start.of(profile, options)
    for operation in _ready_for_changes(operations, profile):
        mounted = profile.with_tool(operation.tool)
        unwinding = Unwinding(job, mounted, options)
        pieces = unwinding.pieces(operation, start) if keeps_seam_flat(mounted) else [operation]
        for piece in pieces:
            part = replace(job, segments=piece.segments)
            tolerances, solution = _solved(part, mounted, options, start)
            unwinding.check(piece, start.near, solution.joints[0])
            notes += solution.notes if tracks.tracks else (*solution.start_note, *solution.notes)
            notes += tracks.add(piece, tolerances, solution)
            start = Start(solution.joints[-1])
        notes += unwinding.notes(pieces)
    first, *others = tracks.finish()
    return (replace(first, notes=tuple(dict.fromkeys(notes))), *others)


def _solved(
    part: Job, profile: Profile, options: Options, start: Start
) -> tuple[list[Tolerance], Solution]:
    tolerances = [choose_tolerance(part, s, profile.machine, options) for s in part.segments]
    problem = IkProblem.of(profile.machine.require_chain("poses"), part.segments, tolerances)
    refuse_gaps(part, 4 * problem.node_accuracy)
    return tolerances, solve_operation(part, problem, profile, start, options.progress)


def _ready_for_changes(operations: Sequence[Operation], profile: Profile) -> list[Operation]:
    """A new tool goes straight to its own first point, and an arm lifts each tool clear."""
    ready = [operations[0], *map(_from_first_target, operations[1:])]
    if profile.machine.require_chain("a tool change").machine_tool:
        return ready
    for index, (old, new) in enumerate(pairwise(operations)):
        tools = profile.with_tool(old.tool), profile.with_tool(new.tool)
        before, after = ready[index].segments, ready[index + 1].segments
        ready[index] = replace(old, segments=(*before, linking.lift(before[-1], -1, *tools)))
        ready[index + 1] = replace(
            ready[index + 1], segments=(linking.lift(after[0], 0, *tools), *after)
        )
    return ready


def _from_first_target(operation: Operation) -> Operation:
    """Without the rapid move from where the last tool stopped, which a linking move replaces."""
    moving = [index for index, s in enumerate(operation.segments) if len(s.reference) > 1]
    if not moving or not (first := operation.segments[moving[0]]).rapid or first.hole:
        return operation
    events = [event for segment in operation.segments[: moving[0]] for event in segment.events]
    events = [replace(event, place=0.0) for event in events] + list(first.events)
    rest = section(first, 1, len(first.reference) - 1, events)
    return replace(operation, segments=(rest, *operation.segments[moving[0] + 1 :]))


class _Tracks:
    """Collects resolved paths in running order, and links those that do not join."""

    def __init__(self, job: Job, profile: Profile, options: Options) -> None:
        self.job, self.profile, self.options = job, profile, options
        self.tracks: list[ResolvedPath] = []

    def add(
        self, operation: Operation, tolerances: Sequence[Tolerance], solution: Solution
    ) -> list[str]:
        """Add an operation. Returns a note on the moves at which the rotaries unwind, if any."""
        places, joints, first, unwound = solution.places, solution.joints, 0, []
        if operation.change or operation.unwinds_above is not None:
            self._link(joints[0], operation.tool, operation.segments[0].row_at(0), operation.change)
        for segment, tolerance in zip(operation.segments, tolerances, strict=True):
            last = first + len(segment.reference) - 1
            linked = [edge - first for edge in solution.linked if first <= edge < last]
            for start, piece in _pieces(segment, linked):
                ends = np.searchsorted(places, np.add(first + start, [0, len(piece.reference) - 1]))
                rows = slice(ends[0], ends[1] + 1)
                if start:
                    self._link(joints[ends[0]], operation.tool, piece.row_at(0))
                    unwound.append(piece.row_at(0))
                points = joints[rows]
                points[:] = np.where(np.ptp(points, axis=0) < _STILL, points[0], points)
                along = places[rows] - (first + start)
                guide = None if solution.guide is None else solution.guide[rows]
                self.tracks.append(
                    ResolvedPath(piece, points, along, tolerance, tool=operation.tool, guide=guide)
                )
            first = last
        if not unwound:
            return []
        return [
            "To keep the rotary axes in range, the tool retracts to the safe height and they turn "
            f"there, in place of the rapid move to {self.job.row_name} {joined(unwound, most=5)}."
        ]

    def finish(self) -> list[ResolvedPath]:
        """The paths. One that is only a stop next to a linking move hands its events on to that."""
        kept: list[ResolvedPath] = []
        for track in self.tracks:
            if kept and len(track.points) == 1 and (kept[-1].segment.link or track.segment.link):
                kept[-1] = with_events(kept[-1], track.segment.events)
            elif (
                kept
                and len(kept[-1].points) == 1
                and track.segment.link
                and track.tool == kept[-1].tool
            ):
                events = (*kept[-1].segment.events, *track.segment.events)
                kept[-1] = replace(track, segment=replace(track.segment, events=events))
            else:
                kept.append(track)
        return kept

    def _link(self, end: Floats, tool: int | None, row: int, events: Sequence[Event] = ()) -> None:
        """Go on from the last path to a joint position. The events happen at the safe height."""
        last = self.tracks[-1]
        before, after = self.profile.with_tool(last.tool), self.profile.with_tool(tool)
        up, down = linking.link(before, last.points[-1], after, end)
        self._add_legs(up, last.tool, last.segment.row_at(last.places[-1]))
        self.tracks[-1] = with_events(self.tracks[-1], events)
        self._add_legs(down, tool, row)

    def _add_legs(self, corners: Floats, tool: int | None, row: int) -> None:
        machine = self.profile.with_tool(tool).machine
        for index in range(len(corners) - 1):
            ends = corners[index : index + 2]
            leg = Segment(JointPath(ends), rows=np.full(2, row), rapid=True, link=True)
            tolerance = choose_tolerance(self.job, leg, machine, self.options)
            self.tracks.append(ResolvedPath(leg, ends, np.arange(2.0), tolerance, tool=tool))


def _pieces(segment: Segment, gaps: Sequence[int]) -> Iterator[tuple[int, Segment]]:
    """The parts of a segment round the edges that are left out, each with its first waypoint."""
    if not gaps:
        yield 0, segment
        return
    for gap, last in pairwise([-1, *gaps, len(segment.reference) - 1]):
        events = [event for event in segment.events if gap < event.place <= last]
        yield gap + 1, section(segment, gap + 1, last, events)
