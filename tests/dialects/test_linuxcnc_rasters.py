"""CAM jobs on LinuxCNC's planner, judged by differences and distances of the recorded motion."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.cam_jobs import as_apt, as_gcode, least_time, raster
from tests.support.measure import difference_peaks, gaps
from tests.support.programs import distance_to, simulated, written

pytestmark = pytest.mark.usefixtures("linuxcnc")

TOLERANCE, LIMITS = 1e-5, np.array([[0.5], [2], [20]])
# LinuxCNC's acceleration has steps, so jerk is a difference of positions so many periods apart.
STRIDE = 20


def turned(moves, degrees):
    turn = Rotation.from_euler("z", degrees, degrees=True)
    return [(turn.apply(points).round(4), feed) for points, feed in moves]


def run(folder, moves):
    """The path and the recorded positions, after checking the limits and the path."""
    (folder / "a.apt").write_text("\n".join(as_apt(moves)))
    report = written(
        folder / "a.ngc",
        folder / "a.apt",
        "linuxcnc",
        "work.xyz=[0, 0, 0]",
        machine="gantry",
        tolerance=TOLERANCE,
    )
    times, points = simulated(folder / "a.ngc", "gantry")
    path = np.vstack([points for points, _ in moves]).round(4) / 1e3
    assert (difference_peaks(points, 1e-3)[:2] <= LIMITS[:2] * 1.0001).all()
    for first in range(STRIDE):
        whole = np.vstack([points[:1], points[first::STRIDE], points[-1:]])
        assert (difference_peaks(whole, STRIDE * 1e-3) <= LIMITS).all()
    assert max(distance_to(points, path), distance_to(path, points)) <= TOLERANCE
    assert times[-1] == pytest.approx(report.program.expected_duration, rel=0.01)
    return path, points


def test_a_zigzag_row_takes_at_most_5_percent_longer_than_the_raw_g_code(tmp_path):
    moves = raster(220, 100)
    path, ours = run(tmp_path, moves)
    (tmp_path / "raw.ngc").write_text("\n".join(as_gcode(moves, TOLERANCE * 1e3)))
    raw = simulated(tmp_path / "raw.ngc", "gantry")[1] + path[0]
    # From 15 points before the first turn to 15 before the second.
    ours, raw = (np.ptp(np.sum(gaps(path[[86, 186]], each)[1:], axis=0)) for each in (ours, raw))
    assert 1 < ours / raw <= 1.05


@pytest.mark.parametrize("degrees", [0, 35])
def test_one_way_rows_keep_their_limits_and_their_feed_and_never_rest(tmp_path, degrees):
    moves = turned(raster(240, 120, feed=4000, one_way=True), degrees)
    path, points = run(tmp_path, moves)
    speeds = np.linalg.norm(np.diff(points, axis=0), axis=1) * 1e3
    cutting = gaps((points[1:] + points[:-1]) / 2, path)[1]
    cutting = (cutting % 123 > 1) & (cutting % 123 < 121)
    assert 0.99 < speeds[cutting].max() / (4 / 60) <= 1.0001
    assert speeds[30:-30].min() > 1e-5
    # The way back is straight, and so gets more than the half that curves do.
    assert difference_peaks(points, 1e-3)[1, 0] > 1.9
    least = least_time(moves, TOLERANCE * 1e3, 500, 2000, 20_000)
    assert least < len(points) / 1e3 < 1.15 * least


def test_a_long_block_after_short_ones_does_not_make_the_planner_brake(tmp_path):
    points = run(tmp_path, [(np.array([[0, 0, 0], [-200, 120, 0.0]]), 0)])[1]
    speeds = np.linalg.norm(np.diff(points[::4], axis=0), axis=1) / 4e-3
    assert speeds.max() > 0.49
    assert np.diff(speeds[: speeds.argmax()]).min() > -1e-3
