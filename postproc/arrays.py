"""Array types for signatures, and work on rows."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]

_BLOCK = 16_384


def blockwise(function: Callable[..., Floats], *arrays: Floats) -> Floats:
    """A function of rows, applied to a block at a time so that its temporaries stay small."""
    if len(arrays[0]) <= _BLOCK:
        return function(*arrays)
    starts = range(0, len(arrays[0]), _BLOCK)
    return np.concatenate([function(*(rows[i : i + _BLOCK] for rows in arrays)) for i in starts])


def interpolate(at: Floats, nodes: Floats, rows: Floats) -> Floats:
    """`numpy.interp` for whole rows."""
    if len(nodes) == 1:
        return rows.repeat(len(at), axis=0)
    edge = np.searchsorted(nodes[1:-1], at, "right")
    begin, start = nodes[edge], rows.take(edge, axis=0)
    part = np.clip((at - begin) / np.maximum(nodes[edge + 1] - begin, 1e-300), 0, 1)
    return start + (rows.take(edge + 1, axis=0) - start) * part[:, None]


def envelope(rise: Floats, bounds: Floats) -> Floats:
    """The greatest values up to the bounds that change no faster than `rise`, which never falls."""
    return np.minimum(
        np.minimum.accumulate(bounds - rise) + rise,
        np.minimum.accumulate((bounds + rise)[::-1])[::-1] - rise,
    )
