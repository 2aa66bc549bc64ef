"""Time-optimal path parameterisation by reachability analysis (Pham and Pham, 2018), by toppra.

A path is cut into stages, with constant acceleration on each and the limits held in its middle.
`second` is (3, stages, columns), as in `PathConstraints`. `lengths` is (stages,) in the path
parameter s, and `caps` is (stages + 1,) upper bounds on ṡ² at the stages' ends.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from math import isnan
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from postproc.arrays import Floats, envelope

# Objectives over toppra's (u, y), for the backward and the forward pass.
_MOST_SPEED, _MOST_GAIN = np.array([1e-9, -1.0]), np.array([-1.0, -1e-9])
_FULL = 1 - 1e-7


def reachable(second: Floats, lengths: Floats, caps: Floats) -> Floats:
    """The caps, lowered to what twice the acceleration limits can reach from their neighbours."""
    by_acceleration = 2 * second[1].max(axis=1) + 1e-300
    gain = np.minimum(4 * lengths / by_acceleration, np.maximum(caps[:-1], caps[1:]))
    rise = np.concatenate([[0.0], np.cumsum(gain)])
    return np.minimum(caps, envelope(rise, caps) + 1e-12 * rise[-1])


def time_optimal(second: Floats, lengths: Floats, caps: Floats) -> Floats:
    """(stages + 1,) the greatest ṡ² from rest to rest, as parts y of the caps, or NaN.

    toppra's tolerances are absolute, so the caps should be `reachable`, and it gets stages of
    length ½, on which y grows by its u.
    """
    by_square, by_slope, viscous = second
    # Viscous friction is taken as a chord up to the cap, or left out where it helps.
    by_square = by_square + np.maximum(viscous, 0) / np.sqrt(caps[:-1] + caps[1:])[:, None]
    here = (by_square / 2 - by_slope / lengths[:, None]) * caps[:-1, None]
    ahead = (by_square / 2 + by_slope / lengths[:, None]) * caps[1:, None]
    here, ahead = (np.append(term, np.zeros_like(term[:1]), axis=0) for term in (here, ahead))
    grid = np.arange(len(caps)) / 2
    toppra, constraint = _toppra()
    path = SimpleNamespace(path_interval=(0.0, grid[-1]))
    solver = toppra.TOPPRA([constraint(ahead, here + ahead)], path, grid, solver_wrapper="seidel")
    solve, nan = solver.solver_wrapper.solve_stagewise_optim, np.nan
    # No linear program is needed for a stage that can stay at its caps, as most of a feed move can.
    free = ((here + ahead).max(axis=1) <= 1).tolist()
    highest, parts = [0.0] * len(caps), [0.0] * len(caps)
    for i in range(len(lengths) - 1, 0, -1):
        if free[i] and highest[i + 1] >= _FULL:
            highest[i] = 1.0
        else:
            highest[i] = max(solve(i, None, _MOST_SPEED, nan, nan, 0.0, highest[i + 1])[1], 0.0)
    for i in range(len(lengths) - 1):
        if free[i] and parts[i] >= _FULL and highest[i + 1] >= _FULL:
            parts[i + 1] = 1.0
        else:
            y = parts[i] * (1 - 1e-9)
            gain = solve(i, None, _MOST_GAIN, y, y, 0.0, highest[i + 1])[0]
            parts[i + 1] = highest[i + 1] if isnan(gain) else min(y + gain, highest[i + 1])
    return np.maximum(parts, 0)


@contextmanager
def _pyplot_deferred() -> Iterator[None]:
    """toppra imports pyplot for its own plots, which takes a fifth of a short job's time.

    It gets a stand-in that imports the real module on first use.
    """
    if "matplotlib" in sys.modules:
        yield
        return
    package, pyplot = ModuleType("matplotlib"), ModuleType("matplotlib.pyplot")
    vars(package).update(pyplot=pyplot)
    vars(pyplot).update(__getattr__=lambda name: getattr(import_module(pyplot.__name__), name))
    sys.modules.update({module.__name__: module for module in (package, pyplot)})
    try:
        yield
    finally:
        del sys.modules[package.__name__], sys.modules[pyplot.__name__]


@cache
def _toppra() -> tuple[Any, Any]:
    # Compiling its docstrings warns of their backslashes.
    with _pyplot_deferred(), warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        from toppra import algorithm, constraint

    class Given(constraint.LinearConstraint):  # type: ignore[misc]
        """a·u + b·y ≤ 1 and 0 ≤ y ≤ 1."""

        def __init__(self, a: Floats, b: Floats) -> None:
            super().__init__()
            self.identical, self._terms = True, (a, b)

        def compute_constraint_params(self, *_: Any) -> tuple[Floats | None, ...]:
            a, b = self._terms
            unit = np.tile([0.0, 1.0], (len(a), 1))
            return a, b, np.zeros_like(a), np.eye(a.shape[1]), np.ones(a.shape[1]), None, unit

    return algorithm, Given
