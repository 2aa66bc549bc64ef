"""Moves that are timed in parts and blended by overlap, on a gantry under LinuxCNC."""

import numpy as np
import pytest

import postproc
from postproc.motion import Dwell, Segment, ToolPath
from postproc.timing.s_curve import least_times
from tests.support.measure import gaps, limit_usage, s_curve_duration
from tests.support.programs import distance_to

GANTRY = postproc.load_profile("gantry")


def rows(seed, events=()):
    """Two wavy cuts at any bearing and feed, with square hops round them."""
    random, segments, here = np.random.default_rng(seed), [], np.array([0, 0, 0.01])
    feed = random.choice([0.004, 0.03, 0.2])
    for _ in range(2):
        along, bearing = np.linspace(0, feed / 3, 30), random.uniform(0, 7)
        cut = np.outer(along, [np.cos(bearing), np.sin(bearing), 0])
        cut[:, :2] += random.uniform(-0.1, 0.1, 2)
        cut[:, 2] = 0.002 * np.sin(along / 0.005 + random.uniform(0, 7))
        hop = np.array([here, [*here[:2], 0.02], [*cut[0, :2], 0.02], cut[0]])
        feeds, here = np.full(29, feed), cut[-1]
        segments += [
            Segment(ToolPath(hop), rapid=True),
            Segment(ToolPath(cut), feeds=feeds, events=events),
        ]
    return segments, feed


def planned(job, profile=GANTRY, tolerance=1e-5, **choices):
    plan = postproc.plan(job, profile, dialect="linuxcnc", tolerance=tolerance, **choices)
    assert plan.passed
    return plan


@pytest.mark.parametrize("seed", range(6))
def test_rounded_rapids_keep_the_limits_the_path_and_the_feed_and_beat_rests(seed):
    (job, feed), tolerance = rows(seed), [1e-5, 1e-4][seed % 2]
    plan = planned(job, tolerance=tolerance)
    times = np.linspace(0, plan.trajectory.duration, 6000)
    points, path = plan.trajectory(times), np.vstack([s.reference.positions for s in job])
    assert len(plan.moves) == 1
    assert limit_usage(plan.trajectory, GANTRY.limits).max() <= 1
    assert max(distance_to(points, path), distance_to(path, points)) <= tolerance
    cutting = np.isin(gaps(points, path)[1] % 34, range(5, 32))
    assert np.linalg.norm(plan.trajectory(times[cutting], 1), axis=1).max() <= feed
    resting = planned(rows(seed, (Dwell(0, 0.0), Dwell(29, 0.0)))[0], tolerance=tolerance)
    assert len(resting.moves) == 4
    assert plan.trajectory.duration <= resting.trajectory.duration + 0.005


def test_the_corner_to_a_rapid_is_no_dip_in_the_feed():
    job = rows(0)[0]
    job[1] = Segment(ToolPath(job[1].reference.positions[[0, -1]]), feeds=np.array([0.03]))
    assert len(planned(job[:3], hold_feed="98%").moves) == 1


def test_a_hole_is_drilled_to_its_full_depth():
    line = np.array([[0, 0, 0.002], [0, 0, -0.01]])
    job = [
        Segment(ToolPath(line), feeds=np.array([0.02])),
        Segment(ToolPath(line[::-1]), rapid=True),
    ]
    plan = planned(job, tolerance=1e-4)
    assert plan.trajectory([plan.moves[0].end])[0] == pytest.approx(line[1], abs=1e-12)


@pytest.mark.parametrize(
    ("settings", "speed", "acceleration"),
    [
        ([], 0.5, 2),
        (["limits.velocity=[0.5, 0.5, 0.05]", "limits.acceleration=[2, 2, 0.3]"], 0.5, 2),
        (["dialect.linuxcnc.max_velocity=300", "dialect.linuxcnc.max_acceleration=900"], 0.3, 0.9),
        (["program.decimals=3"], 0.5, 1),
    ],
    ids=["even", "weak Z", "weak INI", "coarse digits"],
)
def test_a_line_gets_its_own_axis_limits_unless_rounding_bends_it(settings, speed, acceleration):
    hop = Segment(ToolPath(np.array([[0, 0, 0], [0.4, 0, 0]])), rapid=True)
    dip = Segment(ToolPath(np.array([[0.4, 0, 0], [0.4, 0, -0.01]])), rapid=True)
    plan = planned([hop, dip], postproc.load_profile("gantry", settings), 2e-5)
    assert 1 <= plan.moves[0].end / s_curve_duration(0.4, speed, acceleration, 20) < 1.025


def test_least_times_are_the_textbook_ones():
    cases = 10 ** np.random.default_rng(0).uniform(-2, 2, (4, 300))
    assert least_times(*cases) == pytest.approx([s_curve_duration(*case) for case in cases.T])


@pytest.mark.parametrize(("tolerance", "acceleration"), [(1e-5, 1.0), (1e-6, 0.45)])
def test_chords_are_budgeted_by_the_acceleration_that_curves_get(tolerance, acceleration):
    turn = np.linspace(0, 3, 2000)
    arc = 0.01 * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    plan = planned(Segment(ToolPath(arc), feeds=np.full(1999, 0.4)), tolerance=tolerance)
    pushes = plan.trajectory(np.linspace(0, plan.trajectory.duration, 2000), 2)
    push, budget = np.linalg.norm(pushes, axis=1).max(), plan.moves[0].budget
    assert 0.85 * acceleration < push <= acceleration
    # The sag of a block of 2 ms, and as much for the arc that joins two.
    assert 2 < (tolerance - budget.path.position) / (push * 0.002**2 / 8) < 2.6
