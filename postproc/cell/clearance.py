"""Continuous collision checking: branch and bound over intervals of time and pairs of hulls.

Take a direction between two hulls in the middle of an interval. Their gap along it is concave on
the chords, so the least gap at the samples, less the sag, holds at every instant. Where that is too
little, the larger hull is split, or else the interval.
"""

from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from postproc.arrays import Bools, Floats, Ints
from postproc.cell.hulls import Hull, directions, gaps
from postproc.cell.pairs import Pair, PairSet, inverse
from postproc.cell.shapes import Solid
from postproc.cell.sweeps import PARTS, Sweep, batch_size

# A distance within this many metres above its bound may count as below it.
BAND = 5e-5
_DEEPEST, _STRIDE = 14, 5


class Contact(NamedTuple):
    """Two solids at an instant. Where they overlap, `distance` is 0 or less."""

    distance: float
    time: float
    pair: int
    solid: Solid
    other: Solid


def precision(contact: Contact) -> float:
    """How far a least distance may lie below the one that is found.

    Links that wrap round each other are always near, and to measure their meshes closely is slow.
    """
    meshes = all(
        solid.kind == "link" and solid.shapes[0].faces is not None
        for solid in (contact.solid, contact.other)
    )
    return 2 * BAND + (0.1 if meshes else 0.005) * abs(contact.distance)


class Search:
    """Looks for distances below bounds.

    Each interval of each pair belongs to a slot, which has a bound. A find is kept in its slot, and
    `tighten` gives the slot's next bound. Slot −1 is not searched.
    """

    def __init__(self, bounds: Floats, tighten: Callable[[Contact], float]) -> None:
        self.bounds, self.tighten = np.append(bounds, -inf), tighten
        self.found: dict[int, Contact] = {}

    def run(self, sweep: Sweep, slots: Ints) -> None:
        """`slots` is (intervals, pairs)."""
        pairs, lower = sweep.pairs.pairs, sweep.lower_bounds
        near = lower < self.bounds[slots]
        # After an interval in which contact was allowed, a body may be inside another.
        fresh = sweep.fresh[:, None] | np.vstack([slots[:1] >= 0, self.bounds[slots[:-1]] < 0])
        waiting: list[tuple[int, Hull, Hull, Ints]] = []
        for index in sweep.pairs.cut:
            rows = np.flatnonzero(fresh[:, index] & (self.bounds[slots[:, index]] >= 0))
            _Descent(self, sweep, slots, index, waiting).look_inside(rows)
        order = np.argsort(lower.min(axis=0))
        for index in order[near[:, order].any(axis=0)].tolist():
            rows = np.flatnonzero(lower[:, index] < self.bounds[slots[:, index]])
            descent = _Descent(self, sweep, slots, index, waiting)
            descent.visit(pairs[index].hull, pairs[index].other_hull, rows, fresh[:, index])
        for depth in range(_DEEPEST + 1):
            if not waiting:
                break
            parents = np.unique(np.concatenate([entry[3] for entry in waiting]))
            sweep, slots = sweep.divided(parents), slots[parents].repeat(PARTS, axis=0)
            tasks, waiting = waiting, []
            for index, first, second, rows in tasks:
                rows = (np.searchsorted(parents, rows)[:, None] * PARTS + np.arange(PARTS)).ravel()
                descent = _Descent(self, sweep, slots, index, waiting, last=depth == _DEEPEST)
                descent.visit(first, second, rows)

    def record(self, slot: int, contact: Contact) -> None:
        if contact.distance < self.bounds[slot] + BAND:
            self.found[slot] = contact
            self.bounds[slot] = self.tighten(contact)


