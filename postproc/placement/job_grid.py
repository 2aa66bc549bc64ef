"""A job as one grid in its work frame."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from postproc.arrays import Floats, interpolate
from postproc.ik.fastest.choice import keeps_seam_flat
from postproc.ik.fastest.grid import Grid
from postproc.ik.operations import Operation, check_tools, split_operations
from postproc.ik.pace import set_pace
from postproc.ik.placing import moved, placed
from postproc.ik.positioner import flat_positions
from postproc.ik.problem import IkProblem, StuckError
from postproc.ik.refusals import explain
from postproc.ik.roll import with_roll
from postproc.ik.solving import Start
from postproc.ik.tolerance import choose_tolerance
from postproc.ik.unwinding import Unwinding
from postproc.machine import LinkFrame
from postproc.motion import Job
from postproc.options import Options
from postproc.profile import Profile


class JobGrid(NamedTuple):
    """A grid, and the tool's number for each of its chains."""

    grid: Grid
    tools: tuple[int | None, ...]


def job_grid(job: Job, profile: Profile, options: Options) -> JobGrid:
    """The chains start at the frame that `[work]` is given in."""
    cell = profile.cell
    assert cell is not None
    machine = replace(profile.machine, work_frame=np.eye(4), work_frame_given=True)
    job = placed(
        with_roll(set_pace(job, profile, options), options.roll), replace(profile, machine=machine)
    )
    operations = split_operations(job)
    check_tools(job, operations, profile)
    tools = tuple(dict.fromkeys(operation.tool for operation in operations))
    chains = {tool: cell.chain(cell.part or LinkFrame(), tool) for tool in tools}
    grids, near = [], Start.of(profile, options).near
    if keeps_seam_flat(profile):
        operations = [
            piece for whole in operations for piece in _unwound(job, whole, profile, options)
        ]
    for operation in operations:
        mounted, segments = profile.with_tool(operation.tool).machine, operation.segments
        tolerances = [choose_tolerance(job, segment, mounted, options) for segment in segments]
        problem = IkProblem.of(chains[operation.tool], segments, tolerances)
        grid = Grid.of(problem, segments, profile.limits)
        settled = np.tile(near, (len(grid), 1))
        if keeps_seam_flat(profile):
            settled = _flat(
                replace(job, segments=segments),
                problem,
                profile.with_tool(operation.tool),
                near,
                grid.places,
            )
        grids.append(replace(grid, settled=settled))
        near = settled[-1]
    return JobGrid(Grid.joined(grids), tools)


def _unwound(job: Job, whole: Operation, profile: Profile, options: Options) -> list[Operation]:
    """The pieces between which the positioner turns back. They are found on its table."""
    frame, start = profile.machine.work_frame, Start(Start.of(profile, options).near)
    on_table = replace(job, segments=moved(whole.segments, frame))
    unwinding = Unwinding(on_table, profile.with_tool(whole.tool), options)
    pieces = unwinding.pieces(replace(whole, segments=on_table.segments), start)
    back = np.asarray(np.linalg.inv(frame), float)
    return [replace(piece, segments=moved(piece.segments, back)) for piece in pieces]


def _flat(job: Job, problem: IkProblem, profile: Profile, near: Floats, places: Floats) -> Floats:
    """(places, joints) with the positioner's set. They hold wherever the part is shifted to."""
    on_table = replace(problem, path=problem.path.moved(profile.machine.work_frame))
    try:
        at, joints, _ = flat_positions(on_table, profile, near, exact=False)
    except StuckError as error:
        raise explain(error, job, on_table, profile) from None
    return interpolate(places, at, joints)
