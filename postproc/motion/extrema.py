"""Extreme values of piecewise polynomials, at every instant.

A polynomial lies between its least and greatest Bernstein coefficient, and takes the first and
last at its ends. Cutting a piece into eight closes the gap between the two 64-fold.
"""

from functools import cache
from math import comb, perm, prod

import numpy as np

from postproc.arrays import Floats
from postproc.motion.trajectory import Trajectory

DEGREE = 5
_PARTS = 8
_PRECISION = 1e-12
_CHUNK = 4096

_FROM_POWERS = np.array([[comb(i, k) / comb(DEGREE, k) for k in range(6)] for i in range(6)])


def _restriction(start: float, width: float) -> Floats:
    """Bernstein coefficients on [start, start + width] from those on [0, 1]."""
    shift = [[comb(k, i) * start ** max(k - i, 0) * width**i for k in range(6)] for i in range(6)]
    return _FROM_POWERS @ np.array(shift) @ np.linalg.inv(_FROM_POWERS)


_CUT = np.stack([_restriction(part / _PARTS, 1 / _PARTS) for part in range(_PARTS)], axis=1)


def bernstein(trajectory: Trajectory, order: int, pieces: slice = slice(None)) -> Floats:
    """A derivative's quintic Bernstein coefficients, as (6, pieces, joints)."""
    return _net(trajectory, order, pieces, cut=False)


def piece_bounds(trajectory: Trajectory, order: int) -> Floats:
    """A close upper bound of a derivative's magnitude on each piece, as (pieces, joints)."""
    nets = (_net(trajectory, order, pieces, cut=True) for pieces in _chunks(trajectory))
    return np.concatenate([np.abs(net, out=net).max(axis=0) for net in nets])


def travel_bounds(trajectory: Trajectory) -> Floats:
    """(pieces,) an upper bound of how far any joint travels: its Bernstein control polygon."""
    nets = (bernstein(trajectory, 0, pieces) for pieces in _chunks(trajectory))
    return np.concatenate([np.abs(net[1:] - net[:-1]).sum(axis=0).max(axis=1) for net in nets])


def _net(trajectory: Trajectory, order: int, pieces: slice, *, cut: bool) -> Floats:
    """Bernstein coefficients of whole pieces or, with `cut`, of all their parts."""
    powers = trajectory.coefficients[order:, pieces]
    count, shape = len(powers), powers.shape[1:]
    widths = trajectory.breaks[1:][pieces] - trajectory.breaks[:-1][pieces]
    scaled = powers * np.vander(widths, count, increasing=True).T[..., None]
    return (_matrix(order, count, cut) @ scaled.reshape(count, prod(shape))).reshape(-1, *shape)


@cache
def _matrix(order: int, count: int, cut: bool) -> Floats:
    matrix = _FROM_POWERS[:, :count] * [perm(k + order, order) for k in range(count)]
    # A part's last coefficient is the next one's first.
    return np.vstack([_CUT[:-1].reshape(-1, 6), _CUT[-1, -1]]) @ matrix if cut else matrix


def extremes(trajectory: Trajectory) -> tuple[Floats, Floats]:
    """Greatest and least position, velocity, acceleration and jerk, and when they occur.

    Both results have the shape (2, 4, joints): greatest first, then by order.
    """
    shape = (2, 4, trajectory.coefficients.shape[2])
    if len(trajectory.coefficients) == 2:
        return _polyline_extremes(trajectory)
    best, when = np.full(np.prod(shape), -np.inf), np.zeros(np.prod(shape))
    starts, widths = trajectory.breaks[:-1], np.diff(trajectory.breaks)
    for pieces in _chunks(trajectory):
        net = np.concatenate([bernstein(trajectory, order, pieces) for order in range(4)], axis=2)
        _raise(best, when, np.concatenate([net, -net], axis=2), starts[pieces], widths[pieces])
    return best.reshape(shape) * np.array([1, -1])[:, None, None], when.reshape(shape)


def _polyline_extremes(trajectory: Trajectory) -> tuple[Floats, Floats]:
    """`extremes` of straight pieces, which have them at their ends."""
    (starts, slopes), breaks = trajectory.coefficients, trajectory.breaks
    ends = np.vstack([starts, starts + slopes * np.diff(breaks)[:, None]])
    values, times = np.zeros((2, 2, 4, starts.shape[1]))
    for order, (samples, at) in enumerate(
        ((ends, np.append(breaks[:-1], breaks[1:])), (slopes, breaks))
    ):
        rows = np.array([samples.argmax(axis=0), samples.argmin(axis=0)])
        values[:, order], times[:, order] = np.take_along_axis(samples, rows, 0), at[rows]
    return values, times


def _chunks(trajectory: Trajectory) -> list[slice]:
    return [slice(i, i + _CHUNK) for i in range(0, len(trajectory.breaks) - 1, _CHUNK)]


def _raise(best: Floats, when: Floats, net: Floats, starts: Floats, widths: Floats) -> None:
    """Branch and bound: raise `best` to each column's maximum, and set `when`."""
    margin = _PRECISION * np.abs(net).max(axis=(0, 1))
    floor = np.maximum(best, np.maximum(net[0], net[-1]).max(axis=0))
    piece, column = np.nonzero(net.max(axis=0) >= floor)
    net, starts, widths = net[:, piece, column], starts[piece], widths[piece]
    while len(column):
        for values, times in ((net[0], starts), (net[-1], starts + widths)):
            np.maximum.at(best, column, values)
            holds = values == best[column]
            when[column[holds]] = times[holds]
        undecided = net.max(axis=0) > (best + margin)[column]
        net = (_CUT.reshape(-1, 6) @ net[:, undecided]).reshape(6, -1)
        widths = widths[undecided] / _PARTS
        starts = (starts[undecided] + np.arange(_PARTS)[:, None] * widths).ravel()
        widths = np.concatenate([widths] * _PARTS)
        column = np.concatenate([column[undecided]] * _PARTS)
