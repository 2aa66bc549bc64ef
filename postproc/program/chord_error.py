"""Measures a program's errors against its share of the tolerance.

Errors are grouped: each joint, then the tool's position, then its orientation. An error's usage is
its size over the room that the budget leaves to the program.
"""

from collections.abc import Callable, Iterator

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.machine import Chain
from postproc.motion import Budget, Tolerance, Trajectory
from postproc.motion.extrema import piece_bounds

# Between two samples, the plan leaves their chord by at most this usage.
SAG = 0.03
# Blocks are chosen to this usage, which leaves a sag for the choice and two for the proof.
TARGET = 1 - 3.2 * SAG
# Tool errors are linear in joint errors up to here, in rad or m.
_SMALL = 0.005
_LONGEST_STEP = 0.05
_CHUNK = 30_000


def bounds(tolerance: Tolerance, joints: int) -> Floats:
    """(joints + 2,) a tolerance by group. Infinity is switched off."""
    tool = [np.inf if b is None else b for b in (tolerance.position, tolerance.orientation)]
    return np.append(np.full(joints, np.inf) if tolerance.joint is None else tolerance.joint, tool)


def worst_effect(chain: Chain | None, joints: Floats, columns: Floats) -> Floats:
    """(points, groups) the greatest error that the columns add up to, each with either sign.

    For the tool, |Σ ±cₖ|² ≤ Σₖₗ |cₖ·cₗ|, where cₖ is the Jacobian times column k.
    """
    if chain and chain.slides_only and columns.ndim == 2 and len(joints) > 1:
        return worst_effect(chain, joints[:1], columns).repeat(len(joints), axis=0)
    effect = np.zeros((len(joints), joints.shape[1] + 2))
    effect[:, :-2] = np.abs(columns).sum(axis=-1)
    if chain is not None:
        columns = np.ascontiguousarray(np.atleast_3d(columns.T))
        moved = np.einsum("jtp,kjp->ktp", chain.jacobian(joints).T, columns)
        moved = moved.reshape(len(moved), 2, 3, len(joints))
        products = np.einsum("kgtp,lgtp->klgp", moved, moved)
        effect[:, -2:] = np.sqrt(np.abs(products, out=products).sum(axis=(0, 1))).T
    return effect


def tool_speeds(chain: Chain, joints: Floats, rates: Floats) -> Floats:
    return np.linalg.norm(np.einsum("ptj,pj->pt", chain.jacobian(joints)[:, :3], rates), axis=1)


def spread(counts: Ints) -> tuple[Ints, Ints]:
    """For groups of these sizes: each member's group, and its index within it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


def chunks(sizes: Ints) -> Iterator[slice]:
    """Runs of items whose sizes add up to what fits in memory with ease."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _CHUNK)) + 1
    edges = [0, *cuts.tolist(), len(sizes)]
    return map(slice, edges[:-1], edges[1:])


