"""Checks the motion that was read back from a program's text against the plan.

The plan is verified to lie within the fit's share of the tolerance. If the program lies within
the rest of it from the plan, it lies within the whole from the input.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.machine import Chain
from postproc.motion import Move, Trajectory
from postproc.motion.extrema import extremes
from postproc.parallel import mapped
from postproc.program.chord_error import SAG, ChordError, bounds
from postproc.program.readback import Readback
from postproc.result import Plan
from postproc.verify import Check, Peak, judge

# A block's time may differ from the plan's by this part, or by this many seconds.
_TIME_PART, _TIME_FLOOR = 0.005, 0.0006


def check_readback(plan: Plan, times: Floats, found: Readback) -> tuple[Check, ...]:
    """`times` are those in the plan at which the writer says that its blocks end.

    Nothing trusts them: a wrong one can only make a check fail.
    """
    times = np.append(0.0, times)
    if len(times) != len(found.points) or (np.diff(times) <= 0).any():
        detail = f"{len(times) - 1} blocks were printed, but {len(found.points) - 1} read back."
        return (Check(name="program_deviation", status="fail", detail=detail),)
    if times[-1] < plan.trajectory.duration - 1e-6:
        detail = f"The program ends at {times[-1]:g} s of {plan.trajectory.duration:g} s."
        return (Check(name="program_deviation", status="fail", detail=detail),)
    joints = len(plan.profile.joints)
    budget = plan.moves[0].budget
    sampled = np.array_equal(bounds(budget.total, joints), bounds(budget.path, joints))
    return (
        _samples(plan, times, found) if sampled else _deviation(plan, times, found),
        _timing(times, found),
        *_curve(plan, found),
        *_rounding(plan, times, found),
    )


def _peaks(plan: Plan, values: Floats, limits: Floats | None, when: Floats, per: str) -> list[Peak]:
    """One peak a joint, and one for each tool group if there are values for them."""
    names = [*plan.profile.joints, "tool position", "tool orientation"]
    units = [*plan.profile.machine.units, "m", "rad"]
    bounds_ = [None] * len(values) if limits is None else limits.tolist()
    return [
        Peak(
            subject=name,
            value=value,
            unit=unit + per,
            time=time,
            limit=limit,
            usage=None if limit is None else value / limit,
        )
        for name, unit, value, limit, time in zip(
            names, units, values.tolist(), bounds_, when.tolist(), strict=False
        )
        if limit != np.inf
    ]


def _samples(plan: Plan, times: Floats, found: Readback) -> Check:
    error = np.abs(found.points - plan.trajectory(times))
    allowed = found.resolution + 1e-9 * (1 + np.abs(found.points).max(axis=0))
    if found.curve is not None:
        middles = (times[1:] + times[:-1]) / 2
        error[1:] = np.maximum(error[1:], np.abs(found.curve(middles) - plan.trajectory(middles)))
    peaks = _peaks(plan, error.max(axis=0), allowed, times[error.argmax(axis=0)], "")
    method = "every sample read back from the file, against the trajectory at its time"
    return judge("program_deviation", method, peaks)


def _deviation(plan: Plan, times: Floats, found: Readback) -> Check:
    if len(times) == 1:
        return _samples(plan, times, found)
    worst: dict[str, Peak] = {}
    stretches = list(_stretches(plan, times))
    by_stretch = mapped(partial(_stretch_peaks, plan, times, found), stretches)
    for peak in (peak for peaks in by_stretch for peak in peaks):
        known = worst.get(peak.subject)
        if known is None or not (peak.usage or 0) <= (known.usage or 0):
            worst[peak.subject] = peak
    method = (
        "the blocks read back from the text, against the trajectory, within the program's share "
        "of the tolerance: bounded at every instant for joints, and to first order for the tool"
    )
    check = judge("program_deviation", method, worst.values())
    remedy = "Widen the tolerance, or allow shorter blocks or more decimals."
    return check if check.status == "pass" else replace(check, detail=remedy)


def _stretch_peaks(
    plan: Plan, times: Floats, found: Readback, stretch: tuple[Move, int, int]
) -> list[Peak]:
    (move, first, last), peaks = stretch, []
    chain = plan.profile.with_tool(move.track.tool).machine.chain
    chord_error = ChordError(plan.trajectory, times[first], times[last], move.budget, chain)
    if found.curve is not None:
        chord_error.resolve(_curve_bend(found.curve, times))
    room = np.where(chord_error.limited, chord_error.room, np.inf)
    for part, block, at in chord_error.samples(times[first:last], times[first + 1 : last + 1]):
        usage = _usage(chord_error, found, times, block + part.start + first, at)
        values = usage.max(axis=0) * np.where(chord_error.limited, room, 0)
        peaks += _peaks(plan, values, room, at[usage.argmax(axis=0)], "")
    return peaks


def _stretches(plan: Plan, times: Floats) -> Iterator[tuple[Move, int, int]]:
    """A move of each budget, with the range of blocks that it holds for, dwells included."""
    first = 0
    for move, following in zip(plan.moves, [*plan.moves[1:], None], strict=True):
        if following is None or following.budget is not move.budget:
            last = int(np.searchsorted(times, move.end - 1e-9)) if following else len(times) - 1
            if last > first:
                yield move, first, last
            first = last


def _usage(
    chord_error: ChordError, found: Readback, times: Floats, block: Ints, at: Floats
) -> Floats:
    """(samples, groups) usage of the program's point that is nearest to each sample of the plan."""
    joints, place = (
        chord_error.trajectory(at),
        (at - times[block]) / (times[block + 1] - times[block]),
    )
    printed, along = _on_block(found, block, place)
    usage = _apart(chord_error, printed, joints)
    off = np.flatnonzero((place > 0) & (place < 1) & (usage.max(axis=1) > 1 - 2 * SAG))
    if len(off):
        for _ in range(1 if found.curve is None else 3):
            error, direction = chord_error.scaled(
                joints[off], printed[off] - joints[off], along[off]
            )
            place[off] += chord_error.slide(error, direction, place[off])
            printed[off], along[off] = _on_block(found, block[off], place[off])
        usage[off] = _apart(chord_error, printed[off], joints[off])
    return usage + SAG * (1 if found.curve is None else 2)


