"""G-code as an input: the job that a program becomes."""

from math import pi

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from postproc import InputError, load_profile
from postproc.motion import Tap
from tests.cam.jobs import events, moves, read_text
from tests.ingest.loading import load

START = "G21 G90 F600 S600 M3\nG0 X0 Y0 Z20\n"
CUT = "G0 Z2\nG1 Z-1\nX10\n"


@pytest.fixture
def job_of(tmp_path):
    return lambda text, profile="gantry", **options: read_text(
        tmp_path, text, "part.nc", profile, **options
    )


@pytest.fixture
def trunnion(cases):
    return load_profile("inside_out_trunnion.toml")


def test_a_contour_with_a_half_circle(cases):
    job = load("contour.nc", "gantry")
    assert moves(job) == [
        *((0, 0, 5, None), (0, 0, -1, 5), (20, 0, -1, 10), (20, 10, -1, 10), (0, 10, -1, 10)),
        (0, 10, 5, None),
    ]
    path = job.segments[0].reference
    assert path.lengths[2] == pytest.approx(0.005 * pi)
    np.testing.assert_allclose(path.pose(2.5).positions, [[0.025, 0.005, -0.001]])
    assert job.segments[0].rows.tolist() == [3, 4, 5, 6, 7]
    assert "from line 4 with no command" in job.warnings[0]


def test_an_axis_that_is_never_named_is_at_zero(cases):
    job = load("flat.ngc", "gantry")
    assert moves(job) == [(0, 0, 0, None), (20, 0, 0, 10), (20, 20, 0, 10)]
    assert "Z at zero" in job.reading


def test_a_cut_at_an_unknown_height_is_refused(cases):
    with pytest.raises(InputError, match="line 3: the tool cuts before Z is known"):
        load("cut_before_z.ngc", "gantry")


def test_a_first_plunge_comes_from_the_highest_z(job_of):
    job = job_of("G21 M3 S60\nG0 X1 Y2\nG1 Z-1 F60\nG0 Z7")
    assert moves(job) == [(1, 2, 7, None), (1, 2, -1, 1), (1, 2, 7, None)]
    assert events(job) == [("M3 at 60 rpm", 1, 2, 7)]


@pytest.mark.parametrize("retract", ["G91 G28 Z0\nG90", "G53 G0 Z0", "G49 G0 Z0", ""])
def test_the_tool_crosses_to_its_next_cut_at_the_highest_z(job_of, retract):
    text = f"(T2 D=6. DRILL)\nT1 M6\nG43 H1 {START}{CUT}{retract}\n"
    text += "T2 M6\nM3 G0 X50 Y5\nG43 H2 Z3\nG1 Z0"
    job = job_of(text)
    assert moves(job)[3:] == [
        *((10, 0, -1, 10), (10, 0, 20, None), (50, 5, 20, None), (50, 5, 3, None), (50, 5, 0, 10))
    ]
    assert ("change to tool 2", 10, 0, 20) in events(job)
    assert (job.tools, job.first_tool) == ({1: "", 2: "D=6. DRILL"}, "1")
    assert moves(job_of(text, retract="80mm"))[4:6] == [(10, 0, 80, None), (50, 5, 80, None)]


def test_a_cut_after_a_tool_change_goes_on_from_where_the_program_stood(job_of):
    job = job_of(f"T1 M6\n{START}{CUT}G0 Z2\nT2 M6\nX30\nG1 Z-1")
    assert [move[:3] for move in moves(job)[5:]] == [
        (10, 0, 20),
        (30, 0, 20),
        (30, 0, 2),
        (30, 0, -1),
    ]


def test_the_way_home_at_the_end_is_a_lift_and_is_listed(job_of):
    job = job_of(f"{START}{CUT}G28 G91 Z0\nG90 G0 X0 Y0\nM30")
    assert moves(job)[-2:] == [(10, 0, -1, 10), (10, 0, 20, None)]
    assert "Left out 2 moves" in job.repairs[0]


def test_a_second_work_offset_is_refused(job_of):
    text = f"G54 {START}{CUT}G55 G0 X5 Y5 Z20"
    with pytest.raises(InputError, match=r"line 6: .*from G54 to G55.*--setups as-written"):
        job_of(text, setups="same")
    assert moves(job_of(text, setups="as-written"))[-1] == (5, 5, 20, None)


def test_inverse_time_and_inches_become_feeds(job_of):
    job = job_of("G20 G0 X0 Y0 Z0\nG1 X1 F60\nG93 X3 F30\nG3 X3 Y0 I1 F6")
    assert [move[3] for move in moves(job)[1:]] == pytest.approx([25.4, 25.4, 2.54 * 2 * pi])


def test_a_cycles_holes_stay_on_the_job(job_of):
    job = job_of(START + "G98 G83 X5 Z-4 R2 Q4\nG84 X9 R3\nG80".replace("G84", "G80\nG84 Z-2"))
    peck, tap = dict.fromkeys(segment.hole for segment in job.segments if segment.hole)
    assert (peck.cycle.kind, peck.cycle.peck_depth) == ("peck", pytest.approx(0.004))
    assert peck.point(peck.cycle.bottom) == pytest.approx([0.005, 0, -0.004])
    assert next(segment for segment in job.segments if segment.hole is tap).events == (Tap(0),)


