"""Proves a motion's clearances phase by phase, and finds where it comes nearest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np

from postproc.arrays import Bools
from postproc.cell.clearance import Contact, first_violation, nearest, violations
from postproc.cell.pairs import Category
from postproc.cell.scene import Scene
from postproc.cell.sweeps import Sweep, sweeps
from postproc.motion import Motion
from postproc.verify.collision.margins import Margins
from postproc.verify.collision.phases import Phase, State, phases

CATEGORIES: tuple[Category, ...] = get_args(Category)
# Seconds to which the beginning of an overlap is found.
_INSTANT = 2e-3
# Sweeps that all phases together may keep.
_KEPT = 24


class Approach(NamedTuple):
    """A contact, with the clearance that held then and the allowance on top of it, in metres."""

    contact: Contact
    category: Category
    clearance: float
    allowance: float
    violated: bool

    @property
    def spare(self) -> float:
        return self.contact.distance - self.clearance - self.allowance


class PhaseProof:
    """`violations` are in order of time, at most one for each pair in a short interval."""

    def __init__(self, margins: Margins) -> None:
        self.margins, self.pairs = margins, margins.pairs
        self._kept: list[Sweep] = []
        self.violations = self._violations()
        if self.violations and margins.ease(list({found.pair for found in self.violations})):
            self._kept = []
            self.violations = self._violations()

    def _sweeps(self) -> Iterator[Sweep]:
        """The search for the least distance needs them again, so a few are kept."""
        if self._kept:
            yield from self._kept
            return
        curve, phase = self.margins.motion.trajectory, self.margins.phase
        first: list[Sweep] = []
        most = _KEPT * (phase.end - phase.start) / (curve.duration or 1)
        for sweep in sweeps(self.pairs, curve, phase.start, phase.end, self.margins.cuts):
            if len(first) <= most:
                first.append(sweep)
            yield sweep
        self._kept = first if len(first) <= most else []

    def _violations(self) -> list[Contact]:
        return [c for sweep in self._sweeps() for c in violations(sweep, self.margins.of(sweep))]

    def approach(self, contact: Contact, *, violated: bool) -> Approach:
        pair, time = self.pairs.pairs[contact.pair], np.array([contact.time])
        allowance = self.margins.allowance.at(time)[0, contact.pair]
        margin = self.margins.at(time)[0, contact.pair]
        clearance = pair.margin if margin >= pair.margin + allowance else margin - allowance
        return Approach(contact, pair.category, float(clearance), float(allowance), violated)

    def closest(self) -> Iterator[Approach]:
        """The least distance of each category. If it is broken, that among the pairs at fault."""
        kinds = np.array([CATEGORIES.index(pair.category) for pair in self.pairs.pairs])
        faulty = np.isin(np.arange(len(kinds)), [found.pair for found in self.violations])
        counts = faulty | ~np.isin(kinds, kinds[faulty])
        search = nearest(len(CATEGORIES))
        for sweep in self._sweeps():
            margins = self.margins.of(sweep)
            apart = (margins >= 0) | (margins == self.pairs.margins)
            search.run(sweep, np.where(counts & apart, kinds, -1))
        for kind in range(len(CATEGORIES)):
            found = [
                self.approach(c, violated=True) for c in self.violations if kinds[c.pair] == kind
            ]
            least = search.found.get(kind)
            if least and not found:
                yield self.approach(least, violated=False)
            elif found:
                found += [self.approach(least, violated=True)] if least else []
                worst = min(found, key=lambda approach: approach.spare)
                if worst.contact.distance <= 0 and worst.category != "floor":
                    first = self._first_touch(kinds == kind) or worst.contact
                    worst = self.approach(first._replace(distance=0.0), violated=True)
                yield worst

    def _first_touch(self, among: Bools) -> Contact | None:
        """The first interval with an overlap of one of these pairs, narrowed by bisection."""
        curve = self.margins.motion.trajectory
        for sweep in self._sweeps():
            margins = np.where(among, np.minimum(self.margins.of(sweep), 0), -np.inf)
            if found := violations(sweep, margins):
                first = found[0]
                row = max(int(np.searchsorted(sweep.times[:, 0], first.time)) - 1, 0)
                clear = float(sweep.times[row, 0])
                while first.time - clear > _INSTANT:
                    middle = (clear + first.time) / 2
                    earlier = first_violation(
                        sweeps(self.pairs, curve, clear, middle), margins[row]
                    )
                    first, clear = (earlier, clear) if earlier else (first, middle)
                return first
        return None


@dataclass(frozen=True, eq=False)
class Proof:
    """`parts` leaves out the phases in which nothing can collide."""

    phases: tuple[Phase, ...]
    parts: tuple[PhaseProof, ...]

    @property
    def clear(self) -> bool:
        return not any(part.violations for part in self.parts)

    @property
    def violations(self) -> list[Approach]:
        return [p.approach(c, violated=True) for p in self.parts for c in p.violations]

    @cached_property
    def closest(self) -> tuple[Approach, ...]:
        """One for each category that has pairs: the worst violation, or else the least distance."""
        found = [approach for part in self.parts for approach in part.closest()]
        found.sort(key=lambda each: (not each.violated, each.contact.distance))
        return tuple({each.category: each for each in reversed(found)}.values())[::-1]


def prove(motion: Motion, scene: Scene, state: State | None = None) -> Proof:
    """A motion that is one transfer of a job comes with the `state` of the cell at its start."""
    found = tuple(phases(motion, scene, state))
    paired = ((phase, phase.state.pairs()) for phase in found)
    margins = (Margins(motion, p, pairs, transfer=bool(state)) for p, pairs in paired if pairs)
    return Proof(found, tuple(map(PhaseProof, margins)))
