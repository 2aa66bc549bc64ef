"""Pairs of hulls that must stay apart, with bounds on their relative motion and a broad phase.

Take the joints from one body to the other in order. Let rⱼ bound the moving body's distance from
axis j, and be 1 for a slide. If each joint travels Δⱼ and strays δⱼ from its chord, no point strays
farther from its own chord than

    Σⱼ rⱼ (δⱼ + Δⱼ (Δⱼ + 2 Σᵢ<ⱼ Δᵢ) / 8)

where only rotary joints count inside the inner brackets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from postproc.arrays import Floats
from postproc.cell.hulls import Hull
from postproc.cell.shapes import Solid
from postproc.machine.tree import Tree

Category: TypeAlias = Literal["obstacle", "self", "floor"]


@dataclass(frozen=True, eq=False)
class Pair:
    """Solids of one link, and another solid that they must stay `margin` metres away from."""

    solids: tuple[Solid, ...]
    hull: Hull
    other: Solid
    other_hull: Hull
    category: Category
    margin: float

    @property
    def links(self) -> tuple[int, int]:
        return self.solids[0].link, self.other.link


def link_frames(tree: Tree, positions: Floats) -> Floats:
    """(..., links + 1, 4, 4) the links' poses, and last the ground's, so that `GROUND` indexes."""
    poses = tree.link_poses(positions)
    ground = np.broadcast_to(np.eye(4), (*poses.shape[:-3], 1, 4, 4))
    return np.concatenate([poses, ground], axis=-3)


def inverse(poses: Floats) -> Floats:
    """Of (..., 4, 4) rigid transforms."""
    back = np.zeros(poses.shape)
    back[..., :3, :3] = poses[..., :3, :3].mT
    back[..., :3, 3] = -np.einsum("...ji,...j->...i", poses[..., :3, :3], poses[..., :3, 3])
    back[..., 3, 3] = 1
    return back


def joint_axes(tree: Tree, frames: Floats) -> tuple[Floats, Floats]:
    """Each link's axis and a point on it, both (..., links, 3), from `link_frames`."""
    mounts = frames[..., tree.parents, :3, :] @ np.array([link.before for link in tree.links])
    axes = np.array([link.axis for link in tree.links])
    return (mounts[..., :3] @ axes[..., None])[..., 0], mounts[..., 3]


def links_between(tree: Tree, start: int, end: int) -> list[int]:
    """The links whose joints lie on the way from one link to another, in order."""
    above, below = tree.ancestors(start), tree.ancestors(end)
    return [i for i in reversed(above) if i not in below] + [i for i in below if i not in above]