class _Descent:
    """The narrow phase of one pair on one sweep. Intervals that need dividing go to `waiting`."""

    def __init__(
        self,
        search: Search,
        sweep: Sweep,
        slots: Ints,
        index: int,
        waiting: list[tuple[int, Hull, Hull, Ints]],
        *,
        last: bool = False,
    ) -> None:
        self.search, self.index, self.waiting, self.last = search, index, waiting, last
        self.pair = sweep.pairs.pairs[index]
        self.poses, self.middle = sweep.relative(*self.pair.links), sweep.times.shape[1] // 2
        self.times, self.sag, self.slots = sweep.times, sweep.sag[:, index], slots[:, index]

    def visit(self, first: Hull, second: Hull, rows: Ints, fresh: Bools | None = None) -> None:
        """`fresh` comes with the pair's own hulls, and marks where a body may start in another."""
        bounds = self.search.bounds[self.slots[rows]]
        if not len(rows) or (least := bounds.min()) == -inf:
            rows = rows[bounds > -inf]
            return self.visit(first, second, rows, fresh) if len(rows) else None
        poses, leaves = self.poses[rows], first.leaf and second.leaf
        if len(rows) > 2 * _STRIDE and second.plane is None:
            # One direction often serves several intervals in a row.
            shared = directions(first, second, poses[::_STRIDE, self.middle], signed=False)
            apart = gaps(first, second, poses, shared.repeat(_STRIDE, axis=0)[: len(rows)])
            unproven = apart.min(axis=1) - self.sag[rows] < bounds
            if not unproven.any():
                return None
            rows, poses, bounds = rows[unproven], poses[unproven], bounds[unproven]
        normals = directions(first, second, poses[:, self.middle], signed=leaves or least < 0)
        apart = gaps(first, second, poses, normals)
        lower = apart.min(axis=1) - self.sag[rows]
        unproven = lower < bounds
        if not unproven.any():
            return None
        if fresh is not None and not second.cut:
            self.look_inside(rows[fresh[rows] & (apart[:, 0] <= 0) & (bounds >= 0)])
        # With no time left to divide, whatever is not proven counts as found.
        middle = lower if self.last else apart[:, self.middle]
        if leaves:
            self._record(first, second, rows[unproven], middle[unproven])
        else:
            nearest = middle.argmin()
            if fresh is not None and len(rows) > 2:
                # The nearest interval goes first, as it may lower the bound for all.
                self._split(first, second, rows[nearest, None], poses[nearest], normals[nearest])
                bounds = self.search.bounds[self.slots[rows]]
                unproven = lower < bounds
            coarse = unproven & (middle <= bounds + BAND)
            if coarse.any():
                self._split(first, second, rows[coarse], poses[nearest], normals[nearest])
            unproven &= ~coarse
        unproven &= lower < self.search.bounds[self.slots[rows]]
        if unproven.any():
            self.waiting.append((self.index, first, second, rows[unproven]))
        return None

    def _split(self, first: Hull, second: Hull, rows: Ints, poses: Floats, normal: Floats) -> None:
        """Visit the halves of the larger hull, the nearer one first."""
        if second.leaf or (not first.leaf and first.size > second.size):
            one, other = first.children
            ahead = normal @ poses[self.middle, :3, :3] @ (one.centre - other.centre) > 0
            for child in (one, other) if ahead else (other, one):
                self.visit(child, second, rows)
        else:
            one, other = second.children
            for child in (one, other) if normal @ (one.centre - other.centre) < 0 else (other, one):
                self.visit(first, child, rows)

    def _record(self, first: Hull, second: Hull, rows: Ints, distances: Floats) -> None:
        assert first.solid is not None
        assert second.solid is not None
        search = self.search
        for place in np.argsort(distances):
            row, distance = rows[place], float(distances[place])
            if distance < search.bounds[self.slots[row]] + BAND:
                time = float(self.times[row, self.middle])
                contact = Contact(distance, time, self.index, first.solid, second.solid)
                search.record(int(self.slots[row]), contact)

    def look_inside(self, rows: Ints) -> None:
        """Surfaces that never meet leave one case open: a body that starts inside a mesh."""
        for row in rows:
            if solid := _nested(self.pair, self.poses[row, 0]):
                contact = Contact(
                    0.0, float(self.times[row, 0]), self.index, solid, self.pair.other
                )
                self.search.record(int(self.slots[row]), contact)


def _nested(pair: Pair, pose: Floats) -> Solid | None:
    """One of the pair's solids that lies in the other, or round it."""
    for solid in pair.solids:
        for inner, outer, into in ((solid, pair.other, pose), (pair.other, solid, inverse(pose))):
            meshes = [shape for shape in outer.shapes if shape.faces is not None]
            if meshes and inner.shapes:
                points = np.concatenate([shape.landmarks for shape in inner.shapes])
                points = points @ into[:3, :3].T + into[:3, 3]
                if any(mesh.encloses(points).any() for mesh in meshes):
                    return solid
    return None


def violations(sweep: Sweep, margins: Floats) -> list[Contact]:
    """A contact for each interval and pair that is not proven to keep its margin, in order of time.

    `margins` broadcasts to (intervals, pairs). One of minus infinity exempts.
    """
    margins = np.broadcast_to(margins, sweep.sag.shape)
    search = Search(margins.ravel(), lambda contact: -inf)
    search.run(sweep, np.where(margins > -inf, np.arange(margins.size).reshape(margins.shape), -1))
    return sorted(search.found.values(), key=lambda contact: contact.time)


def nearest(count: int, *, below: float = inf, signed: bool = False) -> Search:
    """A search for each slot's least distance. Unless `signed`, only the floor has a depth."""

    def tighten(contact: Contact) -> float:
        deep = signed or contact.other.plane is not None
        if contact.distance > 0 or deep:
            bound = contact.distance - precision(contact)
            return bound if deep else max(bound, 0.0) if contact.distance > BAND else -inf
        return -inf

    return Search(np.full(count, below), tighten)


def standing(pairs: PairSet, positions: Floats, times: Floats | None = None) -> Iterator[Sweep]:
    """(N, joints) positions as sweeps, a batch at a time. Their times default to their indices."""
    times = np.arange(len(positions), dtype=float) if times is None else times
    size = batch_size(pairs)
    for row in range(0, len(positions), size):
        yield Sweep.at(pairs, positions[row : row + size], times[row : row + size])


def first_violation(parts: Iterable[Sweep], margins: Floats) -> Contact | None:
    return next((found[0] for sweep in parts if (found := violations(sweep, margins))), None)


def colliding(pairs: PairSet, positions: Floats, margins: Floats | None = None) -> Bools:
    """(N,) which of (N, joints) positions break a margin."""
    margins, found = pairs.margins if margins is None else margins, np.zeros(len(positions), bool)
    for sweep in standing(pairs, positions):
        found[[int(contact.time) for contact in violations(sweep, margins)]] = True
    return found


def distances(pairs: PairSet, positions: Floats, columns: Ints, below: float = inf) -> Floats:
    """(N, columns) the least distance at (N, joints) positions, or `below` if that is less.

    `columns` says for each pair in which column it counts, or −1 for none.
    """
    width = int(columns.max()) + 1
    search = nearest(len(positions) * width, below=below)
    for sweep in standing(pairs, positions):
        search.run(sweep, np.where(columns < 0, -1, sweep.times.astype(np.intp) * width + columns))
    least = np.full(len(positions) * width, below)
    least[list(search.found)] = [contact.distance for contact in search.found.values()]
    return least.reshape(-1, width)
