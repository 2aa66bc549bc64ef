"""Predicts how long LinuxCNC 2.9 takes over lines and arcs in X, Y and Z.

Its planner joins two blocks as they are if they are nearly tangent, and else by an arc within
G64's P. It then runs the fastest trapezoidal profile through them (tp.c and blendmath.c).
"""

from collections.abc import Sequence

import numpy as np

from postproc.arrays import Floats
from postproc.program import Contour, tangents
from postproc_linuxcnc.planner import KINK

# The part of the acceleration that a curve may take.
_NORMAL = np.sqrt(3) / 2


def contour_seconds(
    runs: Sequence[Contour], xyz: list[int], speeds: Floats, accelerations: Floats, period: float
) -> float:
    """Of runs that follow one another, for the (3,) limits of X, Y and Z in their units."""
    sides = [tangents(run.points, run.arcs, xyz) for run in runs]
    entering, leaving = (np.vstack(side)[:, xyz] for side in zip(*sides, strict=True))
    lengths = np.linalg.norm(entering, axis=1)
    entering, leaving = entering / lengths[:, None], leaving / lengths[:, None]
    feeds = np.concatenate([np.full(len(r), np.inf) if r.feeds is None else r.feeds for r in runs])
    blends = np.concatenate([run.blends for run in runs if run.blends is not None])
    tops, pushes = (1 / (np.abs(entering) / each).max(axis=1) for each in (speeds, accelerations))
    radii, first = np.full(len(lengths), np.inf), 0
    for run in runs:
        for index, arc in run.arcs.items():
            plane = (np.abs(arc.normal) < 0.5) | (np.abs(entering[first + index]) > 1e-9)
            tops[first + index], pushes[first + index] = (
                speeds[plane].min(),
                accelerations[plane].min(),
            )
            radii[first + index] = lengths[first + index] / arc.angle
        first += len(run)
    tops = np.min([tops, np.sqrt(_NORMAL * pushes * radii), lengths / period], axis=0)
    steady = np.minimum(feeds / 60, tops)
    along = pushes * np.sqrt(1 - (tops**2 / radii / pushes) ** 2)
    # The corners.
    goals, turns = np.minimum(steady[:-1], steady[1:]), entering[1:] - leaving[:-1]
    sudden = (goals / period + pushes[1:]) * (np.abs(turns) / accelerations).max(axis=1)
    sudden *= np.where(np.isfinite(radii[:-1]) | np.isfinite(radii[1:]), 2, 1)
    kinked = goals * np.minimum(KINK / sudden.clip(1e-12), 1)
    half = np.arcsin((np.linalg.norm(turns, axis=1) / 2).clip(1e-9, 1 - 1e-9))
    shorter, normals = np.minimum(lengths[:-1], lengths[1:]), np.cross(leaving[:-1], entering[1:])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    # The acceleration that the axes allow in every direction of the corner's plane.
    push = 1 / (np.sqrt((1 - normals**2).clip(0)) / accelerations).max(axis=1)
    reach = np.minimum(np.minimum(blends[:-1], shorter / 4) / np.tan(half / 2), shorter / 2)
    rounded = np.minimum(np.sqrt(_NORMAL * push * reach / np.tan(half)), goals)
    arced = (rounded > kinked) & (blends[:-1] > 0)
    corners = np.where(arced, rounded, kinked) * (blends[:-1] > 0)
    radius = np.maximum(
        rounded**2 / (_NORMAL * push), np.minimum(rounded**2 / push / half, reach / np.tan(half))
    )
    trims = np.pad(arced * radius * np.tan(half), 1)
    losses = np.pad(np.minimum(sudden, KINK) * ~arced * (blends[:-1] > 0), 1)
    along = along * (1 - np.maximum(losses[:-1], losses[1:]))
    # Blocks and the arcs between them, in turn.
    parts = np.zeros((3, 2 * len(lengths) - 1))
    parts[:, ::2] = (lengths - trims[:-1] - trims[1:]).clip(0), steady, along
    parts[:, 1::2] = arced * radius * 2 * half, corners, push / 2
    stops = int((blends == 0).sum())
    return _trapezoids(*parts) + stops * period


def _trapezoids(lengths: Floats, speeds: Floats, pushes: Floats) -> float:
    """The least time from rest to rest over parts, each with its top speed and acceleration."""
    squares = np.pad(np.minimum(speeds[:-1], speeds[1:]) ** 2, 1)
    gained = np.append(0.0, np.cumsum(2 * pushes * lengths))
    squares = np.minimum.accumulate(squares - gained) + gained
    squares = np.minimum.accumulate((squares + gained)[::-1])[::-1] - gained
    first, last = squares[:-1].clip(0), squares[1:].clip(0)
    peaks = np.minimum(speeds**2, (first + last) / 2 + pushes * lengths).clip(1e-18)
    ramps = (2 * np.sqrt(peaks) - np.sqrt(first) - np.sqrt(last)).clip(0) / pushes
    level = (lengths - (2 * peaks - first - last) / (2 * pushes)).clip(0)
    return float((ramps + level / np.sqrt(peaks))[lengths > 0].sum())
