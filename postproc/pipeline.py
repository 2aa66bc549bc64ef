"""The stages in order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from postproc.advice import Adviser
from postproc.ik import resolve
from postproc.ingest import PathSource, clean, read
from postproc.ingest.process import map_events
from postproc.motion import Job, ResolvedPath
from postproc.options import Options
from postproc.profile import Profile, load_profile
from postproc.program import Target, choose_dialect, emit, fit_outputs, share_tolerance
from postproc.registry import Registry
from postproc.report import Report
from postproc.report.delivery import Delivery
from postproc.result import Plan
from postproc.site_checks import site_checks
from postproc.timing import join_in_line, keep_clear, schedule, time_outputs
from postproc.timing.transfers import from_home, plan_transfers
from postproc.verify import verify
from postproc.verify.scope import Scope, feed_part


def plan(
    source: PathSource, profile: Profile | str | Path, *, dialect: str | None = None, **choices: Any
) -> Plan:
    """Time a path and verify the result. `choices` are the fields of `Options` and of readers."""
    profile = profile if isinstance(profile, Profile) else load_profile(profile)
    registry = Registry.installed()
    target = choose_dialect(dialect, profile, registry) if dialect else None
    return _plan(source, profile, target, Options.from_keywords(choices), registry)


def convert(
    source: PathSource,
    profile: Profile | str | Path,
    *,
    dialect: str,
    output: str | Path,
    reports: Sequence[str | Path] = (),
    **choices: Any,
) -> Report:
    """Plan, then write the reports and, if every check passed, the program."""
    profile = profile if isinstance(profile, Profile) else load_profile(profile)
    options, registry = Options.from_keywords(choices), Registry()
    target = choose_dialect(dialect, profile, registry)
    delivery = Delivery.prepare(source, profile, output, reports, options, registry)
    with delivery.reporting_refusal():
        motion = _plan(source, profile, target, options, registry)
        program = emit(motion, target, Path(output), options.progress) if motion.passed else None
    return delivery.deliver(motion, program)


def _plan(
    source: PathSource,
    profile: Profile,
    target: Target | None,
    options: Options,
    registry: Registry,
) -> Plan:
    scope = Scope(hold_feed=feed_part(options.hold_feed))
    job = clean(read(source, profile, options, registry), profile, options)
    job = map_events(job, profile.process, target.accept if target else None)
    time = partial(_time, job, profile, target, options)
    tracks = plan_transfers(job, resolve(job, profile, options), profile, options, time)
    if target.from_home if target else profile.program_table().get("approach") == "home":
        tracks = from_home(job, tracks, profile, options, time)
    tracks = fit_outputs(tracks, profile, target)
    if target is None or target.execution.joins_rapids:
        tracks = join_in_line(tracks, corners=bool(target and target.execution.rounds_rapids))
    motion = time(tracks)
    options.progress("verifying", 0.0)
    found = verify(motion.motion, profile, scope)
    if found.check("collision").status == "fail" and (clear := keep_clear(motion, tracks, time)):
        motion, found = clear, verify(clear.motion, profile, scope)
    notes = job.warnings + profile.left_out(registry.dialects) + motion.notes
    motion = replace(
        motion,
        notes=notes,
        checks=found.checks,
        stretches=found.stretches,
        hold_feed=scope.hold_feed,
    )
    motion = Adviser(motion, target, motion.limits or profile.limits).advised()
    return replace(motion, checks=motion.checks + site_checks(motion, registry))


def _time(
    job: Job,
    profile: Profile,
    target: Target | None,
    options: Options,
    tracks: Sequence[ResolvedPath],
) -> Plan:
    constraints = share_tolerance(job, tracks, profile, target)
    timed = schedule(job, tracks, profile, constraints, options)
    limits = constraints.line_limits or constraints.limits
    return replace(time_outputs(timed, constraints.stops_for), limits=limits)
