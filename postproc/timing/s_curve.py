"""Jerk-limited motion along a line in closed form: the S-curve, or double-S velocity profile.

Each change of speed is a step, smoothed by three moving averages in turn (Biagiotti and
Melchiorri, 2012). The first bounds acceleration, the second jerk, and a brief third makes jerk
continuous. Distances are in any one unit, and times in seconds.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import cbrt, sqrt
from typing import NamedTuple

import numpy as np

from postproc.arrays import Floats
from postproc.motion import Trajectory

# The third average lasts so many seconds, or this part of a short move. No piece is shorter,
# since the rounding of its ends would show as jerk.
_BRIEF, _BRIEF_PART = 5e-4, 0.004
# Jerk at the start of each of a ramp's seven pieces and at its end, as parts of the peak.
_JERKS = (0.0, 1.0, 1.0, 0.0, 0.0, -1.0, -1.0, 0.0)
# Enough for a ten-thousandth of the speed. What is left of the length is run at constant speed.
_BISECTIONS = 18
# How often the speeds on the two sides of a reversal are raised in turn.
_ROUNDS = 2
# A reversal falls short by this part of the way out, so that rounding passes no position limit.
_SHORT = 1e-9

# A piece's duration, then its coefficients from the lowest power to the fourth.
_Piece = tuple[float, float, float, float, float, float]


class Ramps(NamedTuple):
    """Changes of speed under these limits. `brief` is how long the third average lasts."""

    acceleration: float
    jerk: float
    brief: float

    @classmethod
    def of_move(cls, length: float, speed: float, acceleration: float, jerk: float) -> "Ramps":
        least = max(length / speed, 2 * sqrt(length / acceleration), cbrt(32 * length / jerk))
        return cls(acceleration, jerk, min(_BRIEF, _BRIEF_PART * least))

    def averages(self, change: float) -> tuple[float, float, float]:
        """How long the three moving averages last, for a change of speed above zero."""
        acceleration, jerk, third = self
        second = max(min(acceleration / jerk, sqrt(change / jerk)), 2 * third)
        first = change / min(jerk * second, acceleration)
        least = second + third
        return least if first <= least else max(first, least + third), second, third

    def distance(self, start: float, end: float) -> float:
        """What it takes to go from one speed to another."""
        return (start + end) / 2 * sum(self.averages(abs(end - start))) if end != start else 0.0

    def pieces(self, position: float, start: float, end: float) -> list[_Piece]:
        if end == start:
            return []
        first, second, third = self.averages(abs(end - start))
        peak, steady = (end - start) / (first * second), first - second - third
        widths = (third, second - third, third, steady, third, second - third, third)
        found, s, v, a = [], position, start, 0.0
        for h, before, after in zip(widths, _JERKS, _JERKS[1:], strict=False):
            if h > 1e-6 * third:
                j, snap = peak * before, peak * (after - before) / h
                found.append((h, s, v, a / 2, j / 6, snap / 24))
                s += h * (v + h * (a / 2 + h * (j / 6 + h * snap / 24)))
                v += h * (a + h * (j / 2 + h * snap / 6))
                a += h * (j + h * snap / 2)
        return found


def least_times(lengths: Floats, speeds: Floats, accelerations: Floats, jerks: Floats) -> Floats:
    """Seconds from rest to rest over each length, with steps in jerk. All have one shape."""
    full = accelerations**2 / jerks
    peaks = np.minimum(
        np.cbrt(lengths**2 * jerks / 4),
        np.maximum((np.sqrt(full**2 + 4 * accelerations * lengths) - full) / 2, full),
    )
    peaks = np.minimum(peaks, speeds).clip(1e-300)
    ramps = np.where(peaks > full, (peaks + full) / accelerations, 2 * np.sqrt(peaks / jerks))
    return lengths / peaks + ramps


def junction_speeds(lengths: Sequence[float], tops: Sequence[float], ramps: Ramps) -> list[float]:
    """The speed at each end of each stretch, from rest to rest: a backward and a forward pass."""
    speeds = [0.0, *map(min, tops, tops[1:]), 0.0]
    backward = [(i, i + 1, i) for i in reversed(range(len(lengths)))]
    for stretch, known, other in backward + [(i, i, i + 1) for i in range(len(lengths))]:
        if speeds[other] > (low := speeds[known]):
            speeds[other] = _fastest(ramps, [low], speeds[other], lengths[stretch])
    return speeds


def s_curve(
    lengths: Sequence[float], tops: Sequence[float], speeds: Sequence[float], ramps: Ramps
) -> Trajectory:
    """Distance by time, in one column, along stretches that each have a length and a top speed.

    `speeds` are their `junction_speeds`. The result is C³, against rest at both ends too.
    """
    return _law(_stretches(0.0, lengths, tops, speeds, ramps))


def reversing_s_curve(
    lengths: Sequence[float], tops: Sequence[float], speeds: Sequence[float], ramps: Ramps
) -> tuple[Trajectory, float] | None:
    """As `s_curve`, but the first stretch runs backwards. Also gives the time of the reversal.

    One ramp goes through the reversal, so acceleration does not rest there. `speeds` are those of
    the other stretches, as from a stop. None if the stretches are too short for that ramp.
    """
    (out, back), end = (length - _SHORT * lengths[0] for length in lengths[:2]), speeds[1]

    def cruises(before: float, after: float) -> tuple[float, float]:
        depth = -_reversal(ramps.pieces(0.0, -before, after))[1]
        beyond = depth + ramps.distance(-before, after) + ramps.distance(after, end)
        return (out - ramps.distance(0.0, before) - depth) / before, (back - beyond) / after

    def fits(before: float, after: float) -> bool:
        return min(cruises(before, after)) >= ramps.brief

    # A higher speed on one side steepens the ramp on the other, so both rise in turn.
    before, after = _fastest(ramps, [0, 0], tops[0], out), _fastest(ramps, [0, end], tops[1], back)
    if not fits(before, after):
        return None
    for _ in range(_ROUNDS):
        before = _bisected(partial(fits, after=after), before, tops[0])
        after = _bisected(partial(fits, before), after, tops[1])
    (first, second), position = cruises(before, after), -ramps.distance(0.0, before)
    pieces = [*ramps.pieces(0.0, 0.0, -before), (first, position, -before, 0.0, 0.0, 0.0)]
    position -= first * before
    pieces += ramps.pieces(position, -before, after)
    position += ramps.distance(-before, after)
    pieces.append((second, position, after, 0.0, 0.0, 0.0))
    pieces += ramps.pieces(position + second * after, after, end)
    pieces += _stretches(back - out, lengths[2:], tops[2:], speeds[1:], ramps)
    return _law(pieces), _reversal(pieces)[0]


def _reversal(pieces: Sequence[_Piece]) -> tuple[float, float]:
    """The time and the position at which the speed rises through zero."""
    index = max(i for i, piece in enumerate(pieces) if piece[2] < 0)
    width, s, v, a, j, snap = pieces[index]
    t = _bisected(lambda t: v + t * (2 * a + t * (3 * j + 4 * t * snap)) < 0, 0.0, width)
    return t + sum(p[0] for p in pieces[:index]), s + t * (v + t * (a + t * (j + t * snap)))


def _stretches(
    position: float,
    lengths: Sequence[float],
    tops: Sequence[float],
    speeds: Sequence[float],
    ramps: Ramps,
) -> list[_Piece]:
    pieces: list[_Piece] = []
    for length, top, start, end in zip(lengths, tops, speeds, speeds[1:], strict=False):
        peak = _fastest(ramps, [start, end], top, length)
        up, down = ramps.distance(start, peak), ramps.distance(peak, end)
        pieces += ramps.pieces(position, start, peak)
        if (cruise := length - up - down) > 1e-12 * length:
            pieces.append((cruise / peak, position + up, peak, 0.0, 0.0, 0.0))
        position += length
        pieces += ramps.pieces(position - down, peak, end)
    return pieces


def _law(pieces: Sequence[_Piece]) -> Trajectory:
    table = np.array(pieces).T
    coefficients = np.vstack([table[1:], np.zeros(len(pieces))])[..., None]
    return Trajectory(np.append(0.0, np.cumsum(table[0])), coefficients)


def _fastest(ramps: Ramps, ends: list[float], top: float, length: float) -> float:
    """The highest speed up to `top` whose ramps from the `ends` leave a brief cruise."""

    def fits(speed: float) -> bool:
        return sum(ramps.distance(end, speed) for end in ends) + speed * ramps.brief <= length

    return _bisected(fits, max(ends), top)


def _bisected(fits: Callable[[float], bool], low: float, high: float) -> float:
    if fits(high):
        return high
    while low == 0 and not fits(high / 16):
        high /= 16
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low