def test_a_builders_own_m_codes_are_asked_about_together(job_of):
    text = START + "M51\nM200\nM888 P0\n" + CUT
    with pytest.raises(
        InputError, match=r"line 4: M200 .*M888 \(line 5\).*--ignore M200,M888.*--keep"
    ):
        job_of(text)
    names = [event[0] for event in events(job_of(text, keep="M200", ignore="M888"))]
    assert names[1:] == ["M51", "M200"]


def tilt(a, c):
    """The case's trunnion carries the tool round the part by C, then A."""
    return Rotation.from_euler("ZX", [c, a], degrees=True)


def test_rotary_words_turn_the_slides_with_them(job_of, trunnion):
    path = job_of(START.replace("Z20", "Z20 A0 C0") + "G1 A-90 C45", trunnion).segments[0].reference
    np.testing.assert_allclose(path.axes[-1], tilt(-90, 45).apply([0, 0, -1]), atol=1e-12)
    # Halfway between the points too, the tip is on the curve that the axes make.
    parts = (np.arange(len(path) - 1) + 0.5) / (len(path) - 1)
    curve = [tilt(-90 * part, 45 * part).apply([0, 0, 0.02]) for part in parts]
    np.testing.assert_allclose(path.pose(parts * (len(path) - 1)).positions, curve, atol=1.5e-6)


def test_under_tip_control_the_point_stays_and_the_time_is_kept(job_of, trunnion):
    text = "G43.4 H1 " + START.replace("Z20", "Z20 A0 C0") + "G93 G1 X30 A-30 C90 F20"
    segment = job_of(text, trunnion).segments[0]
    assert not segment.reference.positions[:, 1].any()
    assert (segment.reference.lengths / segment.feeds).sum() == pytest.approx(3)
    middle = segment.reference.axes[len(segment.feeds) // 2]
    np.testing.assert_allclose(middle, tilt(-15, 45).apply([0, 0, -1]), atol=1e-9)
    with pytest.raises(InputError, match=r"ur5 is no mill.*--written-for"):
        job_of(text, "ur5")
    other = job_of(text, "ur5", written_for="inside_out_trunnion.toml").segments[0]
    np.testing.assert_array_equal(other.reference.axes, segment.reference.axes)


def test_a_tilt_at_home_needs_a_height(job_of, trunnion):
    text = START.replace("Z20", "Z20 A0") + "G28 G91 Z0\nG90 A-90\nZ30"
    with pytest.raises(InputError, match=r"line 5: the tool tilts.*--retract"):
        job_of(text, trunnion)
    found = np.array([move[:3] for move in moves(job_of(text, trunnion, retract="100mm"))])
    assert np.linalg.norm(found[1:-1], axis=1) == pytest.approx(100)
    assert found[-1] == pytest.approx([0, 30, 0])


def test_tool_vectors(job_of):
    job = job_of("G21 G43.5 H1\nG0 X0 Y0 Z9 I0 J0 K1\nG1 X5 I3 K4 F60\nX6")
    np.testing.assert_allclose(job.segments[0].reference.axes[1:], 2 * [[-0.6, 0, -0.8]])


@pytest.mark.parametrize(
    "body",
    [
        "M82\nG1 X10 E0.5\nX20 E1\nG92 E0\nG1 Y10 E1\nG1 E-2\nG0 X0",
        "M83\nG1 X10 E0.5\nX20 E0.5\nG1 Y10 E1\nG1 E-3\nG0 X0",
    ],
)
def test_extrusion_is_an_analogue_output_that_follows_the_speed(job_of, body):
    text = ";FLAVOR:Marlin\nG28 W\nM205 X8 Y8\nM117 Go...\nG0 F600 X0 Y0 Z0.2\n" + body
    with pytest.raises(InputError, match=r"line 7: .*--extruder"):
        job_of(text)
    job = job_of(text, extruder="2")
    (segment,) = job.segments
    flows = [(e.port, round(e.per_speed, 6), moves(job)[int(e.place)][:2]) for e in segment.events]
    assert flows == [(2, 50, (0, 0)), (2, 100, (20, 0)), (2, 0, (20, 10))]
    assert "Left out 1 move of the filament" in " ".join(job.repairs)
    assert events(job_of(text, ignore="E")) == []


def test_a_tool_vector_on_an_incremental_rapid_is_no_step(job_of):
    job = job_of("G21 G43.5 H1\nG0 X0 Y0 Z9\nG91 X2 I3 K4\nG90 G1 X5 F60")
    rapid = job.segments[0].reference
    assert rapid.positions[-1] == pytest.approx([0.002, 0, 0.009])
    assert rapid.axes[-1] == pytest.approx([-0.6, 0, -0.8])


@pytest.mark.parametrize("code", ["G52", "G92"])
def test_a_tool_vector_in_an_offset_is_refused(job_of, code):
    with pytest.raises(InputError, match=f"line 3: {code} cannot shift a tool vector"):
        job_of(f"G21 G43.5 H1\nG0 X0 Y0 Z9\n{code} X2 I3\nG1 X5 F60")


@pytest.mark.parametrize(
    ("codes", "cause"),
    [
        ("G53 G1", "G53 has no common meaning"),
        ("G1 G53", "extrusion under G53"),
        ("M3 G53", "extrusion under G53"),
    ],
)
def test_extrusion_in_machine_coordinates_is_refused(job_of, codes, cause):
    blocks = "".join(f"{codes} X{index + 1} E1\n" for index in range(300))
    with pytest.raises(InputError, match=f"line 4: {cause}"):
        job_of(f";FLAVOR:Marlin\nM83\nG0 F600 X0 Y0 Z0.2\n{blocks}", extruder="0")
