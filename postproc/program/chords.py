"""Chooses straight blocks that stay within the program's share of the tolerance."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.program.chord_error import TARGET, chunks, tool_speeds
from postproc.program.grid import BlockGrid, worst_samples

# At constant speed, a block may lead or trail the plan by this part of its length. The planned
# speed then changes by at most about eight times as much within the block.
SLIP = 0.03
# The plan's part of the limit on tool speed. The rest is for a lever that grows within a block.
TOOL_SPEED = 0.99
# A control that takes the short way round then goes the planned way.
_LONGEST_TURN = np.pi / 2
# The cost of rounding is measured at one of so many samples.
_SPARSE = 16


def timed_chords(grid: BlockGrid, chord_errors: float = 1.0, speed_step: float = np.inf) -> Ints:
    """Knots of blocks that are near the plan at every instant, so that they keep its time law.

    A block of time h leaves the plan by at most q̈·h²/8. Blocks are long where the plan is
    straight and steady, and one cell where it accelerates at the limit. They are also cut until
    the speed changes by at most the part `speed_step` within one.
    """
    times, chord_error, coordinates = grid.chord_error.times, grid.chord_error, grid.coordinates
    spans = np.empty(len(times))
    for part in chunks(np.ones(len(times), np.intp)):
        joints = grid.trajectory(times[part])
        # What rounding costs changes slowly, and each block is measured afterwards anyway.
        some = joints[::_SPARSE]
        rounding = chord_error.worst(some, coordinates.sensitivity(some) * coordinates.step / 2)
        left = (TARGET - rounding).clip(0).repeat(_SPARSE, axis=0)[: len(joints)]
        bend = chord_error.groups(
            *chord_error.scaled(joints, coordinates.bend(grid.trajectory, times[part]))
        )
        spans[part] = np.sqrt(8 * left / (chord_errors * bend + 1e-30)).min(axis=1)
        if np.isfinite(speed_step):
            speeds, pushes = (grid.trajectory(times[part], order) for order in (1, 2))
            growth = np.abs(np.einsum("pj,pj->p", speeds, pushes)) + 1e-30
            steady = speed_step * np.einsum("pj,pj->p", speeds, speeds) / growth
            spans[part] = np.minimum(spans[part], steady)
    cells = (np.minimum(np.minimum(spans[1:], spans[:-1]), grid.longest) / grid.cell + 1e-6).clip(1)
    edges = grid.cells_at(times[1:-1])
    # Views are indexed nearly as fast as lists, which would take five times the memory.
    knots = _walk(edges.data, cells.astype(np.intp).data, grid.fixed.tolist())
    return grid.refine(knots, partial(_measure, grid, False))[0]


def _walk(edges: Sequence[float], allowed: Sequence[int], fixed: list[int]) -> Ints:
    """Take the longest steps that every stretch they touch allows. `edges` part the stretches."""
    knots, at, first, count = [0], 0, 0, len(edges)
    for goal in fixed[1:]:
        while at < goal:
            while first < count and edges[first] <= at:
                first += 1
            stretch, step = first, min(allowed[first], goal - at)
            while stretch < count and edges[stretch] < at + step:
                if allowed[stretch + 1] < step:
                    step = max(allowed[stretch + 1], int(edges[stretch]) - at)
                stretch += 1
            at += step
            knots.append(at)
    return np.array(knots)


def blended_chords(grid: BlockGrid, cost: Callable[[Ints], float]) -> Ints:
    """Knots of long blocks, for a control that cannot keep the time law and rounds corners.

    The path stays inside the room both as printed and with every corner rounded as far as the
    middles of its two blocks, so it does so at any acceleration and any override.
    """
    return grid.fewest(partial(_measure, grid, True), 2, cost)


def corner_cut(before: Floats, after: Floats, beyond: Floats) -> Floats:
    """Where the widest blend of two blocks runs, seen from their corner.

    The blend is b(u) = (u²·after − (1 − u)²·before)/2. This is its point that has come `beyond`
    the corner, in length along the blocks. It is pushed out by 1/cos²(φ/4) to cover an arc.
    """
    first, second = (np.linalg.norm(block, axis=1) + 1e-30 for block in (before, after))
    root = np.sqrt((first * second + 2 * beyond * (second - first)).clip(0))
    u = ((first + 2 * beyond) / (first + root)).clip(0, 1)[:, None]
    straight = np.where(beyond[:, None] < 0, before / first[:, None], after / second[:, None])
    straight = straight * beyond[:, None]
    cosine = np.einsum("pk,pk->p", before, after) / (first * second)
    arc = 2 / (1 + np.sqrt((1 + cosine.clip(-1, 1)) / 2))
    return straight + arc[:, None] * ((u**2 * after - (1 - u) ** 2 * before) / 2 - straight)


def _measure(grid: BlockGrid, blended: bool, knots: Ints, blocks: Ints) -> tuple[Floats, Ints]:
    chord_error, words = grid.chord_error, grid.coordinates
    starts, ends = grid.times(knots[blocks]), grid.times(knots[blocks + 1])
    middles = (knots[blocks] + knots[blocks + 1]) // 2
    usage, cuts, seconds = np.empty(len(blocks)), middles.copy(), ends - starts
    for part, block, times in chord_error.samples(starts, ends):
        around = (blocks[part, None] + np.arange(-1, 3)).clip(0, len(knots) - 1)
        needed, index = np.unique(around, return_inverse=True)
        points = grid.points(knots[needed])[index.reshape(around.shape)]
        steps, joints = words.wrapped(np.diff(points, axis=1)), grid.trajectory(times)
        step, offset = steps[block, 1], words.wrapped(points[block, 1] - words.exact(joints))
        at = (times - starts[part][block]) / seconds[part][block]
        error = words.joint_errors(joints, offset + at[:, None] * step)
        if blended:
            error, along = chord_error.scaled(joints, error, words.joint_errors(joints, step))
            slide = chord_error.slide(error, along, at)
            found = chord_error.usage(error + slide[:, None] * along)
        else:
            found = chord_error.usage(*chord_error.scaled(joints, error))
        if blended and not grid.flat_out:
            found = np.maximum(found, np.minimum(chord_error.usage(error), np.abs(slide) / SLIP))
        if grid.chain and np.isfinite(limit := words.limits.tcp_speed) and words.linear:
            first, last = starts[part], ends[part]
            rates = (grid.trajectory(last) - grid.trajectory(first)) / (last - first)[:, None]
            speeds = tool_speeds(grid.chain, joints, rates[block]) / limit
            found = np.maximum(found, (speeds - TOOL_SPEED) / (1 - TOOL_SPEED))
        worst = worst_samples(found, block)
        usage[part] = found[worst]
        if blended:
            inner = (at[worst] > 0) & (at[worst] < 1)
            cuts[part] = np.where(inner, grid.knots_at(times[worst]), cuts[part])
            place = at + slide
            rounded = offset + _blend(steps[block], place)
            found = chord_error.usage(
                *chord_error.scaled(joints, words.joint_errors(joints, rounded))
            )
            cut_usage, cut_at = _corner_cuts(found, block, place, steps)
            nearest = worst_samples(-np.abs(place - cut_at[block]), block)
            inner = (at[nearest] > 0) & (at[nearest] < 1) & (usage[part] <= TARGET)
            cuts[part] = np.where(inner, grid.knots_at(times[nearest]), cuts[part])
            usage[part] = np.maximum(usage[part], cut_usage)
        turn = (np.abs(steps[:, 1]) * words.rotary / words.scale).max(axis=1) / _LONGEST_TURN
        length = np.maximum(turn, seconds[part] / grid.longest * 0.9)
        cuts[part] = np.where(length**2 > TARGET, middles[part], cuts[part])
        usage[part] = np.maximum(usage[part], length**2)
    return usage, cuts


def _blend(steps: Floats, place: Floats) -> Floats:
    """The blended path beside a place in the middle one of three blocks, from its start."""
    late = (place > 0.5)[:, None]
    before, after = (
        np.where(late, steps[:, 1], steps[:, 0]),
        np.where(late, steps[:, 2], steps[:, 1]),
    )
    beyond = (place - late[:, 0]) * np.linalg.norm(steps[:, 1], axis=1)
    return late * steps[:, 1] + corner_cut(before, after, beyond)


def _corner_cuts(found: Floats, block: Ints, place: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """Each block's usage by blending, and the place at which a cut would mend its worse corner."""
    worst = worst_samples(found, block)
    late, lengths = place[worst] > 0.5, np.linalg.norm(steps, axis=2) + 1e-30
    ratio = np.where(late, lengths[:, 2], lengths[:, 0]) / lengths[:, 1]
    keep = np.minimum(np.minimum(ratio, 1) / np.maximum(found[worst] / 2, 1), 0.5)
    return found[worst], np.where(late, 1 - keep, keep)