class ChordError:
    """The room of one budget, along a stretch of the plan."""

    def __init__(
        self, trajectory: Trajectory, start: float, end: float, budget: Budget, chain: Chain | None
    ) -> None:
        self.trajectory, joints = trajectory, trajectory.coefficients.shape[2]
        total = bounds(budget.total, joints)
        self.limited = np.isfinite(total)
        self.room = total - np.where(self.limited, bounds(budget.path, joints), 0.0)
        self.chain = chain if self.limited[-2:].any() else None
        self.room[:-2] = np.where(self.limited[:-2], self.room[:-2], _SMALL)
        breaks = trajectory.breaks
        first = min(int(np.searchsorted(breaks, start + 1e-9, "right")), len(breaks) - 1) - 1
        last = min(max(int(np.searchsorted(breaks, end - 1e-9)), first + 1), len(breaks) - 1)
        self.part = Trajectory(breaks[first : last + 1], trajectory.coefficients[:, first:last])
        self.times = self._sample_times()

    def scaled(self, joints: Floats, *errors: Floats) -> list[Floats]:
        """Joint errors with their effect on the tool, each component over its room."""
        if self.chain is None:
            return [error / self.room[:-2] for error in errors]
        jacobian, room = (
            self.chain.jacobian(joints[0] if self.chain.slides_only and len(joints) else joints),
            np.append(self.room[:-2], self.room[-2:].repeat(3)),
        )
        if jacobian.ndim == 2:
            matrix = np.hstack([np.eye(joints.shape[1]), jacobian.T]) / room
            return [error @ matrix for error in errors]
        rows = (np.ascontiguousarray(error.T) for error in errors)
        return [np.vstack([e, np.einsum("jtp,jp->tp", jacobian.T, e)]).T / room for e in rows]

    def groups(self, scaled: Floats) -> Floats:
        """(points, groups) usage."""
        joints = len(self.room) - 2
        usage = np.zeros((len(scaled), joints + 2), order="F")  # Maxima of rows are then fast.
        usage[:, :joints] = np.abs(scaled[:, :joints])
        if self.chain is not None:
            tool = scaled.T[joints:].reshape(2, 3, -1)
            usage[:, joints:] = np.sqrt(np.einsum("gkp,gkp->gp", tool, tool)).T
        return usage

    def usage(self, scaled: Floats) -> Floats:
        return self.groups(scaled).max(axis=1)

    def worst(self, joints: Floats, columns: Floats) -> Floats:
        """(points, groups) usage of `worst_effect`."""
        return worst_effect(self.chain, joints, columns) / self.room

    def gain(self, joints: Floats, matrix: Floats) -> Floats:
        """(points, groups) the greatest usage of `matrix` times a vector of length 1."""
        gain = np.zeros((len(joints), len(self.room)))
        gain[:, :-2] = np.linalg.norm(matrix, axis=-1)
        if self.chain is not None:
            moved = (self.chain.jacobian(joints) @ matrix).reshape(len(joints), 2, 3, -1)
            # No eigenvalue is above the greatest sum of a row's magnitudes.
            gain[:, -2:] = np.sqrt(np.abs(moved @ moved.swapaxes(2, 3)).sum(axis=3).max(axis=2))
        return gain / self.room

    def resolve(self, bend: Callable[[Floats], Floats]) -> None:
        """Add samples until a further acceleration, given by time, also sags less than `SAG`."""
        times, rates = self.times, np.empty(len(self.times))
        for part in chunks(np.ones(len(times), np.intp)):
            usage = self.usage(*self.scaled(self.trajectory(times[part]), bend(times[part])))
            rates[part] = np.sqrt(1.5 * usage / (8 * SAG))
        counts = np.ceil(np.maximum(rates[1:], rates[:-1]) * np.diff(times)).clip(1, 1000)
        step, index = spread(counts.astype(np.intp))
        self.times = np.append(times[step] + index * (np.diff(times) / counts)[step], times[-1])

    def slide(self, error: Floats, along: Floats, at: Floats) -> Floats:
        """How far to go from `at`, within 0 and 1, so that `error + slide · along` is small.

        Projection gives the least squares. Where that is not enough, its neighbours are tried.
        """
        squared = np.einsum("pk,pk->p", along, along) + 1e-30
        best = np.clip(-np.einsum("pk,pk->p", error, along) / squared, -at, 1 - at)
        usage = self.usage(error + best[:, None] * along)
        near = np.flatnonzero((usage > 0.8) & (usage < 3))
        if len(near):
            offsets = np.linspace(-1, 1, 17) / np.sqrt(squared[near, None])
            tries = np.column_stack([best[near, None] + offsets, np.zeros(len(near))])
            tries = np.clip(tries, -at[near, None], 1 - at[near, None])
            errors = error[near, None] + tries[:, :, None] * along[near, None]
            found = self.usage(errors.reshape(-1, error.shape[1])).reshape(tries.shape)
            best[near] = tries[np.arange(len(near)), found.argmin(axis=1)]
        return best

    def samples(
        self, starts: Floats, ends: Floats, least: int = 0
    ) -> Iterator[tuple[slice, Ints, Floats]]:
        """Chunks of blocks, with each sample's block in the chunk and its time.

        A block's samples are its ends and the gauge's times between, then `least` even ones.
        """
        low = np.searchsorted(self.times, starts, "right")
        counts = np.maximum(np.searchsorted(self.times, ends) - low, 0) + 2
        for part in chunks(counts + least):
            block, index = spread(counts[part] + least)
            start, end, beyond = starts[part][block], ends[part][block], index - counts[part][block]
            times = self.times[np.clip(low[part][block] + index - 1, 0, len(self.times) - 1)]
            times = np.where(beyond == -1, end, np.where(index == 0, start, times))
            if least:
                times = np.where(beyond < 0, times, start + (end - start) * (beyond + 0.5) / least)
            yield part, block, times

    def _sample_times(self) -> Floats:
        """A step δ keeps the sag, at most q̈·δ²/8, under `SAG`."""
        breaks, widths = self.part.breaks, np.diff(self.part.breaks)
        if not widths.all():
            return breaks
        travel = piece_bounds(self.part, 1).max(axis=1) * widths
        # The tool's levers change with the position, so long pieces are cut first.
        piece, index = spread(cuts := np.ceil(travel / _LONGEST_STEP + 1e-9).astype(np.intp))
        widths = (widths / cuts)[piece]
        starts = breaks[piece] + index * widths
        bends = piece_bounds(self.part, 2)[piece]
        rate = np.empty(len(piece))
        for part in chunks(np.ones(len(piece), np.intp)):
            columns = bends[part, None] * np.eye(bends.shape[1])
            middles = self.trajectory(starts[part] + widths[part] / 2)
            rate[part] = np.sqrt(1.1 * self.worst(middles, columns).max(axis=1) / (8 * SAG))
        step, index = spread(counts := np.ceil(rate * widths + 1e-9).astype(np.intp))
        return np.append(starts[step] + index * (widths / counts)[step], breaks[-1])
