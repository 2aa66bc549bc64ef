"""The tube round a reference: errors as parts of the tolerance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from postproc.arrays import Floats, interpolate
from postproc.machine import Chain
from postproc.motion import ResolvedPath, Tolerance, ToolPath


@dataclass(frozen=True, eq=False)
class Tube:
    """Errors have a column for each joint, then three for position and three for orientation.

    Columns whose tolerance is off are left out. A joint's column is a group by itself, three tool
    columns are one group, and a point is inside if no group is longer than 1.
    """

    track: ResolvedPath
    tolerance: Tolerance
    chain: Chain | None

    @cached_property
    def joint_columns(self) -> int:
        return 0 if self.tolerance.joint is None else len(self.tolerance.joint)

    @cached_property
    def tool_groups(self) -> int:
        return (self.tolerance.position is not None) + (self.tolerance.orientation is not None)

    def joints(self, places: Floats) -> Floats:
        """The reference's joint positions."""
        track = self.track
        return (
            track.spline(places)
            if track.spline
            else interpolate(places, track.places, track.points)
        )

    def errors(self, joints: Floats, places: Floats, pose: Floats | None = None) -> Floats:
        """Of the joint positions against the reference at the places, as (points, columns).

        `pose` is their (points, 4, 4) tool pose, if that is known already.
        """
        tolerance, reference = self.tolerance, self.track.segment.reference
        columns = []
        if tolerance.joint is not None or not isinstance(reference, ToolPath):
            wanted = self.joints(places)
        if tolerance.joint is not None:
            columns.append((joints - wanted) / tolerance.joint)
        if self.chain and self.tool_groups:
            pose = self.chain.tool_pose(joints) if pose is None else pose
            if isinstance(reference, ToolPath):
                position, rotation = reference.pose(places)
            else:
                target = self.chain.tool_pose(wanted)
                position, rotation = target[:, :3, 3], target[:, :3, :3]
            columns += self._tool_errors(pose, position, rotation)
        return np.concatenate(columns, axis=1) if len(columns) > 1 else columns[0]

    def towards(self, joints: Floats, wanted: Floats) -> tuple[Floats, Floats]:
        """The tool columns against (points, 3, 4) poses, and their `tool_gradient`."""
        assert self.chain is not None
        pose, jacobian = self.chain.pose_and_jacobian(joints)
        rotation = wanted[..., 2] if self._free_roll else wanted[..., :3]
        errors = self._tool_errors(pose, wanted[..., 3], rotation)
        return np.concatenate(errors, axis=1), self._gradient(pose, jacobian)

    def _tool_errors(self, pose: Floats, position: Floats, rotation: Floats | None) -> list[Floats]:
        tolerance, columns = self.tolerance, []
        if tolerance.position is not None:
            columns.append((pose[:, :3, 3] - position) / tolerance.position)
        if tolerance.orientation is not None:
            assert rotation is not None
            columns.append(self._turn(rotation, pose[:, :3, :3]) / tolerance.orientation)
        return columns

    def tool_gradient(self, joints: Floats) -> Floats:
        """The tool columns' derivatives by the joints, as (points, 3 or 6, joints)."""
        assert self.chain is not None
        return self._gradient(*self.chain.pose_and_jacobian(joints))

    def _gradient(self, pose: Floats, jacobian: Floats) -> Floats:
        tolerance, blocks = self.tolerance, []
        if tolerance.position is not None:
            blocks.append(jacobian[:, :3] / tolerance.position)
        if tolerance.orientation is not None:
            turning = jacobian[:, 3:]
            if self._free_roll:
                axis = pose[:, :3, 2]
                turning = (
                    turning - axis[..., None] * np.einsum("pi,pij->pj", axis, turning)[:, None]
                )
            blocks.append(turning / tolerance.orientation)
        return np.concatenate(blocks, axis=1)

    def weights(self, joints: Floats) -> Floats:
        """About how many tolerances one unit of each joint is worth, near these positions."""
        weights = np.zeros(joints.shape[1])
        if self.tool_groups:
            gradient = self.tool_gradient(joints[:: max(len(joints) // 20, 1)])
            weights = np.linalg.norm(gradient, axis=1).max(axis=0)
            # The tool feels several joints at once, and some not at all.
            weights = 1.5 * np.maximum(weights, 1e-2 * weights.max())
        tolerance = self.tolerance.joint
        return weights if tolerance is None else np.maximum(weights, 1 / tolerance)

    def change(self, joints: Floats, steps: Floats) -> Floats:
        """How the errors change, to first order, when the joints move by the steps."""
        return self._change(joints, steps)[0]

    def linearised(self, joints: Floats, places: Floats, steps: Floats) -> tuple[Floats, Floats]:
        """`errors` and `change`, for one pass of forward kinematics."""
        change, pose = self._change(joints, steps)
        return self.errors(joints, places, pose), change

    def _change(self, joints: Floats, steps: Floats) -> tuple[Floats, Floats | None]:
        columns = [] if self.tolerance.joint is None else [steps / self.tolerance.joint]
        pose = None
        if self.chain and self.tool_groups:
            pose, jacobian = self.chain.pose_and_jacobian(joints)
            twist = np.einsum("pij,pj->pi", jacobian, steps)
            columns.append(self._gradient(pose, twist[..., None])[..., 0])
        return np.concatenate(columns, axis=1), pose

    def lengths(self, errors: Floats) -> Floats:
        """Each group's length, as (points, groups)."""
        return np.sqrt(self._by_group(errors**2)) if self.tool_groups else np.abs(errors)

    def usage(self, errors: Floats) -> Floats:
        """The longest group of each point."""
        return np.asfortranarray(self.lengths(errors)).max(axis=1)

    def slide(self, errors: Floats, tangents: Floats, level: float, *, centre: bool) -> Floats:
        """The σ that brings errors − σ · tangents within `level`, or as near as it can.

        Of those that do, it is the nearest to the least-squares σ with `centre`, else to zero.
        """
        squares = self._by_group(tangents**2) + 1e-200
        products = self._by_group(errors * tangents)
        middles, speeds = products / squares, np.sqrt(squares)
        # What no sliding can remove from each group, squared.
        across = np.maximum(self._by_group(errors**2) - middles * products, 0)
        levels = np.sqrt(np.maximum(across.max(axis=1), level**2))
        shifts = products.sum(axis=1) / squares.sum(axis=1) if centre else np.zeros(len(errors))
        open_rows = np.arange(len(errors))
        for _ in range(squares.shape[1] + 1):
            reach = np.sqrt(np.maximum(levels[:, None] ** 2 - across, 0)) / speeds
            lows, highs = middles - reach, middles + reach
            low, high = lows.max(axis=1), highs.min(axis=1)
            apart = low > high
            shifts[open_rows] = np.where(
                apart, shifts[open_rows], np.minimum(np.maximum(shifts[open_rows], low), high)
            )
            if not apart.any():
                break
            # Raise the level until the two groups that disagree most just meet.
            open_rows, middles, speeds, across = (
                part[apart] for part in (open_rows, middles, speeds, across)
            )
            rows = np.arange(len(open_rows))
            give = 1 / speeds[rows, lows[apart].argmax(axis=1)]
            give += 1 / speeds[rows, highs[apart].argmin(axis=1)]
            levels = levels[apart] + (low - high)[apart] / give + 1e-3
        return shifts

    def _by_group(self, columns: Floats) -> Floats:
        if not self.tool_groups:
            return columns
        joints, tool = columns[:, : self.joint_columns], columns[:, self.joint_columns :]
        return np.concatenate([joints, tool[:, 0::3] + tool[:, 1::3] + tool[:, 2::3]], axis=1)

    @property
    def _free_roll(self) -> bool:
        reference = self.track.segment.reference
        return isinstance(reference, ToolPath) and reference.quaternions is None

    def _turn(self, wanted: Floats, actual: Floats) -> Floats:
        """The rotation vector from the wanted orientation to the actual one, in base axes."""
        if self._free_roll:
            (a, b, c), (x, y, z) = wanted.T, actual[:, :, 2].T
            sine = np.column_stack([b * z - c * y, c * x - a * z, a * y - b * x])
            cosine = a * x + b * y + c * z
        else:
            turn = actual @ wanted.transpose(0, 2, 1)
            sine = (turn[:, (2, 0, 1), (1, 2, 0)] - turn[:, (1, 2, 0), (2, 0, 1)]) / 2
            cosine = (np.trace(turn, axis1=1, axis2=2) - 1) / 2
        sine[:, 0] += 1e-100  # keeps a half turn from reading as none
        size = np.sqrt(np.einsum("pi,pi->p", sine, sine))
        return sine * (np.arctan2(size, cosine) / size)[:, None]
