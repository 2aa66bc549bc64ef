"""The quick timing of long jobs at a feed, beside the optimiser."""

import sys

import numpy as np
import pytest

import postproc
from postproc.motion import Segment, ToolPath
from postproc.timing.at_feed import time_at_feed
from tests.timing.contours import contour, usages

SCHEDULE = sys.modules["postproc.timing.schedule"]


@pytest.fixture
def quick(monkeypatch):
    """Every job counts as long. Gives what each quick timing found."""
    found = []

    def noted(reference):
        found.append(time_at_feed(reference))
        return found[-1]

    monkeypatch.setattr(SCHEDULE, "_LONG", 0)
    monkeypatch.setattr(SCHEDULE, "time_at_feed", noted)
    return found


@pytest.mark.parametrize("seed", range(12))
def test_a_contour_keeps_its_bounds_and_is_as_fast_as_by_the_optimiser(seed, request):
    profile, kinematics, segment, tolerance = contour(seed)
    optimised = postproc.plan(segment, profile, tolerance=tolerance)
    found = request.getfixturevalue("quick")
    plan = postproc.plan(segment, profile, tolerance=tolerance)
    assert plan.passed
    assert all(found)
    assert max(usages(plan, kinematics, segment, tolerance).values()) <= 1.0001
    assert plan.trajectory.duration < 1.01 * optimised.trajectory.duration


def test_a_move_that_its_limits_slow_much_is_left_to_the_optimiser(request):
    profile, _, segment, tolerance = contour(1)
    hurried = Segment(segment.reference, feeds=100 * segment.feeds)
    optimised = postproc.plan(hurried, profile, tolerance=tolerance)
    found = request.getfixturevalue("quick")
    plan = postproc.plan(hurried, profile, tolerance=tolerance)
    assert found == [None]
    assert plan.trajectory.duration == optimised.trajectory.duration


def test_a_feed_that_must_be_held_is_left_to_the_optimiser(quick):
    profile, _, segment, tolerance = contour(1)
    postproc.plan(segment, profile, tolerance=tolerance, hold_feed=0.01)
    assert quick == []


def test_torque_that_binds_at_the_feed_is_kept(quick):
    profile, _, segment, tolerance = contour(1)
    free = postproc.plan(segment, profile, tolerance=tolerance)
    dynamics, times = profile.machine.dynamics, np.linspace(0, 1, 20_000)
    states = [free.trajectory(times * free.trajectory.duration, k) for k in range(3)]
    still, moving = (
        np.abs(x).max(0) for x in (dynamics.gravity_torque(states[0]), dynamics.torque(*states))
    )
    bound = profile.limits.torque.copy()
    bound[1] = (still[1] + moving[1]) / 2
    weak = postproc.load_profile("ur5", [f"limits.torque={bound.tolist()}"])
    plan = postproc.plan(segment, weak, tolerance=tolerance)
    states = [plan.trajectory(times * plan.trajectory.duration, k) for k in range(3)]
    assert plan.passed
    assert np.abs(dynamics.torque(*states))[:, 1].max() <= bound[1] < moving[1]


def test_a_long_job_takes_the_quick_way_and_a_short_one_does_not(monkeypatch):
    calls = []
    monkeypatch.setattr(SCHEDULE, "time_at_feed", lambda r: calls.append(r) or time_at_feed(r))
    for count, quickly in ((2_000, 0), (12_000, 1)):
        turns = np.linspace(0, 2 * np.pi, count)
        tips = np.transpose([0.1 * np.cos(turns) - 0.45, 0.1 * np.sin(turns), 0 * turns + 0.3])
        path = ToolPath(tips, axes=np.tile([0, 0, -1.0], (count, 1)))
        plan = postproc.plan(Segment(path, feeds=np.full(count - 1, 0.01)), "ur5", tolerance=1e-4)
        assert (plan.passed, len(calls)) == (True, quickly)
        assert plan.trajectory.duration == pytest.approx(2 * np.pi * 0.1 / 0.01, rel=0.003)


def test_a_slow_feed_does_not_dip_where_no_limit_binds():
    profile, _, segment, tolerance = contour(56)
    at_feed = (segment.reference.lengths / segment.feeds).sum()
    assert postproc.plan(segment, profile, tolerance=tolerance).trajectory.duration < 1.05 * at_feed
