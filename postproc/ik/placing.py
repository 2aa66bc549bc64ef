"""Places tool paths in the machine's frame, and refuses those that do not say how to move."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from postproc.arrays import Floats
from postproc.errors import InputError, ProfileError
from postproc.machine import Machine
from postproc.motion import Job, Segment, ToolPath
from postproc.profile import Profile

# Tool axes that are this near to opposite, in radians, leave open which way the tool turns.
_OPPOSITE = np.radians(179.9)


def _check_frame(name: str, job: Job, machine: Machine) -> None:
    """Poses in a named frame are never taken to be in another. A name with blanks is a label."""
    name, known = name.strip("/"), machine.work_frame_names
    if not name or " " in name or name in known or machine.work_frame_given:
        return
    remedy = "Place it with a [work] table. If it is the base frame, give --set work.xyz=[0,0,0]."
    if known == ("base",):
        remedy += (
            " In some ROS models, base_link and world are half a turn from base: "
            "--set work.rpy=0,0,180deg."
        )
    base = f" Its base frame is {known[0]!r}." if known else ""
    raise ProfileError(
        f"the poses are in the frame {name!r}, and the profile does not say where that is",
        place=job.source,
        remedy=f"{base} {remedy}".strip(),
    )


def placed(job: Job, profile: Profile) -> Job:
    """The job with its paths in the frame that the machine's chain starts at."""
    paths = [s.reference for s in job.segments if isinstance(s.reference, ToolPath)]
    if any(path.needs_work_frame for path in paths) and not profile.machine.work_frame_given:
        raise ProfileError(
            "the path is in part coordinates, and the profile does not say where the part is",
            place=job.source,
            remedy="Add a [work] table with xyz and rpy, or pass --set work.xyz=[X,Y,Z].",
        )
    chain = profile.machine.chain
    on_an_arm = chain is not None and not chain.machine_tool
    if (
        any(path.needs_work_frame for path in paths)
        and on_an_arm
        and not profile.machine.tool_given
    ):
        raise ProfileError(
            "a CAM path is that of the tool's tip, and the profile does not say where the tip is",
            place=job.source,
            remedy="Add a [tool] table with xyz and rpy from the flange, or pass "
            "--set tool.xyz=[X,Y,Z].",
        )
    for frame in dict.fromkeys(path.frame for path in paths):
        _check_frame(frame, job, profile.machine)
    if len({(path.quaternions is None, path.axes is None) for path in paths}) > 1:
        raise InputError(
            "the segments give the tool's orientation in different forms",
            place=job.source,
            remedy="Give all of them quaternions, or all of them tool axes.",
        )
    _refuse_half_turns(job, paths)
    return replace(job, segments=moved(job.segments, profile.machine.work_frame))


def moved(segments: Sequence[Segment], frame: Floats) -> tuple[Segment, ...]:
    """Segments of poses, whose own frame lies at a (4, 4) transform."""
    paths = (s.reference.moved(frame) for s in segments if isinstance(s.reference, ToolPath))
    return tuple(replace(s, reference=path) for s, path in zip(segments, paths, strict=True))


def refuse_gaps(job: Job, accuracy: Floats) -> None:
    """Each segment must start within a distance and an angle of where the one before it ends."""
    paths = [segment.reference for segment in job.segments]
    for index, (before, after) in enumerate(pairwise(paths), 1):
        ends = {
            name: np.array([getattr(before, name)[-1], getattr(after, name)[0]])
            for name in ("positions", "quaternions", "axes")
            if getattr(after, name) is not None
        }
        if all(np.array_equal(*pair) for pair in ends.values()):
            continue
        gap = ToolPath(ends["positions"], ends.get("quaternions"), ends.get("axes"))
        sizes = gap.lengths[0], gap.turns[0]
        if (np.array(sizes) > accuracy).any():
            raise InputError(
                f"the segment starts {sizes[0] * 1e3:.3g} mm and {np.degrees(sizes[1]):.3g} deg "
                "from where the one before it ends",
                place=job.locate(job.segments[index], 0),
                remedy="Add a move between them.",
            )


def _refuse_half_turns(job: Job, paths: Sequence[ToolPath]) -> None:
    for segment, path in zip(job.segments, paths, strict=True):
        if path.axes is not None and (opposite := path.turns > _OPPOSITE).any():
            edge = int(opposite.argmax())
            raise InputError(
                "the tool's axis turns by 180° in one move, so the way round is not given",
                place=f"{job.locate(segment, edge)} to {segment.row_at(edge + 1)}",
                remedy="Add a point between them, or check the signs of i, j and k.",
            )
