"""Seeded CAM jobs, as cutter-location files and as plain G-code. Lengths are millimetres."""

from collections.abc import Iterator

import numpy as np

from postproc.arrays import Floats
from tests.support.measure import s_curve_duration

# Points (moves, 3), with the feed of the move to each in mm/min, or 0 for a rapid.
Moves = list[tuple[Floats, float]]


def holes(count: int, seed: int = 0) -> Moves:
    """Scattered holes of unlike depths: over, down to the clearance plane, in and out."""
    random, moves = np.random.default_rng(seed), []
    for x, y, depth in random.uniform([0, 0, 3], [300, 200, 25], (count, 3)):
        heights = ((20, 0), (2, 0), (-depth, 300), (20, 0))
        moves += [(np.array([[x, y, z]]), float(feed)) for z, feed in heights]
    return moves


def raster(points: int, per_row: int = 250, feed: float = 2000, one_way: bool = False) -> Moves:
    """A finishing pass over a wavy surface, with points 0.5 mm apart.

    It zigzags, or with `one_way` lifts off after each row and plunges into the next.
    """
    row, column = np.divmod(np.arange(points), per_row)
    x, y = 0.5 * np.where(row % 2 & (not one_way), per_row - 1 - column, column), 0.5 * row
    surface = np.column_stack([x, y, 4 * np.sin(x / 6) * np.cos(y / 9) - 5])
    moves: Moves = []
    for cut in np.split(surface, range(per_row, points, per_row)) if one_way else [surface]:
        above = np.array([[*cut[0, :2], 5], cut[0] + [0, 0, 2]])
        moves += [(above, 0.0), (cut, feed), (np.array([[*cut[-1, :2], 5]]), 0.0)]
    return moves


def least_time(
    moves: Moves, tolerance: float, speed: float, acceleration: float, jerk: float
) -> float:
    """A lower bound in seconds under these limits of each axis, with sharp corners taken as square.

    An axis that has stayed within ±ε is no faster than one that has had full jerk J from rest for
    (24ε/J)^⅓ (the Landau-Kolmogorov inequality). So a stretch between two corners takes at least
    its time from rest to rest, less twice that head start.
    """
    points = np.vstack([points for points, _ in moves])
    feeds = np.concatenate([np.full(len(each), feed / 60 or np.inf) for each, feed in moves])[1:]
    lengths = np.linalg.norm(steps := np.diff(points, axis=0), axis=1)
    sharp = np.vecdot(steps[:-1], steps[1:]) < 0.7 * lengths[:-1] * lengths[1:]
    seconds, head_start = 0.0, np.cbrt(24 * tolerance / jerk)
    for edges in np.split(np.arange(len(steps)), np.flatnonzero(sharp) + 1):
        travel, feed = np.abs(steps[edges].sum(axis=0)), feeds[edges].max()
        at_feed = (lengths[edges] / feeds[edges]).sum()
        resting = s_curve_duration(travel.max(), speed, acceleration, jerk)
        if np.isfinite(feed):
            # Each axis that moves may add its jerk along the path.
            along = np.sqrt(steps[edges].any(axis=0).sum())
            limits = feed, along * acceleration, along * jerk
            resting = max(resting, s_curve_duration(lengths[edges].sum(), *limits))
        corners = int(edges[0] > 0) + int(edges[-1] < len(steps) - 1)
        seconds += max(resting - corners * head_start, at_feed)
    return float(seconds)


def as_apt(moves: Moves) -> Iterator[str]:
    yield from ("UNITS/MM", "SPINDL/RPM,8000,CLW")
    for points, feed in moves:
        if feed:
            yield f"FEDRAT/MMPM,{feed:g}"
        lead = "GOTO/" if feed else "RAPID\nGOTO/"
        yield from (f"{lead}{x:.4f},{y:.4f},{z:.4f}" for x, y, z in points)
    yield "FINI"


def as_gcode(moves: Moves, tolerance: float) -> Iterator[str]:
    """For LinuxCNC, from the first point, which is taken as zero."""
    yield f"G21 G90 G94 G64 P{tolerance:g}"
    for points, feed in moves:
        lead = f"G1 F{feed:g}" if feed else "G0"
        yield from (f"{lead} X{x:.4f} Y{y:.4f} Z{z:.4f}" for x, y, z in points - moves[0][0][0])
    yield "M2"
