"""Joins a rapid and a move with a feed, so that the machine need not rest between them.

The joined segment's feed is infinite on the rapid edges. Reversals, events and changes of tool or
tolerance keep their rest.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import cos, radians
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postproc.motion import JointPath, ResolvedPath, Segment, Tolerance, ToolPath

# Cosines of the sharpest turns that are passed.
IN_LINE, _CORNER = cos(radians(10)), cos(radians(150))


def join_in_line(
    tracks: Sequence[ResolvedPath], *, corners: bool = False, everywhere: bool = False
) -> tuple[ResolvedPath, ...]:
    """Where they meet in line, or with `corners` at any turn short of a reversal.

    With `everywhere`, reversals and moves of one kind are joined too.
    """
    runs, cosine = [[tracks[0]]], _CORNER if corners else IN_LINE
    for before, after in pairwise(tracks):
        if _joinable(before, after) and (everywhere or _rapid_meets_feed(before, after, cosine)):
            runs[-1].append(after)
        else:
            runs.append([after])
    return tuple(run[0] if len(run) == 1 else _joined(run) for run in runs)


def _joinable(before: ResolvedPath, after: ResolvedPath) -> bool:
    first, second = before.segment, after.segment
    if first.times is not None or second.times is not None or first.locked != second.locked:
        return False
    if any(t.spline or t.narrowing or t.speed_caps or len(t.points) < 2 for t in (before, after)):
        return False
    events = [event.place - before.places[-1] for event in first.events]
    if 0 in events or any(event.place == 0 for event in second.events):
        return False
    if type(first.reference) is not type(second.reference) or before.tool != after.tool:
        return False
    return _sizes(before.tolerance) == _sizes(after.tolerance)


def _rapid_meets_feed(before: ResolvedPath, after: ResolvedPath, cosine: float) -> bool:
    rapid, fed = (before, after) if before.segment.rapid else (after, before)
    if not rapid.segment.rapid or fed.segment.feeds is None:
        return False
    arriving, leaving = before.points[-1] - before.points[-2], after.points[1] - after.points[0]
    return bool(arriving @ leaving > cosine * np.sqrt((arriving @ arriving) * (leaving @ leaving)))


def _sizes(tolerance: Tolerance) -> tuple[object, ...]:
    joint = None if tolerance.joint is None else tolerance.joint.tolist()
    return joint, tolerance.position, tolerance.orientation, tolerance.chosen


def _joined(run: Sequence[ResolvedPath]) -> ResolvedPath:
    parts = tuple(track.segment for track in run)
    edges = [len(part.reference) - 1 for part in parts]
    offsets = np.cumsum([0, *edges[:-1]]).tolist()
    placed = list(zip(parts, offsets, edges, strict=True))
    rows = [np.arange(n + 1) + 1 if part.rows is None else part.rows for part, _, n in placed]
    feeds = [np.full(n, np.inf) if p.feeds is None else p.feeds for p, _, n in placed]
    segment = Segment(
        _path(parts, offsets),
        feeds=np.concatenate(feeds) if any(part.feeds is not None for part in parts) else None,
        events=tuple(replace(e, place=e.place + at) for p, at, _ in placed for e in p.events),
        rows=_chained(rows),
        tolerance=parts[0].tolerance,
        angular_feed=min((part.angular_feed for part in parts if part.angular_feed), default=None),
        joined=parts,
        locked=parts[0].locked,
    )
    guides = [track.points if track.guide is None else track.guide for track in run]
    return replace(
        run[0],
        guide=_chained(guides) if any(track.guide is not None for track in run) else None,
        segment=segment,
        points=_chained([track.points for track in run]),
        places=_chained([track.places + at for track, at in zip(run, offsets, strict=True)]),
        notes=tuple(note for track in run for note in track.notes),
    )


def _path(parts: Sequence[Segment], offsets: Sequence[int]) -> JointPath | ToolPath:
    paths, first = [part.reference for part in parts], parts[0].reference
    if isinstance(first, JointPath):
        return JointPath(_chained([path.points for path in paths if isinstance(path, JointPath)]))
    tool_paths = [path for path in paths if isinstance(path, ToolPath)]
    arcs = {
        edge + at: arc
        for path, at in zip(tool_paths, offsets, strict=True)
        for edge, arc in path.arcs.items()
    }
    positions, quaternions, axes = (
        None if getattr(first, name) is None else _chained([getattr(p, name) for p in tool_paths])
        for name in ("positions", "quaternions", "axes")
    )
    assert positions is not None
    return replace(first, positions=positions, quaternions=quaternions, axes=axes, arcs=arcs)


def _chained(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Each array begins with the last row of the one before, which is taken once."""
    return np.concatenate([arrays[0], *(array[1:] for array in arrays[1:])])
