"""Forward kinematics and Jacobians of a serial chain, for many positions at once."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from postproc.arrays import Bools, Floats
from postproc.machine.links import Link, drive_matrix, frame_along
from postproc.machine.screws import screw_matrix

# Positions handled at a time, so that the working arrays stay in the cache.
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Chain:
    """Links from the base to the tool. Where the part moves, the base is the link that carries it.

    Methods take joint positions of shape (..., joints) and keep the leading axes.

    Attributes:
        joint_count: joints of the machine. One that drives no link does not move the tool.
        flange: (4, 4) tip frame in the last link's frame.
        tool: (4, 4) tool frame in the tip frame.
        part_links: how many of the first links are joints that move the part, taken in reverse.
    """

    links: tuple[Link, ...]
    joint_count: int
    flange: Floats = field(default_factory=lambda: np.eye(4))
    tool: Floats = field(default_factory=lambda: np.eye(4))
    part_links: int = 0

    def tool_pose(self, positions: ArrayLike) -> Floats:
        """(..., 4, 4) tool frame in the base frame."""
        return self._evaluate(positions, with_jacobian=False)[0]

    def jacobian(self, positions: ArrayLike) -> Floats:
        """(..., 6, joints): velocity of the tool point, then angular velocity, in base axes."""
        return self._evaluate(positions, with_jacobian=True)[1]

    def pose_and_jacobian(self, positions: ArrayLike) -> tuple[Floats, Floats]:
        """Both for the price of the Jacobian."""
        return self._evaluate(positions, with_jacobian=True)

    def axes(self, positions: ArrayLike) -> tuple[Floats, Floats]:
        """Direction of each link's axis and a point on it, both (..., links, 3)."""
        values = self.link_values(positions)
        frames = self._frames(values.reshape(-1, len(self.links)).T)[:-1]
        lines = frames[:, 2:].transpose(1, 3, 0, 2).reshape(2, *values.shape, 3)
        return lines[0], lines[1]

    def link_transforms(self, positions: ArrayLike) -> Floats:
        """(..., links, 4, 4) each link's frame in the base frame: ⁰Tᵢ = A₁ ⋯ Aᵢ."""
        values = self.link_values(positions)
        frames = self._frames(values.reshape(-1, len(self.links)).T)[:-1]
        poses = np.zeros((frames.shape[-1], len(self.links), 4, 4))
        poses[..., :3, :] = frames.transpose(3, 0, 2, 1)
        poses[..., 3, 3] = 1
        back = np.array([frame_along(link.axis).T @ link.after for link in self.links])
        return (poses @ back).reshape(*values.shape, 4, 4)

    def local_transforms(self, positions: ArrayLike) -> Floats:
        """(..., links, 4, 4) each link's frame in the one before it: Aᵢ."""
        frames = self.link_transforms(positions)
        frames[..., 1:, :, :] = np.linalg.solve(frames[..., :-1, :, :], frames[..., 1:, :, :])
        return frames

    def transform_derivatives(self, position: ArrayLike) -> tuple[Floats, Floats]:
        """At one position: Uₚⱼ = ∂⁰Tₚ/∂qⱼ and Uₚⱼₖ = ∂Uₚⱼ/∂qₖ, each ending in (4, 4).

        With Yⱼ the matrix of axis j in the base frame, Uₚⱼ = Yⱼ ⁰Tₚ and Uₚⱼₖ = Yⱼ Yₖ ⁰Tₚ for
        j ≤ k ≤ p. The derivatives by later joints are zero.
        """
        axes, frames = screw_matrix(self.screws(position)), self.link_transforms(position)
        order = np.arange(len(self.links))
        moves = order[:, None] >= order
        first = (axes @ frames[:, None]) * moves[:, :, None, None]
        second = axes[np.minimum.outer(order, order)] @ first[:, np.maximum.outer(order, order)]
        return (
            np.einsum("plab,lj->pjab", first, self.drive),
            np.einsum("plmab,lj,mk->pjkab", second, self.drive, self.drive),
        )

    def screws(self, positions: ArrayLike) -> Floats:
        """(..., links, 6) Plücker coordinates (direction; moment) of the axes, in the base frame.

        A sliding link's are (0; direction).
        """
        directions, points = self.axes(positions)
        lines = np.concatenate([directions, np.cross(points, directions)], axis=-1)
        slides = np.concatenate([np.zeros_like(directions), directions], axis=-1)
        return np.where([[link.prismatic] for link in self.links], slides, lines)

    def scaled(self, jacobians: Floats) -> Floats:
        """Jacobians with lengths counted in the chain's size, which leaves them without units."""
        return jacobians * (self.task_scale[:, None] / self.joint_scale)

    def spread(self, count: int) -> Floats:
        """(count, joints) scattered positions, the same on every call."""
        scatter = np.random.default_rng(0).uniform(-1, 1, (count, self.joint_count))
        return scatter * np.where(self.rotary, np.pi, 0.5)

    @cached_property
    def size(self) -> float:
        """About the longest lever of a rotary joint on the tool point, or 1 m without one."""
        levers = np.linalg.norm(self.jacobian(self.spread(64))[:, :3, self.rotary], axis=1)
        return float(levers.max()) if levers.size and levers.max() > 0.01 else 1.0

    @cached_property
    def reach(self) -> float:
        """The tool point is never farther from the base's origin, but for the travel of slides."""
        return float(sum(np.linalg.norm(step[3, :3]) for step in self._steps))

    @cached_property
    def task_scale(self) -> Floats:
        """(6,) factors that make a shift comparable with a rotation vector."""
        return np.repeat([1 / self.size, 1.0], 3)

    @cached_property
    def joint_scale(self) -> Floats:
        """(joints,) factors that make a travel comparable with an angle."""
        return np.where(self.rotary, 1.0, 1 / self.size)

    @cached_property
    def driving(self) -> Bools:
        """(joints,) which joints move a link."""
        return np.abs(self.drive).sum(axis=0) > 0

    @cached_property
    def rotary(self) -> Bools:
        """(joints,) which joints turn a link."""
        return np.abs(self.drive[[not link.prismatic for link in self.links]]).sum(axis=0) > 0

    @cached_property
    def machine_tool(self) -> bool:
        """Three or more slides place the tool, and at most three rotary axes turn it."""
        return bool((self.driving & ~self.rotary).sum() >= 3 >= self.rotary.sum())

    @cached_property
    def slides_only(self) -> bool:
        """The tool never turns, and the Jacobian is constant."""
        return not self.rotary.any()

    def link_values(self, positions: ArrayLike) -> Floats:
        """(..., links) angle or travel of each link."""
        return np.asarray(positions, float) @ self.drive.T + self._offsets

    @cached_property
    def _offsets(self) -> Floats:
        return np.array([link.offset for link in self.links])

    @cached_property
    def drive(self) -> Floats:
        """(links, joints) derivative of the links' values by the joint positions."""
        return drive_matrix(self.links, self.joint_count)

    @cached_property
    def _steps(self) -> list[Floats]:
        """Transposed fixed transforms between frames whose z is the joint axis, then the tool."""
        steps, behind = [], np.eye(4)
        for link in self.links:
            aligned = frame_along(link.axis)
            steps.append(behind @ link.before @ aligned)
            behind = aligned.T @ link.after
        steps.append(behind @ self.flange @ self.tool)
        return [np.ascontiguousarray(step.T) for step in steps]

    @cached_property
    def _turns(self) -> list[Floats]:
        """`_steps` after a turn θ about z, by x cos θ, y cos θ, x sin θ, y sin θ, z and origin."""
        return [step[:, [0, 1, 1, 0, 2, 3]] * [1, 1, -1, 1, 1, 1] for step in self._steps[1:]]

    def _frames(self, values: Floats, *, turned: bool = True) -> Floats:
        """Each joint's frame after its motion, then the tool's: (links + 1, x y z origin, 3, N).

        `values` is (links, N). Unless `turned`, a joint's x and y are those before its motion.
        """
        count, values = values.shape[1], np.ascontiguousarray(values)
        frames, terms = np.empty((len(values) + 1, 4, 3, count)), np.empty((3, 2, 3, count))
        phases = np.empty((len(values), 2, 1, 1, count))
        np.cos(values, out=phases[:, 0, 0, 0])
        np.sin(values, out=phases[:, 1, 0, 0])
        frames[0], rows = self._steps[0][:, :3, None], frames.reshape(len(frames), 4, -1)
        for index, link in enumerate(self.links):
            frame = frames[index]
            if link.prismatic:
                frame[3] += values[index] * frame[2]
                np.matmul(self._steps[index + 1], rows[index], out=rows[index + 1])
                continue
            np.multiply(frame[:2], phases[index], out=terms[:2])
            terms[2] = frame[2:]
            np.matmul(self._turns[index], terms.reshape(6, -1), out=rows[index + 1])
            if turned:
                frame[0], frame[1] = terms[0, 0] + terms[1, 1], terms[0, 1] - terms[1, 0]
        return frames

    @cached_property
    def _affine(self) -> tuple[Floats, Floats, Floats]:
        """Of slides alone: the (16,) pose at zero, its (joints, 16) slope, and the Jacobian."""
        pose, jacobian = self._swept(np.zeros(self.joint_count), with_jacobian=True)
        slope = np.zeros((self.joint_count, 4, 4))
        slope[:, :3, 3] = jacobian[:3].T
        return pose.ravel(), slope.reshape(-1, 16), jacobian

    def _evaluate(self, positions: ArrayLike, *, with_jacobian: bool) -> tuple[Floats, Floats]:
        if not self.slides_only:
            return self._swept(positions, with_jacobian=with_jacobian)
        (pose, slope, jacobian), positions = self._affine, np.asarray(positions, float)
        shape, poses = positions.shape[:-1], positions @ slope
        poses += pose
        jacobians = np.empty((*shape, 6, self.joint_count if with_jacobian else 0))
        jacobians[...] = jacobian[:, : jacobians.shape[-1]]
        return poses.reshape(*shape, 4, 4), jacobians

    def _swept(self, positions: ArrayLike, *, with_jacobian: bool) -> tuple[Floats, Floats]:
        """In memory the positions run fastest, which spares a copy and suits `einsum`."""
        positions = np.asarray(positions, float)
        shape, values = positions.shape[:-1], self.drive @ positions.reshape(-1, self.joint_count).T
        values += self._offsets[:, None]
        count, columns = values.shape[1], self.joint_count if with_jacobian else 0
        poses, jacobians = np.empty((4, 4, count)), np.empty((columns, 6, count))
        poses[:3, 3], poses[3, 3] = 0, 1
        for start in range(0, count, _BLOCK):
            block = slice(start, start + _BLOCK)
            frames = self._frames(values[:, block], turned=False)
            poses[:, :3, block] = frames[-1]
            if with_jacobian:
                self._fill_columns(frames, jacobians[..., block])
        return poses.T.reshape(*shape, 4, 4), jacobians.T.reshape(*shape, 6, columns)

    def _fill_columns(self, frames: Floats, jacobians: Floats) -> None:
        """Of the (joints, 6, N) Jacobians: axis × lever and the axis, or a slide's direction."""
        columns = jacobians if self._direct else np.empty((len(self.links), *jacobians.shape[1:]))
        axes, levers = frames[:-1, 2], frames[-1, 3] - frames[:-1, 3]
        for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            np.subtract(axes[:, y] * levers[:, z], axes[:, z] * levers[:, y], out=columns[:, x])
        columns[:, 3:] = axes
        for index, link in enumerate(self.links):
            if link.prismatic:
                columns[index, :3], columns[index, 3:] = axes[index], 0.0
        if not self._direct:
            jacobians[...] = np.tensordot(self.drive.T, columns, 1)

    @cached_property
    def _direct(self) -> bool:
        """Each link is driven by the joint of its own index, with a ratio of 1."""
        return np.array_equal(self.drive, np.eye(self.joint_count))
