"""What LinuxCNC 2.9 makes of G1 blocks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from postproc.arrays import Bools, Floats, Ints
from postproc.machine import Machine
from postproc.motion import Limits
from postproc.program import BlockGrid, Coordinates

# Under G93, a feed below this many units a minute is raised to it.
LEAST_FEED = 0.1
# Of the weakest axis's acceleration, the part that the planner has along a curve.
FOLLOWED = 0.5
# The part that a kink between two blocks may take in one period. A sharper one gets an arc.
KINK = 0.1
# The part by which the speed may change within a block.
SPEED_STEP = 0.01
# Jerk is judged by third differences of positions so many seconds apart.
_STRIDE = 0.02
# A ramp begins with a part of a period at full acceleration. The jerk that this adds for each unit
# of that acceleration, measured on the simulator, and the most of a limit that is left for it.
_RIPPLE, _MOST_RIPPLE = 0.5, 0.25
# The part of a jerk limit that the corners between blocks may take.
_CORNERS = 0.025
# Seconds of a move's start and end that are best run as one block.
_CRAWL = 0.006
# How many blocks at their feed the look-ahead passes before it gives up: TP_OPTIMIZATION_CUTOFF.
_CUTOFF = 4
# A block of fewer seconds is one even ramp: the default of 1 / ARC_BLEND_RAMP_FREQ.
_RAMPED = 0.01


def feed_lengths(names: Sequence[str], steps: Floats) -> Floats:
    """The length to which a feed applies: of XYZ if they move, else of UVW, else of ABC."""
    members = np.array([[name in group for group in ("XYZ", "UVW", "ABC")] for name in names])
    main, second, rotary = np.sqrt(steps**2 @ members).T
    return np.where(main > 0, main, np.where(second > 0, second, rotary))


def followed_limits(
    machine: Machine,
    words: Coordinates,
    moving: Bools,
    limits: Limits,
    speed: float,
    acceleration: float,
) -> Limits:
    """The limits, with the path of the moving words held to a speed and acceleration."""
    chain = machine.chain
    rest, scale = np.zeros(len(moving)), words.scale[moving][0]
    if chain is not None and not words.rotary[moving].any():
        tool = chain.jacobian(rest)[:3] @ words.sensitivity(rest)[:, moving] * scale
        if machine.prismatic.all() and np.allclose(tool.T @ tool, np.eye(moving.sum())):
            return replace(
                limits,
                tcp_speed=min(limits.tcp_speed, speed / scale),
                tcp_acceleration=min(limits.tcp_acceleration, acceleration / scale),
            )
    part = np.where(moving, 1 / np.sqrt(moving.sum()), np.inf)
    return replace(
        limits,
        velocity=words.within(limits.velocity, part * speed),
        acceleration=words.within(limits.acceleration, part * acceleration),
    )


def without_ripple(
    limits: Limits, words: Coordinates, moving: Bools, acceleration: float
) -> Limits:
    """The limits, less the jerk that the planner adds if the words may accelerate that much."""
    ripple, least = _RIPPLE * acceleration / words.scale[moving].min(), 1 - _MOST_RIPPLE
    return replace(
        limits,
        jerk=np.maximum(limits.jerk - ripple, least * limits.jerk),
        tcp_jerk=max(limits.tcp_jerk - ripple, least * limits.tcp_jerk),
    )


def smooth_sag(jerk: float, step: float) -> float:
    """How far a block may leave the plan for a jerk limit, but no less than a printed `step`.

    A ripple of height e adds up to 4e to a third difference.
    """
    return max(_CORNERS * jerk * _STRIDE**3 / 4, step)


def without_crawl(grid: BlockGrid, knots: Ints, sag: float) -> Ints:
    """Join the tiny blocks at each end of a move, as the planner loses time on every one."""
    cells, kept = min(round(_CRAWL / grid.cell), grid.cells // 3), np.ones(len(knots), bool)
    for end in (0, grid.cells):
        near = np.flatnonzero(np.abs(knots - end) <= cells)
        points = grid.points(knots[near])
        chord, offsets = points[-1] - points[0], points - points[0]
        along = (offsets @ chord / (chord @ chord + 1e-30)).clip(0, 1)
        if np.linalg.norm(offsets - along[:, None] * chord, axis=1).max() <= sag / 2:
            kept[near[1:-1]] = False
    kept[np.searchsorted(knots, grid.fixed)] = True
    return knots[kept]


def within_look_ahead(grid: BlockGrid, knots: Ints, acceleration: float) -> Ints:
    """Halve each long block that follows short ones within their braking distance.

    A new block in the queue lets those before it end faster. The planner passes that on to only
    a few that reach their feed by it (tpRunOptimization), and the rest would brake for nothing.
    `acceleration` is the least that it brakes with, in the program's units.
    """
    points = grid.coordinates.exact(grid.trajectory(grid.times(knots)))
    along = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    while len(knots) > _CUTOFF + 1:
        cells, lengths = np.diff(knots), np.diff(along)
        # For each run of so many blocks: its length, and how far its braking may reach.
        widths = along[_CUTOFF:] - along[:-_CUTOFF]
        speeds = widths / ((knots[_CUTOFF:] - knots[:-_CUTOFF]) * grid.cell)
        reach = along[:-_CUTOFF] + speeds**2 / (2 * acceleration)
        # Each run is paired with the blocks of many cells that start after it, within its reach.
        blocks = np.flatnonzero(cells > _CUTOFF)
        first, end = (np.searchsorted(along[blocks], at) for at in (along[_CUTOFF:], reach))
        counts = (end - first).clip(0)
        run = np.repeat(np.arange(len(counts)), counts)
        paired = blocks[np.arange(len(run)) + (end - np.cumsum(counts))[run]]
        long = np.unique(paired[lengths[paired] > 1.1 * widths[run]])
        if not len(long):
            break
        halves = cells[long] // 2
        along = np.insert(along, long + 1, along[long] + lengths[long] * halves / cells[long])
        knots = np.insert(knots, long + 1, knots[long] + halves)
    return knots


def followed_lag(steps: Floats, asked: Floats, period: float) -> float:
    """Seconds that a move in X, Y and Z takes beyond those `asked` for its (blocks, axes) steps.

    Two blocks meet at the lower of their feeds, so a short one is a ramp below its own. The
    period in which it starts is run at full acceleration, which wins a part of that back.
    """
    speeds = np.linalg.norm(steps, axis=1) / asked
    meeting = np.pad(np.minimum(speeds[:-1], speeds[1:]), 1)
    ramps = 2 * speeds / (meeting[:-1] + meeting[1:]).clip(1e-30) * asked
    lags = (ramps - asked) * (1 - period / asked) * (ramps < _RAMPED)
    return float(lags[1:-1].sum()) + 2 * period


def blended_duration(steps: Floats, asked: Floats, speeds: Floats, accelerations: Floats) -> float:
    """Seconds that a move takes when an axis other than XYZ takes part.

    There is no look-ahead then. Each block is planned from rest to rest at half the acceleration
    limit, and starts while the one before it brakes. Lengths here are parts of a block.
    """
    travel = np.abs(steps)
    moving = travel.any(axis=1)
    travel, asked = travel[moving], asked[moving]
    if not len(travel):
        return 0.0
    push = 0.5 / (travel / accelerations).max(axis=1)
    push[-1] *= 2  # The last block blends into none, so it has the whole acceleration.
    speed = np.minimum(1 / np.maximum(asked, (travel / speeds).max(axis=1)), np.sqrt(push))
    ramp, steady = speed / push, 1 / speed
    overlap = np.minimum(ramp[:-1], steady[1:])
    return float((steady + ramp).sum() - overlap.sum())
