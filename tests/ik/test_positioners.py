"""An arm with a positioner, judged by Pinocchio's kinematics of the real cell's URDF."""

from dataclasses import replace

import numpy as np
import pinocchio
import pytest

import postproc
from postproc import InfeasibleError, ProfileError, load_profile
from postproc.motion import Job, WeldEnd, WeldStart
from tests.ik.mills import angles, cut, sampled, turn

CELL = """[machine]
urdf = '{}'
tip = "robot_tool0"
part = "positioner_tool0"
seam = "flat"
[tool]
xyz = [0, 0, 0.3]
[limits]
acceleration = 4
jerk = 40
"""
FEED, RADIUS, HEIGHT = 0.02, 0.1, 0.05
DOWN = np.array([[0, 0, -1.0]])


def round_the_pipe(lean=45.0, push=0.0, degrees=360, first=0):
    """A fillet weld round an upright pipe: the torch leans out, and pushes along the seam."""
    bearings = np.radians(np.arange(first, first + degrees + 1, 2.0))
    out = np.transpose([np.cos(bearings), np.sin(bearings), 0 * bearings])
    normals = np.sin(np.radians(lean)) * out + [0, 0, np.cos(np.radians(lean))]
    axes = np.cos(np.radians(push)) * normals - np.sin(np.radians(push)) * np.cross([0, 0, 1], out)
    return cut(RADIUS * out + [0, 0, HEIGHT], axes, FEED)


def by_pinocchio(urdf, names, joints):
    """The torch's tips in the table's frame, and the torch's and the table's axes in the world."""
    model = pinocchio.buildModelFromUrdf(str(urdf))
    data, columns = model.createData(), [model.idx_qs[model.getJointId(name)] for name in names]
    position, rows = np.zeros(model.nq), []
    for row in joints:
        position[columns] = row
        pinocchio.framesForwardKinematics(model, data, position)
        arm, table = (data.oMf[model.getFrameId(f"{n}_tool0")] for n in ("robot", "positioner"))
        rows.append(
            (
                table.actInv(arm.act(np.array([0, 0, 0.3]))),
                *table.rotation.T.copy(),
                arm.rotation[:, 2].copy(),
            )
        )
    tips, *table, torch = np.transpose(rows, (1, 0, 2))
    return tips, np.stack(table, axis=2), torch


@pytest.mark.parametrize("push", [0, 12])
def test_a_pipe_is_welded_flat_and_at_its_feed(data, tmp_path, push):
    urdf = data / "field" / "cell_positioner.urdf"
    (tmp_path / "cell.toml").write_text(CELL.format(urdf))
    profile = load_profile(tmp_path / "cell.toml")
    plan = postproc.plan(round_the_pipe(push=push), profile)
    assert plan.passed
    times, joints = sampled(plan, 1000)
    tips, table, torch = by_pinocchio(urdf, profile.joints, joints)
    assert np.abs(np.hypot(tips[:, 0], tips[:, 1]) - RADIUS).max() < 1.2e-4
    assert np.abs(tips[:, 2] - HEIGHT).max() <= 1e-4
    steps = np.diff(tips, axis=0)
    assert np.linalg.norm(steps, axis=1)[20:-20] / times[1] == pytest.approx(FEED, rel=0.02)
    seam = np.einsum("nij,nj->ni", table, np.cross([0, 0, 1], tips)) / RADIUS
    assert np.degrees(np.abs(seam[:, 2]).max()) < 1
    assert np.degrees(angles(torch, DOWN)) == pytest.approx(push, abs=1)


def test_one_axis_turns_a_lying_pipe_under_the_torch():
    one = "[{joint='roll', kind='continuous', velocity=2, acceleration=4, jerk=40}]"
    profile = load_profile("weld-cell", [f"positioner.joints={one}", "positioner.rpy=90,0,0deg"])
    plan = postproc.plan(round_the_pipe(lean=90, degrees=120), profile)
    assert plan.passed
    joints = sampled(plan)[1]
    torch = load_profile("weld-cell").machine.base_chain.tool_pose(np.pad(joints, ((0, 0), (0, 1))))
    assert np.degrees(np.ptp(joints[:, 6])) == pytest.approx(120, abs=0.5)
    assert np.abs(torch[:, :3, 3] - [0.95, -HEIGHT, 0.35 + RADIUS]).max() < 2e-3


def test_a_short_tilt_gets_as_flat_as_it_can_and_says_so():
    profile = load_profile("weld-cell", ["limits.position.tilt=-30,30deg"])
    plan = postproc.plan(round_the_pipe(degrees=60), profile)
    assert plan.passed
    assert "The positioner keeps the seam within 15.0 deg of flat." in plan.notes


def test_a_free_positioner_shares_the_motion_and_the_tool_speed_holds_in_the_cell():
    profile = load_profile("weld-cell", ["machine.seam=free", "limits.tcp_speed=8mm/s"])
    plan = postproc.plan(round_the_pipe(lean=20, degrees=90), profile)
    assert plan.passed
    times, joints = sampled(plan)
    torch = profile.cell.pose(profile.cell.flange.moved(profile.cell.tool().frame), joints)
    assert np.linalg.norm(np.diff(torch[:, :3, 3], axis=0), axis=1).max() / times[1] <= 0.008
    assert np.degrees(np.ptp(joints[:, 7])) > 5


