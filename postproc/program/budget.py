"""Shares the tolerance between the path fit and the program, before timing.

The program gets what rounding can cost, and the error a·h²/8 of the shortest block h at the
acceleration limits a. Where that would starve the fit, the acceleration limits give way.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from postproc.arrays import Floats
from postproc.errors import PostprocError, UsageError
from postproc.motion import (
    Budget,
    ControllerConstraints,
    Job,
    Limits,
    ResolvedPath,
    Tolerance,
)
from postproc.profile import Profile
from postproc.program.chord_error import TARGET, bounds, worst_effect
from postproc.program.chords import TOOL_SPEED
from postproc.program.dialect import Dialect
from postproc.program.switching import SWITCH_SHARE, slowed_for_outputs, switch_places
from postproc.registry import blame

# A tolerance must be this many times what rounding costs.
_LEAST = 1.5
# Of what rounding leaves, the most that the shortest chords may take.
_MOST_FOR_CHORDS = 0.5
# Covers levers between the sampled positions, and the sag between samples of the proof.
_MARGIN = 1.03 / TARGET
# The plan's part of each limit. The rest is for what rounding adds to the printed differences, so
# a larger part would need a longer window to show that the file keeps the limit.
_PLANNED = {
    "velocity": 0.999,
    "acceleration": 0.995,
    "jerk": 0.98,
    "torque": 0.985,
    "tcp_speed": TOOL_SPEED,
    "tcp_acceleration": 0.995,
    "tcp_jerk": 0.98,
}
_FIELDS = ("joint", "position", "orientation")
_OPTIONS = ("--joint-tolerance", "--tolerance", "--orientation-tolerance")


def fit_outputs(
    tracks: Sequence[ResolvedPath], profile: Profile, target: Dialect[Any] | None
) -> Sequence[ResolvedPath]:
    """The tracks, slowed where the controller could not switch their outputs in time."""
    if target is None:
        return tracks
    with blame(f"the dialect {target.name!r} of {type(target).__module__}"):
        return [
            slowed_for_outputs(track, target.needs(track), profile)
            if track.segment.events
            else track
            for track in tracks
        ]


def share_tolerance(
    job: Job, tracks: Sequence[ResolvedPath], profile: Profile, target: Dialect[Any] | None
) -> ControllerConstraints:
    """Refuse events that the dialect cannot write, and divide each track's tolerance."""
    if target is None:
        budgets = tuple(Budget(track.tolerance, track.tolerance) for track in tracks)
        return ControllerConstraints(budgets=budgets, limits=profile.limits)
    with blame(f"the dialect {target.name!r} of {type(target).__module__}"):
        _accept_events(job, target)
        needs = [target.needs(track) for track in tracks]
    rounded = any(need.coordinates for need in needs)
    limits, line_limits = _planned([need.limits for need in needs], rounded), None
    if any(need.line_limits for need in needs):
        line_limits = _planned([need.line_limits or need.limits for need in needs], rounded)
    shares = [_Share(*pair, profile, limits) for pair in zip(tracks, needs, strict=True)]
    notes = [note for need in needs for note in need.notes] + _widening_notes(shares)
    joints, tool = np.min([share.slowing for share in shares], axis=0).tolist()
    if (slowing := min(joints, tool)) < 1:
        limits = replace(
            limits,
            acceleration=limits.acceleration * joints,
            tcp_acceleration=limits.tcp_acceleration * tool,
        )
        keys = {"shortest_block", "period"} & target.settings_model.model_fields.keys()
        other = "".join(f" or a lower dialect.{target.name}.{key}" for key in sorted(keys)[-1:])
        notes.append(
            f"Acceleration is held to {slowing:.0%} of its limits, so that blocks of "
            f"{needs[0].shortest_block * 1e3:g} ms stay in the tolerance. A wider tolerance"
            f"{other} lifts that."
        )
    if unused := sorted(
        profile.program_table().keys()
        & set(target.left_out) - ({"approach"} if target.from_home else set())
    ):
        keys_shown = ", ".join(f"program.{key}" for key in unused)
        notes.append(f"Left out {keys_shown}: the dialect {target.name} has no use for them.")
    period = max(need.shortest_block for need in needs)
    return ControllerConstraints(
        budgets=tuple(share.budget(joints, tool) for share in shares),
        limits=limits,
        line_limits=line_limits,
        stops_for=tuple(dict.fromkeys(kind for need in needs for kind in need.stops_for)),
        shortest_block=period,
        shortest_move=max(period, *(need.shortest_move for need in needs)),
        notes=tuple(dict.fromkeys(notes)),
    )


def _accept_events(job: Job, dialect: Dialect[Any]) -> None:
    for segment in job.segments:
        for event in segment.events:
            try:
                dialect.accept(event)
            except PostprocError as error:
                error.place = job.locate(segment, event.place)
                raise


def _planned(all_limits: Sequence[Limits], rounded: bool) -> Limits:
    limits = _strictest(all_limits)
    if not rounded:
        return limits
    return replace(limits, **{name: getattr(limits, name) * p for name, p in _PLANNED.items()})


def _strictest(all_limits: Sequence[Limits]) -> Limits:
    distinct = list({id(limits): limits for limits in all_limits}.values())
    if len(distinct) == 1:
        return distinct[0]
    least = {name: np.min([getattr(each, name) for each in distinct], axis=0) for name in _PLANNED}
    return replace(distinct[0], **least)


