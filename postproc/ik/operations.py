"""Cuts a job at its tool changes, into operations that each have one tool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from postproc.errors import InputError, ProfileError
from postproc.motion import Event, Job, JointPath, ResolvedPath, Segment, ToolChange, ToolPath
from postproc.profile import Profile

# The arrays of a reference that have a row for each waypoint.
_BY_WAYPOINT = {"positions", "quaternions", "axes", "points", "velocities", "accelerations"}


@dataclass(frozen=True, eq=False)
class Operation:
    """Segments that are run with one tool.

    Attributes:
        tool: its number, if the job names one.
        change: the `ToolChange` before the operation, and the events that follow it on the spot.
        unwinds_above: a positioner turns back before it, and the tool must stay above this height.
    """

    tool: int | None
    segments: tuple[Segment, ...]
    change: tuple[Event, ...] = ()
    unwinds_above: float | None = None


def split_operations(job: Job) -> list[Operation]:
    """Each operation starts on the waypoint at which the one before it ends."""
    done: list[Operation] = []
    tool, change, segments = next(iter(job.tools), None), tuple[Event, ...](), list[Segment]()
    for segment in job.segments:
        while found := [i for i, e in enumerate(segment.events) if isinstance(e, ToolChange)]:
            before, (event, *after) = segment.events[: found[0]], segment.events[found[0] :]
            assert isinstance(event, ToolChange)
            if event.place % 1:
                place, remedy = job.locate(segment, event.place), "Put it on a waypoint."
                raise InputError("the tool changes within a move", place=place, remedy=remedy)
            at = int(event.place)
            segments.append(section(segment, 0, at, before))
            done.append(Operation(tool, without_idle(segments), change))
            count = next((i for i, e in enumerate(after) if _ends_change(e, at)), len(after))
            tool, change, segments = event.tool, (event, *after[:count]), []
            segment = section(segment, at, len(segment.reference) - 1, after[count:])
        segments.append(segment)
    return [*done, Operation(tool, without_idle(segments) if done else tuple(segments), change)]


def _ends_change(event: Event, place: float) -> bool:
    return event.place > place or isinstance(event, ToolChange)


def without_idle(segments: Sequence[Segment]) -> tuple[Segment, ...]:
    """Cutting leaves segments of one waypoint. Those without events go, unless nothing is left."""
    return tuple(s for s in segments if len(s.reference) > 1 or s.events) or (segments[0],)


def section(segment: Segment, first: int, last: int, events: Sequence[Event]) -> Segment:
    """The waypoints from `first` to `last`, with these events, each moved into that range."""
    path, points = segment.reference, slice(first, last + 1)
    arrays = {k: v[points] for k, v in vars(path).items() if k in _BY_WAYPOINT and v is not None}
    if isinstance(path, ToolPath):
        arcs = {edge - first: arc for edge, arc in path.arcs.items() if first <= edge < last}
        cut: JointPath | ToolPath = replace(path, arcs=arcs, **arrays)
    else:
        cut = JointPath(**arrays)
    moves = last > first
    return replace(
        segment,
        reference=cut,
        times=segment.times[points] if segment.times is not None and moves else None,
        feeds=segment.feeds[first:last] if segment.feeds is not None and moves else None,
        rows=(np.arange(1, len(path) + 1) if segment.rows is None else segment.rows)[points],
        events=tuple(
            replace(event, place=float(np.clip(event.place, first, last) - first))
            for event in events
        ),
    )


def with_events(track: ResolvedPath, events: Sequence[Event]) -> ResolvedPath:
    """The path with more events at its end."""
    added = (replace(event, place=float(track.places[-1])) for event in events)
    return replace(track, segment=replace(track.segment, events=(*track.segment.events, *added)))


def check_tools(job: Job, operations: Sequence[Operation], profile: Profile) -> tuple[str, ...]:
    """Refuse a job whose tools the profile does not tell apart. Returns notes."""
    if profile.cell is None:
        return ()
    table = [number for number in profile.cell.tools if number is not None]
    paths = [s.reference for s in job.segments if isinstance(s.reference, ToolPath)]
    used = list(dict.fromkeys(operation.tool for operation in operations))
    missing = [number for number in used if number is not None and number not in table]
    # A joint path moves in the same way with any tool, and one tool may be the profile's [tool].
    needed = len(used) > 1 and (paths or table)
    stand_in = not table or "tool" in profile.data
    if missing and (needed or (paths and not stand_in)):
        tables = ", ".join(f"[tools.{number}]" for number in missing)
        data = [f"tool {n}: {job.tools[n]}" for n in missing if job.tools.get(n)]
        known = f" The file says of {'; of '.join(data)}." if data else ""
        raise ProfileError(
            f"the job uses {_listed(used)}, and the profile has no {tables}",
            place=job.source,
            remedy="Give each tool's tip as measured from the flange or the spindle's nose, such "
            f'as [tools.{missing[0]}] with xyz = [0, 0, "120 mm"].{known}',
        )
    if None in used and paths and not stand_in:
        raise ProfileError(
            "the job does not say which tool it starts with, and the profile has no [tool]",
            place=job.source,
            remedy="Add a [tool] table, or pass --set tool.xyz=[X,Y,Z].",
        )
    if missing and table:
        return (f"Tool {missing[0]} is not in the tool table, so it is taken to be [tool].",)
    return ()


def _listed(numbers: Sequence[int | None]) -> str:
    names = [str(number) for number in numbers if number is not None]
    return f"tool{'s' * (len(names) > 1)} {', '.join(names)}"
