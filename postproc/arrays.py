"""Array types for signatures, and work on rows."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]

_BLOCK = 16_384


def blockwise(function: Callable[..., Floats], *arrays: Floats | Ints) -> Floats:
    """A function from rows to rows, applied to a block at a time to keep temporaries small."""
    if len(arrays[0]) <= _BLOCK:
        return function(*arrays)
    first = function(*(rows[:_BLOCK] for rows in arrays))
    result = np.empty_like(first, shape=(len(arrays[0]), *first.shape[1:]))
    result[:_BLOCK] = first
    for start in range(_BLOCK, len(result), _BLOCK):
        block = slice(start, start + _BLOCK)
        result[block] = function(*(rows[block] for rows in arrays))
    return result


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