def test_a_flat_seam_needs_a_positioner():
    with pytest.raises(ProfileError, match="needs a part that moves"):
        load_profile("m10ia", ["machine.seam=flat"])


PIPE = "{name='pipe', on='work', touch=true, xyz=[0,0,0.1], cylinder={radius=0.09, length=0.2}}"
JOINTS = (
    "{joint='tilt', axis=[0,1,0], position=[-2.3,2.3], velocity=2, acceleration=4, jerk=40},"
    "{joint='turn', xyz=[0,0,0.1], position=[-3.3,3.3], velocity=2, acceleration=4, jerk=40}"
)


def short_table(*shapes):
    """The table turns 189 deg each way."""
    obstacles = f"cell.obstacles=[{','.join(shapes)}]"
    return load_profile("weld-cell", [f"positioner.joints=[{JOINTS}]", obstacles])


def stitches(count, degrees=60, pitch=90, arc_off=True):
    """Welds round and round the pipe, with rapid moves that lift 60 mm between them."""
    segments = []
    for index in range(count):
        seam = round_the_pipe(degrees=degrees, first=index * pitch)
        if segments:
            old, new = segments[-1].reference, seam.reference
            axes = -np.array([old.axes[-1], old.axes[-1], new.axes[0], new.axes[0]])
            tips = np.repeat([old.positions[-1], new.positions[0]], 2, axis=0)
            segments.append(cut(tips + [[0], [0.06], [0.06], [0]] * axes, axes, None))
        events = [WeldStart(place=0)] * (arc_off or not index)
        events += [WeldEnd(place=degrees // 2)] * (arc_off or index == count - 1)
        segments.append(replace(seam, events=tuple(events)))
    return Job(tuple(segments))


def torch_and_table(joints):
    """The tip's height, and its place in the table's frame, with the positioner written out."""
    tips = load_profile("weld-cell").machine.base_chain.tool_pose(joints)[:, :3, 3]
    tilted = turn([0, 1, 0], joints[:, 6]).inv().apply(tips - [0.95, 0, 0.35]) - [0, 0, 0.1]
    return tips[:, 2], turn([0, 0, 1], joints[:, 7]).inv().apply(tilted)


def test_a_positioner_turns_back_between_welds_with_the_torch_above_the_part():
    plan = postproc.plan(stitches(10), short_table(PIPE))
    assert plan.passed
    assert any("To keep the positioner in range" in note for note in plan.notes)
    times, joints = sampled(plan, 20_000)
    heights, tips = torch_and_table(joints)
    assert np.abs(joints[:, 7]).max() <= 3.3
    # Each weld is there, in its order, on the seam and at its feed.
    switches = np.reshape([timed.time for timed in plan.events], (10, 2))
    for index, (on, off) in enumerate(switches):
        weld = tips[(on <= times) & (times <= off)]
        assert np.abs(np.hypot(weld[:, 0], weld[:, 1]) - RADIUS).max() < 1.2e-4
        assert np.abs(weld[:, 2] - HEIGHT).max() <= 1e-4
        bearings = np.angle((weld[:, 0] + 1j * weld[:, 1]) / 1j**index, deg=True)
        assert bearings[[0, -1]] == pytest.approx([0, 60], abs=0.2)
        assert off - on == pytest.approx(RADIUS * np.pi / 3 / FEED, rel=0.05)
    # Four welds fit the range, so it turns back twice, over the tilted pipe's upper rim.
    back = np.sign(joints[-1, 7] - joints[-500, 7]) * np.diff(joints[:, 7]) / times[1] < -0.1
    assert np.count_nonzero(np.diff(back.astype(int)) == 1) == 2
    assert heights[1:][back].min() > 0.35 + (0.3 + 0.09) * np.sqrt(0.5) + 0.05


def test_welds_that_fit_the_range_need_no_shape():
    plan = postproc.plan(stitches(4), short_table())
    assert plan.passed
    turns = sampled(plan)[1][:, 7]
    assert np.degrees(np.ptp(turns)) == pytest.approx(330, abs=1)
    # The table backs up by a fraction of a degree at the ends of each weld.
    assert np.degrees(np.abs(np.diff(turns)).sum()) < 333


def test_a_positioner_does_not_turn_back_beside_a_part_of_unknown_shape():
    with pytest.raises(InfeasibleError, match=r'(?s)part has no shape.*on = "work"'):
        postproc.plan(stitches(6), short_table())


@pytest.mark.parametrize(
    "job", [stitches(6, arc_off=False), stitches(2, 400, 450)], ids=["arc on", "long seam"]
)
def test_a_weld_that_passes_the_range_is_refused(job):
    with pytest.raises(InfeasibleError, match=r"(?s)turn leaves its range.*split the seam"):
        postproc.plan(job, short_table(PIPE))


def test_a_part_too_tall_to_rise_above_is_refused():
    with pytest.raises(InfeasibleError, match="as it lifts the tool"):
        postproc.plan(stitches(6), short_table(PIPE.replace("length=0.2", "length=2.6")))


def test_welds_that_need_unwinding_can_be_placed():
    placement = postproc.place(stitches(6), short_table(PIPE))
    assert placement.plan.passed
    assert np.abs(sampled(placement.plan)[1][:, 7]).max() <= 3.3
