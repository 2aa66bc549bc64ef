"""Moves that are timed in closed form, and rapids that run into a feed."""

from importlib import import_module

import numpy as np
import pytest

import postproc
from postproc.motion import Dwell, JointPath, Segment, SetOutput, ToolPath
from tests.support.measure import gaps, limit_usage, s_curve_duration

GANTRY = postproc.load_profile("gantry")
HOP = np.array([[0, 0, -0.01], [0, 0, 0.02], [0.1, 0.07, 0.02], [0.1, 0.07, 0.002]])


def hole(bottom=(0.1, 0.07, -0.01), events=()):
    cut = Segment(ToolPath(np.array([HOP[-1], bottom])), feeds=np.array([0.02]), events=events)
    return [Segment(ToolPath(HOP), rapid=True), cut]


@pytest.fixture
def no_optimiser(monkeypatch):
    monkeypatch.setattr(import_module("postproc.timing.schedule"), "optimise", None)


@pytest.mark.parametrize("length", np.geomspace(1e-5, 1, 9))
def test_a_line_is_within_1_percent_of_the_textbook_s_curve(no_optimiser, length):
    plan = postproc.plan(Segment(ToolPath(np.outer([0, length], [1, 0, 0])), rapid=True), GANTRY)
    assert plan.passed
    assert 1 <= plan.trajectory.duration / s_curve_duration(length, 0.5, 2, 20) < 1.015
    assert limit_usage(plan.trajectory, GANTRY.limits).max() <= 1


def test_a_hop_runs_into_its_hole_without_a_rest(no_optimiser):
    plan = postproc.plan(hole(), GANTRY, tolerance=1e-5)
    times = np.linspace(0, plan.trajectory.duration, 20_000)
    points, speeds = plan.trajectory(times), np.linalg.norm(plan.trajectory(times, 1), axis=1)
    assert plan.passed
    assert limit_usage(plan.trajectory, GANTRY.limits).max() <= 1
    assert gaps(points, np.vstack([HOP, points[-1]]))[0].max() <= 1e-5
    assert 0.9e-5 < gaps(HOP, points)[0].max() <= 1e-5
    cutting = (points[:, 0] > 0.05) & (points[:, 2] <= 0.002)
    assert speeds[cutting].max() <= 0.02
    assert speeds[cutting][0] == pytest.approx(0.02, rel=1e-4)


def peck(seed):
    """Out of a hole in some direction, back to near its bottom, and deeper at a feed."""
    random = np.random.default_rng(seed)
    axis = [0, 0, 1] if seed % 2 else random.normal(size=3)
    out, gap, depth = 10 ** random.uniform([-3, -3.5, -3.5], [-1, -3, -2])
    points = np.outer([0, out, gap, -depth], axis / np.linalg.norm(axis))
    cut = Segment(ToolPath(points[2:]), feeds=10 ** random.uniform([-3], -2.2))
    return [Segment(ToolPath(points[:3]), rapid=True), cut], points


@pytest.mark.parametrize("seed", range(12))
def test_a_peck_has_a_closed_form_that_is_as_fast_as_the_optimiser(seed, request, monkeypatch):
    job, corners = peck(seed)
    with monkeypatch.context() as patch:
        patch.setattr(import_module("postproc.timing.line"), "_reverses", lambda _: False)
        optimised = postproc.plan(job, GANTRY, tolerance=1e-5).trajectory.duration
    request.getfixturevalue("no_optimiser")
    plan = postproc.plan(job, GANTRY, tolerance=1e-5)
    times = np.linspace(0, plan.trajectory.duration, 20_000)
    points, speeds = plan.trajectory(times), np.linalg.norm(plan.trajectory(times, 1), axis=1)
    assert plan.passed
    assert plan.trajectory.duration < 1.005 * optimised
    assert limit_usage(plan.trajectory, GANTRY.limits).max() <= 1
    heights = points @ corners[1] / np.linalg.norm(corners[1])
    assert heights.max() == pytest.approx(np.linalg.norm(corners[1]), abs=2e-8)
    assert gaps(points, corners)[0].max() < 1e-9
    assert points[-1] == pytest.approx(corners[-1], abs=1e-12)
    cutting = (times > times[heights.argmax()]) & (heights < np.linalg.norm(corners[2]))
    assert speeds[cutting].max() <= job[1].feeds[0]


@pytest.mark.parametrize("length", [0.002, 0.013, 0.3])
def test_a_rapid_may_turn_back_at_the_end_of_its_travel(no_optimiser, length):
    top = GANTRY.limits.upper[2]
    path = JointPath(np.outer([top - length, top, top - length / 2], [0, 0, 1]))
    plan = postproc.plan(Segment(path, rapid=True), GANTRY, tolerance=1e-5)
    assert plan.passed
    stopping = sum(s_curve_duration(each, 0.5, 2, 20) for each in (length, length / 2))
    assert plan.trajectory.duration < 0.95 * stopping


@pytest.mark.parametrize(
    "job",
    [
        hole(bottom=(0.11, 0.07, 0.002)),
        hole(events=(SetOutput(0, port=1, on=True),)),
        hole(events=(Dwell(0, 0.1),)),
    ],
    ids=["corner", "output", "dwell"],
)
def test_a_corner_or_an_event_keeps_the_rest(job):
    plan = postproc.plan(job, GANTRY, tolerance=1e-5)
    assert plan.passed
    assert plan.trajectory([plan.moves[0].end])[0] == pytest.approx(HOP[-1], abs=1e-12)
    assert np.abs(plan.trajectory([plan.moves[0].end], 1)).max() < 1e-9


@pytest.mark.parametrize("dialect", ["linuxcnc", "sinumerik", "fanuc"])
def test_a_joined_move_and_a_standstill_are_written(tmp_path, dialect):
    tiny = np.array([[0.1, 0.07, -0.01], [0.1, 0.07, -0.01 + 1e-8], [0.1, 0.07, -0.01]])
    job = [*hole(events=(Dwell(1, 0.2),)), Segment(ToolPath(tiny), rapid=True)]
    assert postproc.convert(job, GANTRY, dialect=dialect, output=tmp_path / "PART").passed


def test_a_job_of_many_hours_is_written(tmp_path):
    line = Segment(ToolPath(np.array([[0, 0, 0], [0.9, 0, 0], [0.9, 0.01, 0]])))
    job = {"feed": 4e-5, "dialect": "sinumerik", "output": tmp_path / "PART"}
    assert postproc.convert(line, GANTRY, **job).passed
