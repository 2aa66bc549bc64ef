"""All limits of a move as linear constraints on the squared path speed x = u̇², as in TOPP-RA.

`postproc.limits.limit` has the formulas, and each kind of limit gives its own terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from postproc.arrays import Floats, Ints
from postproc.limits import JointStates, RateLimit
from postproc.timing.reference import ReferencePath


@dataclass(frozen=True, eq=False)
class PathConstraints:
    """At (groups, points) of a path. A product of 1 is the limit.

    Columns are one-sided: each joint's upper limit, each joint's lower, then torque and the tool.

    Attributes:
        speed: (groups, points), times x, at most 1.
        second: (3, groups, points, columns), times x, x′ and √x, at most 1.
        third: (3, groups, points, columns), times x, x′ and x″, at most 1/√x.
    """

    speed: Floats
    second: Floats
    third: Floats


def path_constraints(
    reference: ReferencePath,
    limits: Sequence[RateLimit],
    path: JointStates,
    groups: Ints,
    edges: Floats,
) -> PathConstraints:
    """From Q, Q′, Q″ and Q‴ at some points.

    Args:
        groups: (groups, points) indices of the points that lie on each of some consecutive spans.
        edges: (groups + 1,) the path parameters at which those spans begin and end.
    """
    found = [limit.path_terms(path, groups) for limit in limits]
    if reference.feed_limit:
        feeds = reference.feeds.least(edges[:-1], edges[1:])
        found.append(reference.feed_limit.path_terms(path, groups, feeds))
    speed, second, third = ([terms for order, terms in found if order == k] for k in (1, 2, 3))
    if caps := reference.speed_caps:
        speeds = np.linalg.norm(path[1] * reference.scale, axis=1)[groups]
        speed.append((speeds / caps.least(edges[:-1], edges[1:])[:, None]) ** 2)
    return PathConstraints(
        np.max(speed, axis=0), np.concatenate(second, axis=3), np.concatenate(third, axis=3)
    )
