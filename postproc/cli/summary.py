"""What the terminal shows of a report. It reads the same without colour, in 80 columns."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from postproc.cli.layout import MARGIN, paragraph
from postproc.report import Outcome, Report, narrative, wording
from postproc.report.wording import joined, label, printable
from postproc.verify import Check

COLOURS = {"pass": "green", "fail": "red", "error": "red", "warn": "yellow", "undecided": "yellow"}
# Why these are not checked lies in the nature of the job, so the details are left to the reports.
_SELF_EVIDENT = ("continuity", "deviation", "program_deviation")
_MOST_FILES = 3
_WIDTH = 80


def summary(report: Report, report_paths: Sequence[Path] = ()) -> str:
    """The verdict, the limits, what to keep in mind, and the files that were written."""
    title = f"{Path(report.name).name} on {report.profile.name}"
    opening = {
        report.verdict.upper(): [title, narrative.headline(report)],
        "Cycle time" if report.task == "convert" else "Duration": narrative.cycle_time(report),
    }
    caveats = {
        "Not checked": _unchecked(report),
        "Assumed": narrative.assumptions(report),
        "Read": ["; ".join(report.reading)],
        "Repaired": report.repairs,
        "Judged as": [report.reconstruction],
        "Note": [note for note in report.notes if note not in narrative.input_warnings(report)],
    }
    blocks = [
        _section(opening),
        _table(report),
        _section(narrative.findings(report)),
        _section(caveats),
        _section({name: [text] for name, text in narrative.claims(report).items()}),
        _section({"Wrote": [_written(report, report_paths)]}),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def outcome_line(outcome: Outcome, name_width: int) -> str:
    """One input of a batch, on one line that a terminal may fold."""
    reason = outcome.reason.removeprefix(outcome.name).lstrip(":, ")
    if outcome.program:
        reason += f" → {outcome.program.name}"
    name = printable(outcome.name).ljust(name_width)
    return f"{_heading(outcome.verdict.upper(), len('UNDECIDED '))}{name}  {printable(reason)}"


def line(heading: str, text: str) -> str:
    """A text beside its heading, folded to the summary's width."""
    return paragraph(_heading(heading, 0), text)


def _heading(text: str, width: int) -> str:
    statuses = {heading: status for status, heading in narrative.FINDINGS.items()}
    colour = COLOURS.get(statuses.get(text, text.lower()))
    return click.style(text, fg=colour, bold=True) + " " * (width - len(text))


def _section(items: Mapping[str, Sequence[str]]) -> list[str]:
    """A heading stands once, beside the first of its items."""
    return [
        line("" if index else heading, text)
        for heading, texts in items.items()
        for index, text in enumerate(filter(None, texts))
    ]


def _unchecked(report: Report) -> list[str]:
    if report.only:
        return [f"Everything but {joined([label(name) for name in report.only])}."]
    plain = [c for c in report.checks if c.status == "not_checked" and c.name in _SELF_EVIDENT]
    explained = narrative.reasons((c for c in report.checks if c not in plain), "not_checked")
    names = joined([label(check.name) for check in plain])
    return [names and f"{names}: Not defined for this kind of input.", *explained]


def _written(report: Report, report_paths: Sequence[Path]) -> str:
    program = report.program if report.task == "convert" else None
    names = list(map(str, program.digests)) if program else []
    if len(names) > _MOST_FILES:
        names = [f"{names[0]} with {len(names) - 1} more files"]
    return ", ".join([*names, *map(str, report_paths)])


def _table(report: Report) -> list[str]:
    """A row for each check with a peak to show. The claims speak for those of the program."""
    checks = [c for c in report.checks if c.status != "pass" or not c.name.startswith("program_")]
    rows = [row for check in checks if (row := _row(report, check))]
    if not rows:
        return []
    rows.insert(0, ("", "Peak", "Limit", "", "Margin", "", "Worst at"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        f"{name:<{max(widths[0], MARGIN - 1)}} {value:>{widths[1]}}  {limit:>{widths[2]}} "
        f"{unit:<{widths[3]}} {margin:>{widths[4]}}  "
        f"{click.style(status.ljust(widths[5]), fg=COLOURS.get(status.lower()))}  {subject}"
        for name, value, limit, unit, margin, status, subject in rows
    ]
    lines = [_folded(text, row[-1]) for text, row in zip(lines, rows, strict=True)]
    lines[0] = click.style(click.unstyle(lines[0]), dim=True)
    others = [label(c.name) for c in checks if c.status == "pass" and not _row(report, c)]
    return lines + _section({"Also passed": [joined(others)]})


def _folded(row: str, subject: str) -> str:
    """A subject that does not fit, such as a pair of bodies, gets a line of its own."""
    if len(click.unstyle(row)) <= _WIDTH or not subject:
        return row
    return f"{row.removesuffix(subject).rstrip()}\n{subject:>{_WIDTH}}"


def _row(report: Report, check: Check) -> tuple[str, ...]:
    # The steps that continuity allows are rounding, and their sizes tell a reader nothing.
    if not (peak := check.worst) or check.status == "not_checked" or check.name == "continuity":
        return ()
    status = check.status if check.status == "pass" else check.status.upper()
    figures = *narrative.figures(report, check, peak), wording.margin(peak)
    return tuple(
        map(printable, (label(check.name), *figures, status, peak.subject.removesuffix("_joint")))
    )