def _apart(chord_error: ChordError, printed: Floats, planned: Floats) -> Floats:
    """(samples, groups) usage, with the tool's by exact kinematics."""
    errors = np.zeros((len(printed), len(chord_error.room)), order="F")
    errors[:, :-2] = np.abs(printed - planned)
    if chord_error.chain is not None:
        errors[:, -2:] = pose_errors(chord_error.chain, printed, planned)
    return errors / chord_error.room


def _curve_bend(curve: Trajectory, times: Floats) -> Callable[[Floats], Floats]:
    """The acceleration of curved blocks, by the plan's time."""
    return lambda at: curve(np.interp(at, times, curve.breaks), 2)


def _on_block(found: Readback, block: Ints, place: Floats) -> tuple[Floats, Floats]:
    """Position at a fraction of each block, and its derivative by that fraction."""
    if found.curve is None:
        along = found.points[block + 1] - found.points[block]
        return found.points[block] + place[:, None] * along, along
    widths = np.diff(found.curve.breaks)[block]
    at = found.curve.breaks[block] + place.clip(0, 1 - 1e-12) * widths
    return found.curve(at), found.curve(at, 1) * widths[:, None]


def pose_errors(chain: Chain, printed: Floats, planned: Floats) -> Floats:
    """Distance and angle between the tool's poses: ‖R₁ − R₂‖ = 2√2·sin(θ/2)."""
    gap = chain.tool_pose(printed)[:, :3] - chain.tool_pose(planned)[:, :3]
    chord = np.sqrt(np.einsum("pij,pij->p", gap[:, :, :3], gap[:, :, :3]) / 8)
    return np.column_stack([np.linalg.norm(gap[:, :, 3], axis=1), 2 * np.arcsin(chord.clip(0, 1))])


def _timing(times: Floats, found: Readback) -> Check:
    planned, printed = np.diff(times), np.diff(found.times)
    gaps = np.abs(np.append(printed - planned, found.times[-1] - times[-1]))
    allowed = np.maximum(_TIME_PART * np.append(planned, 0), max(_TIME_FLOOR, found.time_step))
    allowed[-1] = allowed.sum()
    index = int(np.argmax(np.nan_to_num(gaps / allowed, nan=np.inf)))
    gap, limit, time = float(gaps[index]), float(allowed[index]), float(times[index])
    peak = Peak(
        subject="block time", value=gap, unit="s", time=time, limit=limit, usage=gap / limit
    )
    return judge(
        "program_timing", "each block's time by its printed feed, against the plan", [peak]
    )


def _curve(plan: Plan, found: Readback) -> Iterator[Check]:
    """Rounded polynomials that are followed in time keep the limits at every instant."""
    if found.curve is None or not (found.timed and found.resolution.any()):
        return
    (peaks, when), limits = extremes(found.curve), plan.profile.limits
    sizes = np.abs(peaks)
    times = np.where(sizes[0] >= sizes[1], when[0], when[1])
    orders = ((limits.velocity, "/s"), (limits.acceleration, "/s^2"), (limits.jerk, "/s^3"))
    worst = [
        peak
        for order, (limit, per) in enumerate(orders, 1)
        for peak in _peaks(plan, sizes[:, order].max(axis=0), limit, times[order], per)
    ]
    check = judge("program_curve", "velocity, acceleration and jerk within each block", worst)
    remedy = "The blocks overshoot the plan. Allow shorter ones, or slow the path with --feed."
    yield check if check.status == "pass" else replace(check, detail=remedy)


def _rounding(plan: Plan, times: Floats, found: Readback) -> Iterator[Check]:
    if not found.resolution.any() or found.curve is not None or len(times) <= 3:
        return
    noise = found.points - plan.trajectory(times)
    for order in (1, 2, 3):
        noise = order * np.diff(noise, axis=0) / (times[order:] - times[:-order])[:, None]
    noise = np.abs(noise)
    yield Check(
        name="program_rounding",
        status="pass",
        method="what rounding adds to jerk: third divided differences of the rounding errors",
        detail="Over neighbouring blocks. The jerk check takes a window in which it fades.",
        peaks=tuple(_peaks(plan, noise.max(axis=0), None, times[noise.argmax(axis=0)], "/s^3")),
    )
