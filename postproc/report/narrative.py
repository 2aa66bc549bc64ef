"""The sentences about a report that the summary and the report formats share."""

from collections.abc import Iterable

from postproc.motion import ToolChange
from postproc.report.record import Outcome, Report
from postproc.report.wording import against_limit, joined, label, seconds, sentence
from postproc.report.wording import figures as peak_figures
from postproc.verify import Check, Peak, Status

SCOPE = (
    "This report covers commanded or recorded motion, judged against the stated limits. "
    "It is not a safety certificate."
)
FINDINGS = {"fail": "Fails", "undecided": "Undecided", "warn": "Warning"}
_PACES = {
    "keep": "Never faster than the input; --timing optimal runs at the limits.",
    "optimal": "Runs at the machine's limits.",
    "feed": "Runs at the feed, and slower where a limit demands.",
}


def headline(report: Report) -> str:
    """The reason for the verdict."""
    if report.passed:
        return f"Every limit that was checked is kept.{_overlooked(report)}"
    causes = _causes(report)
    names = joined([label(check.name) for check in causes])
    if report.verdict == "undecided":
        return f"The data cannot settle {names}."
    if report.task == "convert":
        cause = "The machine cannot make this motion" if report.refused else f"It fails on {names}"
        return f"{cause}. No program was written."
    if all(_is_assumed(report, check) for check in causes):
        return f"It fails on {names}, where the profile only assumes a limit."
    return f"It fails on {names}."


def outcome(report: Report) -> Outcome:
    """The report as one entry of a batch, with the figure that matters most."""
    # Of a conversion that passed, only the cycle time is news.
    shown = _causes(report) if report.task == "check" or not report.passed else []
    peaks = [(check, check.worst) for check in shown if check.worst and is_limit(check.name)]
    if report.passed and len(peaks) > 1:
        peaks = [(check, peak) for check, peak in peaks if check.name != "position"]
    reason = headline(report)
    if peaks:
        check, peak = max(peaks, key=lambda pair: pair[1].usage or 0)
        reason = f"{label(check.name)} {against_limit(peak)}"
        reason += " (assumed)" * _is_assumed(report, check)
        if report.jerk_window and "jerk" in check.name:
            reason += f", mean over {seconds(report.jerk_window)}"
        if report.verdict == "fail":
            reason += f", at {place(report, peak.time)}"
        if others := [label(c.name) for c in shown if c is not check and not report.passed]:
            reason += f"; also {joined(others)}"
    elif report.passed and report.duration is not None:
        reason = cycle_time(report)[0]
    if report.passed and _overlooked(report):
        reason += f".{_overlooked(report)}"
    return Outcome(
        name=report.name,
        verdict=report.verdict,
        reason=reason,
        duration=report.duration,
        jerk_window=report.jerk_window,
        checks=report.checks,
    )


def is_limit(name: str) -> bool:
    """Whether a check's name is a key under [limits]."""
    return name in ("position", "velocity", "acceleration", "jerk") or _is_sampled(name)


def figures(report: Report, check: Check, peak: Peak) -> tuple[str, str, str]:
    """A peak's value, limit and unit. The limit of a position is the joint's whole range."""
    joints, limits = report.profile.joints, report.profile.limits
    if check.name != "position" or peak.subject not in joints:
        return peak_figures(peak)
    joint = joints.index(peak.subject)
    return peak_figures(peak, (limits.lower[joint], limits.upper[joint]))


def place(report: Report, time: float) -> str:
    """A time with its source row and program line."""
    row, line = report.row_at(time), report.line_at(time)
    parts = [] if report.duration is None else [f"{time:.3f} s"]
    parts += [] if row is None else [f"{report.row_name} {row}"]
    parts += [] if line is None else [f"program line {line}"]
    return ", ".join(parts)


def cycle_time(report: Report) -> list[str]:
    """The duration against the input's, then what set the pace."""
    if report.duration is None:
        return []
    text = seconds(report.duration)
    if report.input_duration:
        change = round(100 * (report.duration / report.input_duration - 1), 1) + 0.0
        text += f", against {seconds(report.input_duration)} in the input ({change:+.1f}%)"
    lines = [text, *filter(None, [_PACES.get(report.timing or "")])]
    if report.jerk_window:
        lines.append(f"The file is judged with jerk averaged over {seconds(report.jerk_window)}.")
    return lines


