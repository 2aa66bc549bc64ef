"""Cuts an operation at the rapid moves where a positioner has to turn back into its range.

Each piece runs as far as the range allows. Between two pieces the tool rises above all that the
positioner sweeps, and a linking move takes the place of the rapid move's turn.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from postproc.arrays import Floats
from postproc.errors import InfeasibleError
from postproc.figures import joined
from postproc.ik import linking, positioner
from postproc.ik.operations import Operation, section, without_idle
from postproc.ik.problem import IkProblem, RangeError
from postproc.ik.refusals import explain
from postproc.ik.solving import Start
from postproc.ik.tolerance import choose_tolerance
from postproc.motion import Job, Segment, ToolPath, WeldEnd, WeldStart
from postproc.options import Options
from postproc.profile import Profile

# Metres by which the tool rises above what the positioner sweeps.
_ABOVE = 0.1
# Radians: a smaller turn of the tool is rounding, and a sweep is sampled this closely.
_STILL, _STEP = 1e-6, 0.05


class _Gap(NamedTuple):
    """Edges of a rapid move that may be left out: its segment, and their two end waypoints."""

    segment: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Unwinding:
    """For a job whose seams are kept flat. `profile` has the operation's tool mounted."""

    job: Job
    profile: Profile
    options: Options

    def pieces(self, operation: Operation, start: Start) -> list[Operation]:
        """The operation itself if the positioner can run it whole, or has no move to turn in."""
        whole = operation.segments
        gaps = list(_gaps(whole))
        if not gaps or not isinstance(self._ends(whole, start), InfeasibleError):
            return [operation]
        cuts, first = [None, *gaps, None], 0
        pieces, ends = list[tuple[Segment, ...]](), list[Floats]()
        while first <= len(gaps):
            count, found = self._longest(whole, cuts[first:], start)
            pieces.append(_between(whole, cuts[first], cuts[first + count]))
            ends.append(found)
            first, start = first + count, Start(found[-1])
        scene = self.profile.scene
        if not (scene and any(solid.on_work for solid in scene.solids)):
            raise InfeasibleError(
                "the positioner has to turn back into its range here, and the part has no shape "
                "to keep the tool clear of",
                place=self.job.locate(pieces[1][0], 0),
                remedy='Give the part and its clamps in cell.obstacles, with on = "work".',
            )
        return self._raised(operation, pieces, ends)

    def check(self, operation: Operation, start: Floats, end: Floats) -> None:
        """Refuse a linking move into a piece, if the tool would sink to what turns below it."""
        if operation.unwinds_above is None:
            return
        if self._tip_heights(np.linspace(start, end, 50)).min() < operation.unwinds_above:
            raise InfeasibleError(
                "the arm would dip to the part while the positioner turns back into its range",
                place=self.job.locate(operation.segments[0], 0),
                remedy="Move the part or the positioner, or split the job there.",
            )

    def notes(self, pieces: Sequence[Operation]) -> list[str]:
        """What the user should know of an operation's pieces."""
        rows = [piece.segments[0].row_at(0) for piece in pieces[1:]]
        note = (
            f"To keep the positioner in range, the tool rises {_ABOVE * 1e3:g} mm above the part's "
            f"shapes and it turns back there, in place of the rapid move to {self.job.row_name} "
            f"{joined(rows, most=5)}."
        )
        return [note] if rows else []

    def _ends(self, segments: Sequence[Segment], start: Start) -> Floats | InfeasibleError:
        """The (2, joints) first and last positions with the positioner's set, or the refusal."""
        machine = self.profile.machine
        tolerances = [choose_tolerance(self.job, s, machine, self.options) for s in segments]
        problem = IkProblem.of(machine.require_chain("poses"), segments, tolerances)
        try:
            found = positioner.flat_positions(problem, self.profile, start.near, exact=start.exact)
        except RangeError as error:
            part = replace(self.job, segments=tuple(segments))
            return explain(error, part, problem, self.profile)
        return found[1][[0, -1]]

    def _longest(
        self, segments: Sequence[Segment], cuts: Sequence[_Gap | None], start: Start
    ) -> tuple[int, Floats]:
        """The last cut that the positioner reaches from the first, by exponential search."""
        reached, beyond, ends = 1, len(cuts), self._ends(_between(segments, *cuts[:2]), start)
        if isinstance(ends, InfeasibleError):
            raise ends
        while beyond > reached + 1:
            last = min(2 * reached, (reached + beyond) // 2)
            found = self._ends(_between(segments, cuts[0], cuts[last]), start)
            if isinstance(found, InfeasibleError):
                beyond = last
            else:
                reached, ends = last, found
        return reached, ends

    def _raised(
        self, operation: Operation, pieces: list[tuple[Segment, ...]], ends: list[Floats]
    ) -> list[Operation]:
        """With the moves up and down. `ends` are the (2, joints) first and last tables of each."""
        done = [replace(operation, segments=pieces[0])]
        for piece, (before, after) in zip(pieces[1:], pairwise(ends), strict=True):
            top = self._top(before[1], after[0])
            up = self._rise(done[-1].segments[-1], -1, before[1], top)
            done[-1] = replace(done[-1], segments=(*done[-1].segments, *up))
            down = self._rise(piece[0], 0, after[0], top)
            done.append(Operation(operation.tool, (*down, *piece), unwinds_above=top))
        return done

    def _rise(self, segment: Segment, end: int, table: Floats, top: float) -> list[Segment]:
        """Back along the tool's axis from a segment's end (-1) and then up, or so to its start."""
        back = linking.lift(segment, end, self.profile, self.profile)
        assert isinstance(back.reference, ToolPath)
        corner, row = back.reference.positions[end], self._height_rows(table[None])[0]
        if (rise := top + _ABOVE - row @ [*corner, 1]) < _ABOVE / 100:
            return [back]
        way = np.array([corner, corner + rise * row[:3]])
        up = replace(back, reference=replace(back.reference, positions=way if end else way[::-1]))
        return [back, up] if end else [up, back]

    def _top(self, start: Floats, end: Floats) -> float:
        """The greatest height of the seams and the positioner's shapes, between two tables."""
        cell, scene = self.profile.cell, self.profile.scene
        assert cell is not None
        tables = np.linspace(start, end, int(np.abs(end - start).max() / _STEP) + 2)
        carried = [(self._height_rows(tables), self._seam_points)]
        poses = cell.link_poses(tables)
        for solid in scene.solids if scene else ():
            if solid.link >= 0 and solid.shapes and np.ptp(poses[:, solid.link], axis=0).any():
                rows = self._up @ poses[:, solid.link, :3]
                carried.append((rows, solid.triangles().reshape(-1, 3)))
        return max(float((at @ row[:3]).max() + row[3]) for rows, at in carried for row in rows)

    @cached_property
    def _seam_points(self) -> Floats:
        """(N, 3) on all the job's seams, and the table's origin."""
        paths = (s.reference for s in self.job.segments if not s.rapid)
        points = [p.pose(_places(p)).positions for p in paths if isinstance(p, ToolPath)]
        return np.vstack([np.zeros(3), *points])

    @property
    def _up(self) -> Floats:
        assert self.profile.cell is not None
        return -self.profile.cell.gravity / np.linalg.norm(self.profile.cell.gravity)

    def _height_rows(self, joints: Floats) -> Floats:
        """(N, 4) rows that give the height of a path's point (x, y, z, 1) at (N, joints)."""
        cell = self.profile.cell
        assert cell is not None
        assert cell.part is not None
        return self._up @ cell.pose(cell.part, joints)[:, :3]

    def _tip_heights(self, joints: Floats) -> Floats:
        tips = self.profile.machine.require_chain("poses").tool_pose(joints)[:, :, 3]
        return np.asarray(np.vecdot(self._height_rows(joints), tips))


def _places(path: ToolPath) -> Floats:
    """The waypoints, and places along each arc."""
    along = np.add.outer(list(path.arcs), np.linspace(0, 1, 65))
    return np.append(np.arange(len(path), dtype=float), along)


def _gaps(segments: Sequence[Segment]) -> Iterator[_Gap]:
    """One for each rapid move between two of its events, unless the arc is on.

    A retract and an approach that do not turn the tool stay as they are programmed.
    """
    welding = False
    for index, segment in enumerate(segments):
        path, events = segment.reference, segment.events
        assert isinstance(path, ToolPath)
        switches = [e for e in events if isinstance(e.origin or e, WeldStart | WeldEnd)]
        states = [welding, *(isinstance(e.origin or e, WeldStart) for e in switches)]
        welding = states[-1]
        if not segment.rapid or segment.hole or segment.link:
            continue
        for low, high in pairwise(sorted({0, *(event.place for event in events), len(path) - 1})):
            edges = np.arange(np.ceil(low), np.floor(high), dtype=np.intp)
            if len(edges) and not states[sum(switch.place <= low for switch in switches)]:
                turning = edges[path.turns[edges] > _STILL].tolist() or [edges[len(edges) // 2]]
                yield _Gap(index, int(turning[0]), int(turning[-1]) + 1)


def _between(
    segments: Sequence[Segment], after: _Gap | None, before: _Gap | None
) -> tuple[Segment, ...]:
    """What lies between two gaps. Without one, it goes to that end of the segments."""
    kept = list(segments[after.segment if after else 0 : before.segment + 1 if before else None])
    if before:
        early = [event for event in kept[-1].events if event.place <= before.first]
        kept[-1] = section(kept[-1], 0, before.first, early)
    if after:
        late = [event for event in kept[0].events if event.place > after.first]
        kept[0] = section(kept[0], after.last, len(kept[0].reference) - 1, late)
    return without_idle(kept)
