"""The pipeline's calls into a dialect."""

from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from postproc.errors import InputError, PostprocError, ProfileError
from postproc.motion import Motion
from postproc.options import Progress, no_progress
from postproc.parallel import beside
from postproc.profile import Profile
from postproc.program.dialect import Dialect
from postproc.program.printout import Printout
from postproc.program.process_check import check_events, check_frames
from postproc.program.readback import Readback
from postproc.program.verdict import judge_program
from postproc.registry import Registry, blame
from postproc.result import Plan
from postproc.verify import Check, Findings, Scope
from postproc.verify.collision import check_collision
from postproc.verify.machine_limits import check_machine_limits

Target: TypeAlias = Dialect[Any]

# From so many blocks on, comparing them with the plan pays for a second process.
_LONG = 30_000
_LARGEST_FILE = 500_000_000


def choose_dialect(name: str, profile: Profile, registry: Registry) -> Target:
    """The dialect of that name, with its settings from the profile."""
    kind = registry.dialects.pick(name)
    # A profile may serve dialects that are not installed here, so only a near miss is an error.
    for table in set(profile.dialects) - set(registry.dialects):
        if get_close_matches(table.lower().replace("_", "-"), list(registry.dialects), 1) == [name]:
            raise ProfileError(
                "there is no such dialect, so its settings would be ignored",
                place=f"profile {profile.name}, dialect.{table}",
                remedy=f"Did you mean dialect.{name}?",
            )
    with registry.dialects.running(name):
        return kind(profile)


def emit(plan: Plan, target: Target, path: Path, progress: Progress = no_progress) -> Printout:
    """Print the program, read its text back and check that. Nothing is written."""
    target.progress = progress
    with blame(f"the dialect {target.name!r} of {type(target).__module__}"):
        target.accept_path(path)
        printout = target.write(plan, path)
        progress("read back", 0.0)
        printout = _read_back(plan, target, path, printout)
    progress("read back", 1.0)
    return replace(printout, dialect=target.name, standing=target.standing)


def _read_back(plan: Plan, target: Target, path: Path, printout: Printout) -> Printout:
    """The printout with the checks on its text."""
    try:
        found = target.read(path, printout.files.__getitem__)
    except InputError as error:
        check = Check(name="program_deviation", status="fail", detail=str(error))
        return replace(printout, checks=(check, *printout.checks))
    if found is None:
        detail = f"The dialect {target.name} has no reader, so its text was not read back."
        check = Check(name="program_deviation", status="not_checked", detail=detail)
        return replace(printout, checks=(check, *printout.checks))
    # A roll-over axis does not say in which turn it starts.
    turns = np.rint((plan.trajectory([0.0])[0] - found.points[0]) / (2 * np.pi))
    if (shift := 2 * np.pi * turns * plan.profile.machine.continuous).any():
        found = found.shifted(shift)
    compare = partial(target.execution.compare, plan, printout, found)
    with beside(lambda: tuple(compare()), long=len(found.points) > _LONG) as compared:
        findings = _judged(plan, target, found) if found.resolution.any() else None
        checks = (
            *compared(),
            *check_events(plan, target.events(plan), found),
            *check_frames(printout.program, found),
            *printout.checks,
        )
    return replace(printout, checks=checks, findings=findings or printout.findings)


def _judged(plan: Plan, target: Target, found: Readback) -> Findings:
    """The limits, as the program's own figures keep them."""
    motion = replace(target.execution.execute(found), first_tool=plan.moves[0].track.tool)
    # Timed blocks stay within the margin that the plan's proof of clearance left for them.
    judge = check_machine_limits if found.ramps_given else _with_clearance
    return judge_program(found, motion, plan.profile, Scope(planned=True), judge)


def _with_clearance(motion: Motion, profile: Profile, scope: Scope) -> Findings:
    found = check_machine_limits(motion, profile, scope)
    return replace(found, checks=found.checks + check_collision(motion, profile, scope).checks)


def dialect_for(
    path: Path, profile: Profile, registry: Registry, dialect: str | None = None
) -> Target | None:
    """The dialect that is named, or else the one that knows the file."""
    if dialect:
        return choose_dialect(dialect, profile, registry)
    names = []
    for name, kind in registry.dialects.items():
        if path.suffix.lower() in kind.suffixes and not path.is_dir():
            with registry.dialects.running(name):
                names += [name] * kind.recognises(load_file(path, 4096))
    # A site's own dialect goes before a built-in one, for the files that it can read.
    owners = registry.dialects.owners
    own = [name for name in names if owners[name].package != "postproc"]
    for name in own if len(names) > 1 else ():
        with suppress(PostprocError), registry.dialects.running(name):
            (target := choose_dialect(name, profile, registry)).read(path, load_file)
            return target
    names.sort(key=own.__contains__)
    return choose_dialect(names[0], profile, registry) if names else None


def load_file(path: Path, most: int = -1) -> bytes:
    """A program file from the disk, or its first bytes."""
    try:
        if most < 0 and path.stat().st_size > _LARGEST_FILE:
            raise InputError("a program may hold at most 500 MB", place=str(path))
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", place=str(path)) from None