def findings(report: Report) -> dict[str, list[str]]:
    """What failed, is undecided or deserves a look, by heading."""
    found = {
        heading: _by_reason(_finding(report, c) for c in report.checks if c.status == status)
        for status, heading in FINDINGS.items()
    }
    found[FINDINGS["warn"]] += input_warnings(report)
    return found


def input_warnings(report: Report) -> tuple[str, ...]:
    """Those of the notes that say what looks wrong in the input."""
    return report.motion.job.warnings if report.motion and report.motion.job else ()


def reasons(checks: Iterable[Check], status: Status) -> list[str]:
    """The checks that have a status, each with its cause or remedy."""
    return _by_reason((label(c.name), c.detail) for c in checks if c.status == status)


def assumptions(report: Report) -> list[str]:
    """What the profile assumes, as far as a check leaned on it."""
    profile = report.profile
    judged = {check.name: check for check in report.checks if check.peaks or report.refused}
    found = [
        (label(name), profile.limits.sources[name].text)
        for name, check in judged.items()
        if _is_assumed(report, check)
    ]
    if "torque" in judged:
        found += _assumed_payloads(report)
    if profile.machine.dynamics and profile.machine.assumed_inertias and "torque" in judged:
        found.append(("inertias", profile.machine.assumed_inertias))
    if report.scene and report.scene.floor_assumed:
        found.append(("floor", "The arm's mounting plane, until cell.floor is set"))
    if profile.example:
        found.append(("machine", "This profile is an example, not a real machine."))
    return _by_reason(found)


def _assumed_payloads(report: Report) -> list[tuple[str, str]]:
    """Those of the tools that the motion uses."""
    motion, found = report.motion, []
    numbers: list[int | None] = [None]
    if motion:
        numbers = [move.track.tool for move in motion.moves] or [motion.first_tool]
        numbers += [each.event.tool for each in motion.events if isinstance(each.event, ToolChange)]
    for mounted in {each.tool: each for each in map(report.profile.with_tool, numbers)}.values():
        dynamics = mounted.machine.dynamics
        if dynamics and dynamics.payload and dynamics.payload_assumed:
            key = "tool" if mounted.tool is None else f"tools.{mounted.tool}"
            text = f"The rated {dynamics.payload.mass:g} kg, until {key}.mass is set"
            found.append(("payload", text))
    return found


def claims(report: Report) -> dict[str, str]:
    """What is known of the trajectory, of the program and of the machine. Each stands alone."""
    program = report.program
    if report.task != "convert" or program is None:
        return {}
    trajectory = "C³ and inside its joint limits: proven at every instant."
    judged = [c.name for c in report.checks if c.peaks and c.status != "not_checked"]
    if sampled := [label(name) for name in judged if _is_sampled(name)]:
        trajectory += f" Sampled, with refined peaks: {joined(sampled)}."
    machine = program.standing
    expected = program.expected_duration
    if expected is not None and seconds(expected) != seconds(report.duration or 0):
        machine += f" Expect {seconds(expected)}, without the approach."
    printed = "Not checked: its text was not read back."
    if program.read_back:
        printed = "Describes that trajectory: checked by reading its text back."
    if report.on_file:
        printed += " The figures are those of its printed positions."
    return {
        "Trajectory": trajectory,
        "Program": printed,
        "Machine": machine.strip(),
    }


def _by_reason(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Things with one reason share a line."""
    names: dict[tuple[str, str], list[str]] = {}
    for name, reason in pairs:
        names.setdefault((reason, "" if reason else name), []).append(name)
    return [
        f"{joined(each)}: {sentence(reason)}" if reason else each[0]
        for (reason, _), each in names.items()
    ]


def _causes(report: Report) -> list[Check]:
    return [check for check in report.checks if check.status == report.verdict]


def _overlooked(report: Report) -> str:
    """A limit at the tool point is set on purpose, so a pass without it must say so."""
    skipped = [c.name for c in report.checks if c.status == "not_checked" and not report.only]
    names = [label(name) for name in skipped if name.startswith("tcp_")]
    return f" {sentence(f'{joined(names)} could not be checked')}" if names else ""


def _finding(report: Report, check: Check) -> tuple[str, str]:
    if check.worst and check.status == "fail" and not check.detail.startswith("At "):
        return f"{label(check.name)} at {place(report, check.worst.time)}", check.detail
    return label(check.name), check.detail


def _is_assumed(report: Report, check: Check) -> bool:
    source = report.profile.limits.sources.get(check.name)
    return bool(source and source.assumed)


def _is_sampled(name: str) -> bool:
    return name == "torque" or name.startswith("tcp_")
