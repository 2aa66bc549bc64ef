"""The feed check names real dips, and is silent on ramps."""

from dataclasses import replace

import numpy as np
import pytest

import postproc
from postproc.motion import Dwell, Segment, ToolPath, Trajectory, hermite
from postproc.verify import Scope, verify
from tests.report.rigs import flat, run

GANTRY = postproc.load_profile("gantry")
CORNER = [[0, 0, 0], [0.3, 0, 0], [0.3, 0.3, 0]]


def feed(plan):
    return next(check for check in plan.checks if check.name == "feed")


def line(stops, feeds, events=()):
    path = ToolPath(np.outer(stops, [1.0, 0, 0]))
    return Segment(path, feeds=np.array(feeds, float), events=events)


def with_speeds(times, speeds, stops=(0, 0.4), feeds=(0.1,), **scope):
    """The check on a made-up motion along x, whose speed eases from each value to the next."""
    plan = postproc.plan(line(stops, feeds), GANTRY)
    times, speeds = np.array(times, float), np.array(speeds, float)
    fine = np.linspace(0, times[-1], 801)
    speeds = np.interp(fine, times, speeds)
    xs = np.append(0, np.cumsum((speeds[1:] + speeds[:-1]) / 2 * np.diff(fine)))
    curve = hermite(fine, np.outer(xs, [1, 0, 0]), np.outer(speeds, [1, 0, 0]))
    [move] = plan.moves
    move = replace(move, times=fine, places=np.interp(xs, stops, np.arange(len(stops))))
    motion = replace(plan.motion, trajectory=curve, moves=(move,))
    return verify(motion, GANTRY, Scope(only=("feed",), **scope)).check("feed")


@pytest.mark.parametrize(("top", "status"), [(0.0999, "pass"), (0.1001, "fail")])
def test_a_tool_above_its_feed_fails(top, status):
    check = with_speeds([0, 1, 3, 4], [0, top, top, 0])
    assert (check.status, check.worst.value) == (status, pytest.approx(top))


@pytest.mark.parametrize(
    "segment",
    [
        line([0, 0.5], [0.2]),
        line([0, 0.002], [0.3]),
        line([0, 0.2, 0.4, 0.6], [0.05, 0.3, 0.02]),
        line([0, 0.2, 0.2005, 0.4], [0.02, 0.3, 0.02]),
        line([0, 0.001, 0.002, 0.2], [0.1, 0.2, 0.3]),
        line([0, 0.2, 0.4], [0.2, 0.2], (Dwell(1, 0.5),)),
    ],
)
def test_ramps_at_starts_stops_and_commanded_changes_are_no_fault(segment):
    assert feed(postproc.plan(segment, GANTRY, hold_feed="95%")).status == "pass"


def test_a_corner_is_named_with_the_speed_that_the_tool_has_there():
    plan = postproc.plan(CORNER, GANTRY, feed=0.3)
    times = np.linspace(0.3, 0.7, 20001) * plan.trajectory.duration
    speeds = np.linalg.norm(np.diff(plan.trajectory(times), axis=0), axis=1) / np.diff(times)
    assert (feed(plan).status, plan.passed) == ("warn", True)
    assert "point 2" in feed(plan).detail
    held = feed(postproc.plan(CORNER, GANTRY, feed=0.3, hold_feed=0.95))
    assert (held.status, held.worst.limit) == ("fail", pytest.approx(0.285))
    assert held.worst.value == pytest.approx(speeds.min(), rel=0.03)


@pytest.mark.parametrize(("width", "status"), [(0.018, "pass"), (0.022, "warn")])
def test_a_dip_is_news_once_it_costs_a_millimetre(width, status):
    """A notch to rest in 100 mm/s loses half its width times that speed."""
    times = [0, 0.2, 2 - width / 2, 2, 2 + width / 2, 3.8, 4]
    speeds = np.multiply([0, 1, 1, 0, 1, 1, 0], 0.0999)
    assert with_speeds(times, speeds).status == status
    assert with_speeds(times, speeds, hold_feed=0.95).status == "fail"


@pytest.mark.parametrize(
    ("times", "speeds", "words"),
    [
        (
            [0, 0.2, 1.5, 2, 2.5, 3.8, 4],
            [0, 0.1, 0.1, 0.094, 0.1, 0.1, 0],
            "94 mm/s (94%) at 2.00 s",
        ),
        ([0, 0.2, 3.8, 4], [0, 0.06, 0.06, 0], "to 59."),
        ([0, 0.2, 2, 2.2, 3.8, 4], [0, 0.06, 0.06, 0.1, 0.1, 0], "to 59."),
        ([0, 0.2, 0.3, 0.5, 3.8, 4], [0, 0.07, 0.02, 0.1, 0.1, 0], "(20%) at 0.30 s"),
    ],
)
def test_dips_and_plateaus_are_found(times, speeds, words):
    check = with_speeds(times, np.multiply(speeds, 0.9999))
    assert (check.status, words in check.detail) == ("warn", True)


