"""Clamped B-splines with simple inner knots: basis (Cox-de Boor), evaluation and interpolation."""

from dataclasses import dataclass
from functools import cached_property
from math import perm

import numpy as np
from scipy.linalg.lapack import dgbsv

from postproc.arrays import Floats, Ints
from postproc.motion import Trajectory

# Equal control points at an end of a quintic that make velocity, acceleration and jerk zero.
RESTING = 4
# Spans that are handled at a time, so that temporary arrays stay in the cache.
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Knots:
    """On span i, a spline of degree k depends on the control points i to i + k."""

    breaks: Floats

    def __len__(self) -> int:
        return len(self.breaks) - 1

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.breaks)

    @cached_property
    def middles(self) -> Floats:
        return self.breaks[:-1] + self.widths / 2

    def padded(self, degree: int) -> Floats:
        return self.breaks.take(np.arange(-degree, len(self.breaks) + degree), mode="clip")

    def greville(self) -> Floats:
        """Where each control point of a quintic acts: the mean of its five inner knots."""
        return np.convolve(self.padded(4), np.ones(5), "valid") / 5

    def grid(self, per_span: int) -> Floats:
        """The breaks, and points that cut each span evenly."""
        inner = self.breaks[:-1, None] + self.widths[:, None] * (np.arange(per_span) / per_span)
        return np.append(inner, self.breaks[-1])

    def basis(self, degree: int, fractions: Floats, order: int, spans: Ints) -> Floats:
        """A derivative of the basis at fractions of some spans: (spans, fractions, degree + 1)."""
        powers = np.arange(order, degree + 1)
        monomials = fractions[:, None] ** (powers - order) * [perm(k, order) for k in powers]
        terms = self._polynomials[degree][order:].take(spans, axis=2)
        values = (monomials @ terms.reshape(len(terms), -1)).reshape(len(fractions), degree + 1, -1)
        return (values / self.widths[spans] ** order).transpose(2, 0, 1)

    def span_at(self, times: Floats) -> Ints:
        return np.searchsorted(self.breaks[1:-1], times, "right")

    def halved(self, spans: Ints) -> "Knots":
        """Halve some spans, and any other that would be over twice as long as its neighbour."""
        breaks, widths, split = self.breaks, self.widths, np.zeros(len(self), bool)
        split[spans] = True
        while True:
            after = np.where(split, widths / 2, widths)
            steep = np.zeros(len(widths), bool)
            steep[1:] = split[:-1] & (after[1:] > 2.5 * after[:-1])
            steep[:-1] |= split[1:] & (after[:-1] > 2.5 * after[1:])
            if not (steep & ~split).any():
                return Knots(np.sort(np.append(breaks, breaks[:-1][split] + widths[split] / 2)))
            split |= steep

    def basis_at(self, times: Floats) -> Floats:
        """The quintic basis on each time's span, as (times, 6)."""
        span = self.span_at(times)
        monomials = np.vander((times - self.breaks[span]) / self.widths[span], 6, increasing=True)
        return np.einsum("tp,pkt->tk", monomials, self._polynomials[5].take(span, axis=2))

    def curve(self, controls: Floats) -> Trajectory:
        """The spline with control points of shape (spans + degree, columns)."""
        count = len(self)
        degree = len(controls) - count
        # Differences from each span's first control point keep high derivatives accurate.
        columns = np.ascontiguousarray(controls.T)
        local = np.array([columns[:, k : k + count] for k in range(1, degree + 1)])
        local -= columns[:, :count]
        coefficients = np.einsum("pks,kcs->pcs", self._polynomials[degree][:, 1:], local)
        coefficients *= self._inverse_powers[: degree + 1]
        coefficients[0] += columns[:, :count]
        # Highest power first in memory, which is how SciPy evaluates it.
        return Trajectory(
            self.breaks, np.ascontiguousarray(coefficients[::-1].swapaxes(1, 2))[::-1]
        )

    def through(self, values: Floats) -> Floats:
        """Control points of the quintic, at rest at both ends, that takes values at the breaks.

        Rest leaves no freedom for the second break and the last but one.
        """
        count = len(self)
        rows = self._polynomials[5][0, :5, 2:-1]
        controls = np.zeros((count + 5, values.shape[1]))
        controls[-RESTING:] = travel = values[-1] - values[0]
        wanted = values[2:-2] - values[0]
        wanted[-2] -= rows[4, -2] * travel
        wanted[-1] -= (rows[3, -1] + rows[4, -1]) * travel
        band, size = np.zeros((7, count + 1)), count - 3
        for offset in range(5):
            band[6 - offset, offset : offset + size] = rows[offset]
        controls[RESTING:-RESTING] = dgbsv(2, 2, band[:, 2:-2], wanted)[2]
        controls += values[0]
        controls[-RESTING:] = values[-1]
        return controls

    def collocated(self, values: Floats) -> Floats:
        """Control points of the quintic that is at rest at zero at both ends.

        It takes the (spans - 3, columns) values at the Greville points of its other control points.
        This stays well conditioned where neighbouring spans differ much.
        """
        times, size = self.greville()[RESTING:-RESTING], len(values)
        columns = self.span_at(times)[:, None] + np.arange(6)
        band = np.zeros((16, size + 2 * RESTING))
        band[10 + RESTING + np.arange(size)[:, None] - columns, columns] = self.basis_at(times)
        controls = np.zeros((size + 2 * RESTING, values.shape[1]))
        controls[RESTING:-RESTING] = dgbsv(5, 5, band[:, RESTING:-RESTING], values)[2]
        return controls

    @cached_property
    def _inverse_powers(self) -> Floats:
        """(6, 1, spans) of the widths."""
        return np.ascontiguousarray(np.vander(1 / self.widths, 6, increasing=True).T[:, None])

    @cached_property
    def _polynomials(self) -> dict[int, Floats]:
        """By degree, from Cox-de Boor: (powers of the span's fraction, basis functions, spans)."""
        count = len(self)
        near = self.padded(4)[np.arange(10)[:, None] + np.arange(count)]
        near = (near - near[4]) / self.widths
        found = {degree: np.empty((degree + 1, degree + 1, count)) for degree in (4, 5)}
        for first in range(0, count, _BLOCK):
            block = slice(first, first + _BLOCK)
            found[4][..., block], found[5][..., block] = _cox_de_boor(near[:, block])
        return found


def _cox_de_boor(near: Floats) -> tuple[Floats, Floats]:
    """The quartic and quintic basis, from the (10, spans) knots round each span, scaled to it."""
    count = near.shape[1]
    lower = basis = np.ones((1, 1, count))
    for degree in range(1, 6):
        low, high = near[5 - degree : 5], near[5 : 5 + degree]
        scaled = basis / (high - low)
        rising = np.zeros((degree + 1, degree, count))
        rising[1:] = scaled
        rising[:-1] -= low * scaled
        lower, basis = basis, np.zeros((degree + 1, degree + 1, count))
        basis[:-1, :-1] = lower
        basis[:, :-1] -= rising
        basis[:, 1:] += rising
    return lower, basis
