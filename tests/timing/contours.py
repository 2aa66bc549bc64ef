"""Seeded five-axis contours, judged by hand-written kinematics and by differences."""

import numpy as np

from postproc import load_profile
from postproc.motion import Segment, ToolPath
from tests.ik.mills import angles, mill, xyzac_trt
from tests.jobs.judging import ur5_poses

ANGLE = np.radians(0.1)


def _on_the_arm(joints):
    points, turns = ur5_poses(np.degrees(joints))
    return points / 1e3, -turns.apply([0, 0, 1])


def contour(seed):
    """A profile, its kinematics, a segment and a tolerance. It has kinks and changes of feed."""
    random = np.random.default_rng(seed)
    count, step = random.integers(12, 40), 10 ** random.uniform(-3, -2.3)
    kinks = random.normal(0, 0.08, count) + random.normal(0, 1, count) * (
        random.random(count) < 0.1
    )
    heading, pitch = np.cumsum(kinks), np.cumsum(random.normal(0, 0.05, count))
    steps = np.transpose([np.cos(heading), np.sin(heading), np.sin(pitch) / 2])
    tips = np.cumsum(steps * step * random.uniform(0.3, 1.7, (count, 1)), axis=0)
    leaning = np.cumsum(
        random.normal(0, 4 * step, (count, 2)) * (random.random((count, 1)) < 0.6), 0
    )
    axes = np.column_stack([leaning + np.array([0.3, 0.2]), np.ones(count)])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    feeds = np.full(count - 1, step / random.uniform(0.3, 1))
    feeds[random.integers(count * 2) :] *= random.uniform(0.5, 2)
    machine = (load_profile("ur5"), _on_the_arm) if seed % 2 else (mill(), xyzac_trt)
    tips += ([-0.45, -0.15, 0.3] if seed % 2 else [0, 0, 0.02]) - tips.mean(axis=0)
    return (
        *machine,
        Segment(ToolPath(tips, axes=-axes), feeds=feeds),
        10 ** random.uniform(-4.5, -3),
    )


def usages(plan, kinematics, segment, tolerance):
    """The greatest part that the motion uses of each bound, from 16 samples a piece.

    The tool is compared with the input at the places that the plan names.
    """
    curve, path, limits = plan.trajectory, segment.reference, plan.profile.limits
    count = len(curve.breaks) - 1
    times = np.interp(np.arange(16 * count + 1) / 16, np.arange(count + 1), curve.breaks)
    tips, axes = kinematics(curve(times))
    places = np.interp(times, *np.hstack([(move.times, move.places) for move in plan.moves]))
    nodes = np.arange(len(path))
    # The nearest point of the input is sought within some tolerances along it.
    reach = (
        3 * tolerance / np.interp(places, nodes[:-1] + 0.5, path.lengths).clip(path.lengths.min())
    )
    near = places[:, None] + np.outer(np.minimum(reach, 1), np.linspace(-1, 1, 241))
    wanted = [
        np.transpose([np.interp(near.ravel(), nodes, column) for column in rows.T])
        for rows in (path.positions, -path.axes)
    ]
    apart = np.linalg.norm(tips.repeat(241, axis=0) - wanted[0], axis=1) / tolerance
    turned = angles(axes.repeat(241, axis=0), wanted[1]) / ANGLE
    speeds = np.linalg.norm(np.diff(tips, axis=0), axis=1) / np.diff(times)
    feeds = segment.feeds.take(places.astype(int), mode="clip")
    found = {
        "tube": np.maximum(apart, turned).reshape(near.shape).min(axis=1).max(),
        "feed": (speeds / np.maximum(feeds[:-1], feeds[1:])).max(),
    }
    joints = curve(np.arange(0, curve.duration, 1e-3))
    for order, name in enumerate(("velocity", "acceleration", "jerk"), 1):
        rates = np.abs(np.diff(joints, order, axis=0)) / 1e-3**order
        found[name] = (rates / getattr(limits, name)).max()
    return found
