"""The check `feed`: the tool is never faster than its feed, and where it is slower.

Speeding up from rest, slowing to rest and changing to another feed take time, and are no fault. A
ramp runs on while the speed keeps gaining. Whatever else is below the feed is a dip. Every
machine slows at a sharp corner, so a dip gets a warning only if it is not brief.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from postproc.arrays import Bools, Floats
from postproc.figures import number
from postproc.limits import FeedLimit
from postproc.motion import Motion
from postproc.profile import Profile
from postproc.verify.findings import Findings, Stretch
from postproc.verify.scope import Scope
from postproc.verify.verdict import Check, Peak, judge

# Unless told otherwise, a dip below this part of the feed gets a warning.
HELD = 0.95
# Metres: a dip is brief if it is shorter than the first, and costs less travel than the second.
_BRIEF_LENGTH, _BRIEF_LOSS = 0.01, 0.001
# A ramp has ended if doubling its time, and by at least these seconds, adds less than this part.
_LOOK_AHEAD, _GAIN = 0.1, 0.1
# A ramp has also ended where the speed falls back by this part of the feed.
_FALL = 0.03
_LISTED = 5


@dataclass(frozen=True, eq=False)
class _Speeds:
    """One move. `parts` is the part of its feed, or of its angular feed, that the tool uses."""

    times: Floats
    speeds: Floats
    feeds: Floats
    parts: Floats

    @cached_property
    def steps(self) -> Floats:
        """The seconds that each sample stands for."""
        return np.diff(self.times, append=self.times[-1])

    def peak(self, index: int) -> Peak:
        feed, part = float(self.feeds[index]), float(self.parts[index])
        time = float(self.times[index])
        return Peak(
            subject="tool", value=part * feed, unit="m/s", time=time, limit=feed, usage=part
        )

    def is_brief(self, dip: slice) -> bool:
        """Compares the tool's travel with that of one that keeps the feed."""
        at_feed = self.feeds[dip] * self.steps[dip]
        length = float(self.parts[dip] @ at_feed)
        return length < _BRIEF_LENGTH and float(at_feed.sum()) - length < _BRIEF_LOSS


def check_feed(motion: Motion, profile: Profile, scope: Scope) -> Findings:
    """Fails above the feed. A dip gets a warning, or fails if the scope says to hold the feed."""
    moves = list(_sampled(motion, profile))
    if not moves:
        if scope.hold_feed is None or not motion.moves:
            return Findings(())
        detail = "The job has no feed to hold. Give --feed, or leave out --hold-feed."
        return Findings((Check(name="feed", status="undecided", detail=detail),))
    fastest = max(moves, key=lambda move: move.parts.max())
    check = judge("feed", FeedLimit.method, [fastest.peak(int(fastest.parts.argmax()))])
    held = scope.hold_feed or HELD
    found = [(move, dip) for move in moves for dip in _dips(move, held)]
    dips = [
        move.peak(dip.start + int(move.parts[dip].argmin()))
        for move, dip in found
        if scope.hold_feed or not move.is_brief(dip)
    ]
    if dips and check.status == "pass":
        check = _with_dips(check, dips, motion, scope.hold_feed)
    elif found and check.status == "pass":
        detail = "The tool slows only briefly, and falls behind its feed by under 1 mm each time."
        check = replace(check, detail=detail)

    def stretches() -> Iterator[Stretch]:
        for move in moves:
            fed = np.isfinite(move.feeds)
            yield Stretch("feed", move.times[fed], np.column_stack([move.speeds, move.feeds])[fed])

    return Findings((check,), stretches)


