"""Execution models: what a controller needs of a motion, and what it makes of a program.

A dialect knows a controller's spelling, and its execution model knows how the controller moves.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from postproc.arrays import Floats
from postproc.errors import UsageError
from postproc.motion import ControllerConstraints, Motion, ResolvedPath
from postproc.profile import Profile
from postproc.program.coordinates import Coordinates
from postproc.program.instructions import Approach, Blocks, Program
from postproc.program.printout import Printout
from postproc.program.proof import check_readback
from postproc.program.readback import Readback
from postproc.program.trace import WordsOf, trace
from postproc.result import Plan
from postproc.verify import Check

# The limits that a controller keeps by itself when it plans the ramps.
RAMPS = ("acceleration", "jerk", "torque", "tcp_acceleration", "tcp_jerk")


@dataclass(frozen=True)
class Prediction:
    """What to expect of a program on its controller.

    Attributes:
        duration: seconds without the approach, or None if the model cannot tell.
        notes: what the user should know, a sentence each.
        setup: the controller's settings that the limits need, a sentence each.
    """

    duration: float | None = None
    notes: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()


class ExecutionModel:
    """A controller that runs each block in its programmed time. Subclasses model the others.

    Attributes:
        joins_rapids: the timing may run from a rapid into a feed move in line without a rest.
        rounds_rapids: it may also round a corner between the two, within the tolerance.

    Args:
        words_of: the program's words with a given tool mounted, if it is made of `Blocks`.
    """

    joins_rapids = True
    rounds_rapids = False

    def __init__(self, profile: Profile, words_of: WordsOf | None = None) -> None:
        self.profile, self._words_of = profile, words_of

    def words_of(self, tool: int | None) -> Coordinates:
        if self._words_of is None:
            raise UsageError("this execution model was given no coordinates for blocks")
        return self._words_of(tool)

    @cached_property
    def words(self) -> Coordinates:
        """With the profile's own tool."""
        return self.words_of(None)

    def constraints(self, track: ResolvedPath) -> ControllerConstraints:
        """What to reserve of a track's tolerance, and what else the timing must respect."""
        return ControllerConstraints(limits=self.profile.limits)

    def feed_lengths(self, steps: Floats, run: Blocks) -> Floats:
        """(n,) the length of each (n, words) step to which a feed applies.

        In tool-tip mode its group is X, Y and Z. Axes outside the group count only where none
        inside it moves.
        """
        whole = np.linalg.norm(steps, axis=1)
        if run.feed_axes is None and not run.tip:
            return whole
        group = np.arange(steps.shape[1]) < 3 if run.feed_axes is None else run.feed_axes
        inside = np.linalg.norm(steps * group, axis=1)
        return np.where(inside > 0, inside, whole)

    def block_times(self, steps: Floats, asked: Floats, run: Blocks) -> Floats:
        """(n,) seconds for the run's feeds or durations. A block without travel takes none."""
        if run.durations is None:
            return 60 * self.feed_lengths(steps, run) / asked
        return asked if run.upper is not None else asked * steps.any(axis=1)

    def trace(self, program: Program, machine_words: Coordinates | None = None) -> Readback:
        """The joint positions that the instructions command."""
        return trace(program, self.profile, self.words_of, self.block_times, machine_words)

    def compare(self, plan: Plan, printout: Printout, found: Readback) -> tuple[Check, ...]:
        """Checks that the motion read from the text is the plan's."""
        return check_readback(plan, printout.times, found)

    def execute(self, found: Readback) -> Motion:
        """The motion to expect of the machine."""
        motion = Motion.from_blocks(
            found.times,
            found.points,
            found.lines,
            resolution=found.resolution,
            events=found.events or (),
            first_tool=next((a.tool for a in found.program or () if isinstance(a, Approach)), None),
            left_to_control=() if found.ramps_given else RAMPS,
        )
        if found.curve is None:
            return motion
        middles = (found.curve.breaks[:-1] + found.curve.breaks[1:]) / 2
        blocks = np.searchsorted(found.times, middles).clip(0, len(found.lines) - 1)
        return replace(motion, trajectory=found.curve, lines=found.lines[blocks])


class BlockModel(ExecutionModel, ABC):
    """A model that also chooses the instructions that suit its controller."""

    @abstractmethod
    def build(self, plan: Plan) -> Program:
        """The plan as instructions, which begin with an `Approach`."""

    def approach(self, plan: Plan, time: float, tool: int | None) -> Approach:
        """The way to where the plan is at a time, with that tool mounted."""
        joints = plan.trajectory([time])
        return Approach(self.words_of(tool).rounded(joints)[0], joints[0], tool=tool)

    def predict(self, program: Program, plan: Plan) -> Prediction:
        """Of a program that `build` made."""
        return Prediction()
