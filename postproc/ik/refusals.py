"""Says where and why a machine cannot follow a tool path."""

import numpy as np

from postproc.errors import InfeasibleError
from postproc.figures import number
from postproc.ik.problem import IkProblem, RangeError, StuckError
from postproc.ik.reach import shortfall
from postproc.machine import Poses, Singularities
from postproc.motion import Job, Segment
from postproc.profile import Profile

_FRAMES = "Check the units, and the profile's [work] and [tool] frames."
_PLACE = "`postproc place` searches for a work frame at which the whole job can be run."


def locate(job: Job, place: float) -> str:
    """The source's row, or the two rows, at a place on the job's joined segments."""
    segment, place = _segment_at(job, place)
    before, after = np.floor(place), np.ceil(place)
    span = f" to {segment.row_at(after)}" if segment.row_at(after) != segment.row_at(before) else ""
    return job.locate(segment, before) + span


def _segment_at(job: Job, place: float) -> tuple[Segment, float]:
    for segment in job.segments:
        if place <= len(segment.reference) - 1:
            break
        place -= len(segment.reference) - 1
    return segment, place


def explain(error: StuckError, job: Job, problem: IkProblem, profile: Profile) -> InfeasibleError:
    """The refusal: where, why, and what to do."""
    refusal = _cause(error, job, problem, profile)
    refusal.place = locate(job, error.place)
    if _segment_at(job, error.ahead)[0].link:
        refusal.cause += ", as it lifts the tool for a change or for the positioner to turn back"
    refusal.remedy += f" {_PLACE}"
    return refusal


def _cause(error: StuckError, job: Job, problem: IkProblem, profile: Profile) -> InfeasibleError:
    machine, singularities = profile.machine, Singularities(problem.chain)
    if isinstance(error, RangeError):
        return _out_of_range(error, problem, profile)
    goal = problem.path.pose(error.ahead)
    point = np.linalg.solve(machine.work_frame, np.append(goal.positions[0], 1.0))[:3]
    where = f"the point ({', '.join(f'{round(1e3 * x, 1) + 0.0:g}' for x in point.tolist())}) mm"
    if machine.flat_seam and not problem.chain.machine_tool:
        return InfeasibleError(
            f"the arm cannot follow to {where} with the seam flat",
            remedy=f"Move the part or the positioner, or set machine.seam to free. {_FRAMES}",
        )
    if _reachable(problem, goal):
        return InfeasibleError(
            f"the path runs into the {singularities.kind(error.joints)} singularity at "
            f"{machine.show_position(error.joints)}, and cannot go on without a change of branch",
            remedy="Move or turn the work or the tool, or give this stretch as a joint path.",
        )
    refusal = InfeasibleError(f"{where} is out of reach", remedy=_FRAMES)
    if _reachable(problem, Poses(goal.positions)):
        refusal.cause += " with the tool turned as the path asks"
        refusal.remedy = f"The tool's z axis points from the flange to the work. {_FRAMES}"
        if problem.chain.machine_tool and problem.chain.rotary.any() and problem.path.axes is None:
            refusal.remedy = f"A mill cannot set the tool's roll: give tool axes. {_FRAMES}"
        if not problem.chain.rotary.any():
            refusal.cause += ", as this machine cannot tilt or turn its tool"
    if found := shortfall(problem, error.ahead, error.joints):
        worst = locate(job, found[0]).removeprefix(f"{job.source}, ")
        refusal.cause += f"; the path is up to {number(1e3 * found[1], 3)} mm outside, at {worst}"
    arm_moved = error.ahead > 0 and not problem.chain.machine_tool
    if arm_moved and singularities.margin(error.joints) < singularities.near:
        refusal.cause += f"; the arm ends at its {singularities.kind(error.joints)} singularity"
    return refusal


def _out_of_range(error: RangeError, problem: IkProblem, profile: Profile) -> InfeasibleError:
    machine, limits, joint = profile.machine, profile.limits, error.joint
    values = error.farthest, limits.lower[joint], limits.upper[joint]
    farthest, lower, upper = (machine.show_value(joint, value) for value in values)
    remedy = "Move or turn the work"
    if problem.chain.machine_tool and problem.chain.rotary[joint] and error.place > 0:
        remedy += ", or add a retract in the CAM system, at which the axis can turn back"
    elif machine.flat_seam and profile.cell and joint in profile.cell.groups["positioner"]:
        remedy += ", or split the seam with a rapid move, at which the positioner can turn back"
    return InfeasibleError(
        f"{machine.joints[joint]} leaves its range of {lower} to {upper}, "
        f"and would go to {farthest}",
        remedy=f"{remedy}. {_FRAMES}",
    )


def _reachable(problem: IkProblem, goal: Poses) -> bool:
    return bool(len(problem.solver.solutions(goal, 0.0, problem.node_accuracy)))