class PairSet:
    """Pairs, with the tables that let one NumPy pass treat them all.

    Attributes:
        links: (pairs, 2).
        bounds: (pairs, 4) centre and radius of a sphere round the first hull.
        cut: one pair for each body that faces a mesh whose hulls leave out its inside.
    """

    def __init__(self, tree: Tree, pairs: Sequence[Pair]) -> None:
        self.tree, self.pairs = tree, tuple(pairs)
        self.margins = np.array([pair.margin for pair in pairs])
        self.links = np.array([pair.links for pair in pairs])
        self.bounds = np.array([(*pair.hull.centre, pair.hull.size / 2) for pair in pairs])
        cut = {(p.hull, p.other): index for index, p in enumerate(pairs) if p.other_hull.cut}
        self.cut = list(cut.values())
        self._tabulate_levers()
        hulls = {pair.hull: pair.links[0] for pair in pairs}
        others = {pair.other_hull: pair.links[1] for pair in pairs}
        counts = [len(hull.spheres) for hull in hulls]
        spheres = np.concatenate([hull.spheres for hull in hulls])
        self._starts = np.cumsum([0, *counts[:-1]])
        self._radii = spheres[:, 3]
        # One product of the links' poses with this gives every sphere's centre, as (x y z 1).
        placing = np.zeros((len(tree.links) + 1, 4, len(spheres)))
        carriers = np.repeat(list(hulls.values()), counts)
        placing[carriers, :, range(len(spheres))] = np.insert(spheres[:, :3], 3, 1, axis=1)
        self._placing = placing.reshape(-1, len(spheres))
        framing = np.zeros((3, len(others), len(tree.links) + 1, 4))
        for index, (hull, link) in enumerate(others.items()):
            framing[:, index, link] = hull.box[0]
        self._framing = framing.reshape(3 * len(others), -1)
        self._half_sides = np.array([hull.box[1] for hull in others], np.float32).T[..., None]
        rows, columns = ({key: i for i, key in enumerate(keys)} for keys in (others, hulls))
        self._rows = np.array([rows[pair.other_hull] for pair in pairs])
        self._columns = np.array([columns[pair.hull] for pair in pairs])
        self.width = len(spheres) * len(others)

    def _tabulate_levers(self) -> None:
        """Each rⱼ sums rigid lengths from axis to axis, and the travel of later slides."""
        tree, count = self.tree, len(self.tree.links)
        frames = link_frames(tree, np.zeros(tree.joint_count))
        axes, origins = joint_axes(tree, frames)
        routes = {(pair.hull, *pair.links): None for pair in self.pairs}
        self._lengths = np.zeros((len(routes), count))
        self._slides, self._products = np.zeros((2, len(routes), count, count))
        for row, (hull, link, other) in enumerate(routes):
            way = links_between(tree, other, link)
            ends = hull.points @ frames[link, :3, :3].T + frames[link, :3, 3]
            beyond = hull.radius
            for place, joint in reversed(list(enumerate(way))):
                self._products[
                    row, joint, [i for i in way[:place] if not tree.links[i].prismatic]
                ] = 2
                if tree.links[joint].prismatic:
                    self._lengths[row, joint] = 1
                    continue
                self._products[row, joint, joint] = 1
                self._slides[row, joint, [i for i in way[place:] if tree.links[i].prismatic]] = 1
                offsets = ends - origins[joint]
                squares = np.vecdot(offsets, offsets)
                across = max((squares - (offsets @ axes[joint]) ** 2).max(), 0)
                self._lengths[row, joint] = beyond + np.sqrt(across)
                ends, beyond = origins[joint, None], beyond + np.sqrt(squares.max())
        index = {route: row for row, route in enumerate(routes)}
        self._routes = np.array([index[pair.hull, *pair.links] for pair in self.pairs])

    def levers(self, farthest: Floats) -> Floats:
        """(pairs, links) rⱼ, while no joint is farther from zero than (joints,) `farthest`."""
        return self._levers(farthest)[self._routes]

    def _levers(self, farthest: Floats) -> Floats:
        return self._lengths + self._slides @ (np.abs(self.tree.drive) @ farthest)

    def sag(self, travel: Floats, stray: Floats, farthest: Floats) -> Floats:
        """(N, pairs) the bound above, from (N, joints) Δ and δ."""
        levers, drive = self._levers(farthest), np.abs(self.tree.drive.T)
        travel = travel @ drive
        squares = (travel[:, :, None] * travel[:, None]).reshape(len(travel), -1)
        weights = (levers[..., None] * self._products).reshape(len(levers), -1)
        return (squares @ weights.T / 8 + stray @ drive @ levers.T)[:, self._routes]

    def broad_phase(self, frames: Floats) -> Floats:
        """(N, pairs) lower bounds of distance along the chords between (N, S) `link_frames`.

        Each sphere of the one hull is taken into the oriented box of the other, and the bounds of
        its centre's path are held against that box. Overlaps give minus infinity.
        """
        count, samples = frames.shape[:2]
        centres = frames.swapaxes(2, 3).reshape(count * samples * 4, -1) @ self._placing
        boxes = self._framing @ inverse(frames).reshape(count * samples, -1, 4)
        # Single precision is twice as fast, and its rounding is taken off below.
        rounding = 1e-4 + 2e-6 * np.abs(centres).max()
        local = boxes.astype(np.float32) @ centres.astype(np.float32).reshape(len(boxes), 4, -1)
        local = local.reshape(count, samples, *self._half_sides.shape[:2], -1)
        outside = np.maximum(local.min(axis=1), -local.max(axis=1))
        outside -= self._half_sides
        np.maximum(outside, 0, out=outside)
        outside *= outside
        apart = np.sqrt(outside.sum(axis=1)) - (self._radii + rounding)
        bounds = np.minimum.reduceat(apart, self._starts, axis=2)[:, self._rows, self._columns]
        return np.where(bounds > 0, bounds, -np.inf)
