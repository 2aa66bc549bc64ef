"""The one list of checks, which judges any motion: planned, recorded, programmed or simulated."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from postproc.motion import Motion
from postproc.motion.thinning import thinned
from postproc.parallel import beside, sharing
from postproc.profile import Profile
from postproc.verify.collision import check_collision
from postproc.verify.deviation import check_deviation
from postproc.verify.feed import check_feed
from postproc.verify.findings import Findings, Stretch
from postproc.verify.machine_limits import check_machine_limits
from postproc.verify.scope import LIMITS, Scope
from postproc.verify.singularity import check_singularity
from postproc.verify.verdict import Check, not_checked


class Rule(NamedTuple):
    """A function that makes the checks of these names.

    One `of_geometry` needs joint positions and no derivatives, so it may get fewer samples. One
    that may run `apart`, in another process, has few stretches to send back.
    """

    names: tuple[str, ...]
    run: Callable[[Motion, Profile, Scope], Findings]
    of_geometry: bool = True
    apart: bool = False


CHECKS = (
    Rule((*LIMITS, "continuity"), check_machine_limits, of_geometry=False),
    Rule(("deviation",), check_deviation, of_geometry=False, apart=True),
    Rule(("feed",), check_feed, of_geometry=False),
    Rule(("singularity",), check_singularity),
    Rule(("collision",), check_collision, apart=True),
)
# From so many pieces on, a second process pays.
_LONG = 20_000


def verify(motion: Motion, profile: Profile, scope: Scope | None = None) -> Findings:
    """Judge a motion by every check that the scope covers. The others are marked as left out."""
    scope = scope or Scope()
    path = thinned(motion)
    runs = {r: partial(_run, r, path if r.of_geometry else motion, profile, scope) for r in CHECKS}
    long = sharing() and len(path.trajectory.breaks) > _LONG
    apart = [rule for rule in CHECKS[::-1] if long and rule.apart]
    with beside(lambda: [_with_curves(runs[rule]()) for rule in apart], long=long) as others:
        found = {rule: run() for rule, run in runs.items() if rule not in apart}
        found |= zip(apart, others(), strict=True)
    parts = [found[rule] for rule in CHECKS]
    checks = tuple(scope.apply(check) for part in parts for check in part.checks)
    judged = {check.name for check in checks if check.peaks}

    def curves() -> Iterator[Stretch]:
        left_out = {check.name for check in checks} - judged
        return (each for part in parts for each in part.stretches() if each.name not in left_out)

    window = parts[0].jerk_window if judged & {"jerk", "tcp_jerk"} else None
    return Findings(checks, curves, window, parts[0].reconstruction)


def _with_curves(found: Findings) -> Findings:
    """With its stretches computed, so that it can be pickled."""
    return replace(found, stretches=partial(tuple, list(found.stretches())))


def _run(rule: Rule, motion: Motion, profile: Profile, scope: Scope) -> Findings:
    if not any(map(scope.covers, rule.names)):
        unset = {name for name in rule.names if name == "feed" or name.startswith("tcp_")}
        names = (name for name in rule.names if name not in unset)
        return Findings(tuple(Check(name=name, status="not_checked") for name in names))
    if rule.of_geometry and motion.of_tool_point:
        detail = "The file holds no joint positions."
        return Findings(tuple(not_checked(name, detail) for name in rule.names))
    return rule.run(motion, profile, scope)