def test_a_dip_at_a_change_of_feed_is_no_ramp():
    shape = {"stops": (0, 0.1, 0.4), "feeds": (0.0801, 0.1)}
    times = [0, 0.2, 1.2, 1.425, 1.65, 3.8, 4]
    assert with_speeds(times, [0, 0.08, 0.08, 0.08, 0.0999, 0.0999, 0], **shape).status == "pass"
    assert "20 mm/s" in with_speeds(times, [0, 0.08, 0.08, 0.02, 0.0999, 0.0999, 0], **shape).detail


@pytest.mark.parametrize(("held", "status"), [(0.79, "pass"), (0.81, "fail")])
def test_the_part_to_hold_is_the_users(held, status):
    speeds = [0, 0.0999, 0.0999, 0.08, 0.0999, 0.0999, 0]
    assert with_speeds([0, 0.2, 1.5, 2, 2.5, 3.8, 4], speeds, hold_feed=held).status == status


def test_the_worst_dips_are_listed_first_and_the_rest_counted():
    speeds = np.append(np.ravel([[0.0999, 0.01 * k] for k in (7, 1, 6, 2, 5, 3, 4)]), 0.0999)
    detail = with_speeds(np.arange(17) / 4, [0, *speeds, 0]).detail
    assert detail.index("(10%)") < detail.index("(50%)") < detail.index("at 2 more places")
    assert "(60%)" not in detail


@pytest.mark.parametrize("given", ["95", "0%", "100%", "fast"])
def test_a_part_that_makes_no_sense_is_refused(given):
    with pytest.raises(postproc.UsageError, match="--hold-feed"):
        postproc.plan(CORNER, GANTRY, feed=0.3, hold_feed=given)


def test_a_feed_that_is_not_there_is_not_held():
    assert feed(postproc.plan(CORNER, GANTRY, hold_feed="95%")).status == "undecided"


def test_a_glue_bead_says_where_it_slows_and_can_be_told_to_fail(cases):
    command = [
        "convert",
        "glue_bead.csv",
        "-p",
        "glue_bead.toml",
        "-d",
        "urscript",
        "-o",
        "a.script",
    ]
    failed = run(*command, "--feed", "250mm/s", "--hold-feed", "95%")
    assert (failed.exit_code, (cases / "a.script").exists()) == (1, False)
    warned = run(*command, "--feed", "250mm/s")
    assert (warned.exit_code, "below its feed: to" in flat(warned.output)) == (0, True)


def test_a_dip_before_the_feed_is_ever_reached_is_found_on_a_quick_ramp():
    times, speeds = [0, 0.04, 0.06, 0.1, 0.9, 1], [0, 0.08, 0.04, 0.0999, 0.0999, 0]
    assert "(40%)" in with_speeds(times, speeds).detail


def test_a_slow_ramp_to_a_slightly_higher_feed_is_still_a_ramp():
    shape = {"stops": (0, 0.088, 0.4), "feeds": (0.0801, 0.1)}
    times, speeds = [0, 0.2, 1.2, 3, 3.8, 4], [0, 0.08, 0.08, 0.0999, 0.0999, 0]
    assert with_speeds(times, speeds, **shape).status == "pass"


def test_a_ramp_to_a_higher_feed_that_stalls_is_a_dip():
    shape = {"stops": (0, 0.044, 0.4), "feeds": (0.0401, 0.1)}
    times, speeds = [0, 0.2, 1.2, 1.4, 3.8, 4], [0, 0.04, 0.04, 0.07, 0.07, 0]
    assert "to 69." in with_speeds(times, speeds, **shape).detail


def test_a_peak_between_samples_is_found_beside_a_faster_move():
    """On the one piece of the slow move, the speed is a parabola that tops 2/7 of the way along."""
    plan = postproc.plan(line([0, 0.2, 0.4], [0.1, 0.4]), GANTRY)
    [move] = plan.moves
    top, at = 0.10005, 2 / 7 * 0.1
    slow = [0, top - 20 * at**2, 20 * at, -20 / 3, 0, 0]
    powers = np.transpose([slow, [0.3, 0.39, 0, 0, 0, 0]])[..., None] * [1, 0, 0]
    curve = Trajectory(np.array([0, 0.1, 0.2]), powers)
    move = replace(move, times=np.array([0, 0.09, 0.2]), places=np.array([0, 1, 2.0]))
    motion = replace(plan.motion, trajectory=curve, moves=(move,))
    check = verify(motion, GANTRY, Scope(only=("feed",))).check("feed")
    assert (check.status, check.worst.value) == ("fail", pytest.approx(top))