class _Share:
    """One track's tolerance and the program's costs, as arrays by group.

    Attributes:
        by_tool: (groups,) where the limit on the tool's acceleration bounds the chords, before
            the joints' limits do.
        slowing: the parts of the joints' and of the tool's acceleration that the chords allow.
    """

    def __init__(
        self, track: ResolvedPath, needs: ControllerConstraints, profile: Profile, limits: Limits
    ) -> None:
        self.tolerance, self.needs, self.profile = track.tolerance, needs, profile
        self.given = self.total = bounds(track.tolerance, len(profile.joints))
        switches = needs.switch_step and switch_places(track, needs)
        self.share = max(needs.share, SWITCH_SHARE) if switches else needs.share
        self.rounding, self.chords = np.zeros((2, len(self.total)))
        self.by_tool, self.slowing = np.zeros(len(self.total), bool), [1.0, 1.0]
        self.exact = needs.coordinates is None and not switches
        if needs.coordinates is None:
            return
        chain, points = profile.with_tool(track.tool).machine.chain, _positions(track.points)
        halves = needs.coordinates.sensitivity(points) * needs.coordinates.step / 2
        # Rounding inwards at a position limit can cost a whole step.
        reach = np.where(np.isfinite(self.given[:-2]), self.given[:-2], 0.01)
        low, high = track.points.min(axis=0) - reach, track.points.max(axis=0) + reach
        halves = halves * np.where((low < limits.lower) | (high > limits.upper), 2, 1)[:, None]
        self.rounding = _MARGIN * worst_effect(chain, points, halves).max(axis=0)
        sag = _MARGIN * needs.shortest_block**2 / 8 * needs.chord_errors
        self.chords = worst_effect(chain, points, np.diag(limits.acceleration * sag)).max(axis=0)
        if chain and chain.slides_only and limits.tcp_acceleration * sag < self.chords[-2]:
            self.chords[-2], self.by_tool[-2] = limits.tcp_acceleration * sag, True
        self.total = np.maximum(self.given, _LEAST * self.rounding)
        for group in np.flatnonzero(self.total > self.given):
            self._refuse_if_chosen(int(group))
        most = _MOST_FOR_CHORDS * (self.total - self.rounding)
        parts = most / self.chords.clip(1e-30)
        self.slowing = [float(parts[of].min(initial=1)) for of in (~self.by_tool, self.by_tool)]

    def budget(self, joints: float, tool: float) -> Budget:
        """With these parts of the acceleration limits."""
        if self.exact:
            return Budget(self.tolerance, self.tolerance)
        left = self.total - self.rounding
        part = np.maximum(self.chords * np.where(self.by_tool, tool, joints) / left, self.share)
        return Budget(self._tolerance(self.total), self._tolerance(left * (1 - part)))

    def shown(self, group: int, value: float) -> str:
        """A group's value in mm or degrees, rounded up."""
        slides = [*self.profile.machine.prismatic, True, False][group]
        number = value * 1e3 if slides else np.degrees(value)
        unit = 10 ** (np.floor(np.log10(number)) - 1)
        return f"{np.ceil(number / unit - 1e-9) * unit:.2g}{'mm' if slides else 'deg'}"

    def kind(self, group: int) -> int:
        """The group's index in `_FIELDS`."""
        return max(group - len(self.profile.joints) + 1, 0)

    def _tolerance(self, values: Floats) -> Tolerance:
        position, orientation = (None if np.isinf(v) else v for v in values[-2:].tolist())
        joint = None if self.tolerance.joint is None else values[:-2]
        return replace(self.tolerance, joint=joint, position=position, orientation=orientation)

    def _refuse_if_chosen(self, group: int) -> None:
        if _FIELDS[self.kind(group)] in self.tolerance.chosen:
            subject = [*self.profile.joints, "the tool point", "the tool's orientation"][group]
            raise UsageError(
                f"rounding to the program's decimals moves {subject} by up to "
                f"{self.shown(group, self.rounding[group])}, which leaves too little of "
                f"{self.shown(group, self.given[group])}",
                place=_OPTIONS[self.kind(group)],
                remedy=f"Ask for {self.shown(group, self.total[group])} or more, or raise "
                "program.decimals if the control resolves finer steps.",
            )


def _positions(points: Floats) -> Floats:
    """Evenly spaced along a polyline, closely enough to find the longest levers."""
    along = np.append(0.0, np.cumsum(np.abs(np.diff(points, axis=0)).max(axis=1)))
    places = np.linspace(0, along[-1], min(int(along[-1] / 0.03) + 2, 20_000))
    return np.column_stack([np.interp(places, along, column) for column in points.T])


def _widening_notes(shares: Sequence[_Share]) -> list[str]:
    widest: dict[int, tuple[float, str]] = {}
    for share in shares:
        for group in np.flatnonzero(share.total > share.given).tolist():
            kind, total = share.kind(group), float(share.total[group])
            given = share.shown(group, share.given[group])
            note = (
                f"The default {_FIELDS[kind]} tolerance of {given} "
                f"was widened to {share.shown(group, total)}, since the program's rounding alone "
                f"can cost {share.shown(group, share.rounding[group])}."
            )
            widest[kind] = max(widest.get(kind, (0.0, "")), (total, note))
    return [note for _, note in widest.values()]
