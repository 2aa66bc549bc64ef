"""What a controller asks of the timing."""

from dataclasses import dataclass
from typing import Protocol

from postproc.arrays import Floats
from postproc.motion.events import Event
from postproc.motion.limits import Limits
from postproc.motion.resolved import Budget


class Rounding(Protocol):
    """The numbers to which a program rounds a position."""

    @property
    def step(self) -> Floats:
        """(words,) the last printed decimal of each."""

    def sensitivity(self, joints: Floats) -> Floats:
        """Derivative of the joints by the words: (joints, words), or that for each point."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ControllerConstraints:
    """Settled before timing, so that the program can be written inside the tolerance.

    An execution model states them for each track. The timing gets the strictest of those, with
    the `budgets` filled in. The defaults reserve nothing.

    Attributes:
        limits: the profile's, less any headroom that the controller needs.
        line_limits: higher ones that hold along straight lines in joint space, where the
            controller needs less headroom. None if `limits` hold there too.
        coordinates: the words to which positions are rounded.
        shortest_block: seconds. Moves last whole multiples of it.
        shortest_move: seconds. A shorter move from rest to rest is slowed to last this long.
        chord_errors: how many times the shortest block's chord error to reserve. More than 1
            leaves room for the controller's blending.
        share: the least part of the tolerance to reserve beside rounding.
        stops_for: kinds of event that the controller runs only at rest.
        switch_step: seconds to which the time of an output in motion is rounded. 0 where a
            block can end at any output.
        notes: what the user should know, such as a default that was widened.
        budgets: each track's tolerance, divided between the fit and the program.
    """

    limits: Limits
    line_limits: Limits | None = None
    coordinates: Rounding | None = None
    shortest_block: float = 0.0
    shortest_move: float = 0.0
    chord_errors: float = 1.0
    share: float = 0.01
    stops_for: tuple[type[Event], ...] = ()
    switch_step: float = 0.0
    notes: tuple[str, ...] = ()
    budgets: tuple[Budget, ...] = ()