def _with_dips(check: Check, dips: list[Peak], motion: Motion, held: float | None) -> Check:
    dips.sort(key=lambda dip: dip.usage or 0.0)
    named = "; ".join(
        f"{number(round(1e3 * d.value, 2), 3)} mm/s ({d.usage:.0%}) at {motion.locate(d.time)}"
        for d in dips[:_LISTED]
    )
    others = len(dips) - _LISTED
    more = f"; and at {others:,} more place{'s' * (others > 1)}" if others > 0 else ""
    detail = (
        f"The limits slow the tool below its feed: to {named}{more}. "
        "A lower feed or a wider --tolerance would help."
    )
    if held is None:
        return replace(check, status="warn", detail=detail)
    worst = dips[0]
    assert worst.limit is not None
    lowest = Peak.at_least(
        held * worst.limit, subject="slowest", value=worst.value, unit="m/s", time=worst.time
    )
    return judge("feed", check.method, [*check.peaks, lowest], detail)


def _sampled(motion: Motion, profile: Profile) -> Iterator[_Speeds]:
    """Each move that has a feed."""

    sampled: dict[object, tuple[Floats, Floats]] = {}
    for move in motion.moves:
        segment, chain = move.track.segment, profile.with_tool(move.track.tool).machine.chain
        limit = FeedLimit.of(segment, chain)
        if limit is None or segment.feeds is None or move.end == move.start:
            continue
        if (key := (chain, limit.angular_feed, limit.free_roll)) not in sampled:
            sampled[key] = limit.sample(motion.trajectory)
        times, values = sampled[key]
        inside = slice(
            np.searchsorted(times, move.start), np.searchsorted(times, move.end, "right")
        )
        times, values = times[inside], values[inside]
        feeds = segment.feeds.take(move.place_at(times).astype(int), mode="clip")
        if np.isfinite(feeds).any():
            yield _Speeds(times, values[:, 0], feeds, limit.usage(values, feeds))


def _dips(move: _Speeds, held: float) -> Iterator[slice]:
    """The samples of each stretch that is below its feed, and on no ramp."""
    fed = np.isfinite(move.feeds)
    slow = fed & (move.parts < held)
    paces = np.where(fed, move.parts * np.where(fed, move.feeds, 0.0), move.speeds)
    ramps = _ramps(move.times, paces, move.feeds, slow, held)
    ramps |= _ramps(-move.times[::-1], paces[::-1], move.feeds[::-1], slow[::-1], held)[::-1]
    edges = np.flatnonzero(np.diff(slow & ~ramps, prepend=False, append=False))
    for first, end in edges.reshape(-1, 2).tolist():
        yield slice(first, end)


def _ramps(times: Floats, speeds: Floats, feeds: Floats, slow: Bools, held: float) -> Bools:
    """The samples on which the tool speeds up from rest, a rapid or a lower feed."""
    ramps = np.zeros(len(times), bool)
    # A rapid may all but stop at the corner where it meets a feed.
    before = np.append(0.0, np.nan_to_num(feeds[:-1], posinf=0))
    starts = np.flatnonzero(slow & (feeds > before))
    reached = np.append(np.flatnonzero(~slow), len(times))
    for first in starts.tolist():
        if ramps[first]:
            continue
        end = int(reached[np.searchsorted(reached, first)])
        at, speed = times[first:end], speeds[first:end]
        top = np.maximum.accumulate(speed)
        if (falls := top - speed > _FALL * feeds[first:end]).any():
            fall = int(falls.argmax())
            end = first + int(np.flatnonzero(speed[:fall] >= 0.99 * top[fall])[-1]) + 1
            top[fall:] = np.inf
        ahead = at + np.maximum(at - at[0], _LOOK_AHEAD)
        later = np.interp(ahead, times, speeds)
        steady = np.abs(later - speed) < _GAIN * (speed - speed[0])
        steady &= (ahead <= at[-1]) & (
            np.interp(ahead, at, top) < speed + _GAIN * (speed - speed[0])
        )
        if steady.any():
            level = 0.99 * later[steady.argmax()]
            end = min(end, first + int(np.searchsorted(top, level)))
        # Below the feed that it comes from, the tool has slowed for another cause.
        floor = held * before[first]
        ramps[first:end] |= speeds[first:end] >= floor
    return ramps
