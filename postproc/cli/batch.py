"""Runs one job on many inputs, each by itself, and lists what became of them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

import click

from postproc.cli.inputs import Inputs
from postproc.cli.summary import line, outcome_line
from postproc.cli.workers import Task, run_all
from postproc.errors import PostprocError, UsageError
from postproc.ingest import counted
from postproc.registry import Registry
from postproc.report import IndexFormat, Outcome, Report, ReportFormat, wording
from postproc.report.files import check_destinations, write_together
from postproc.report.ledger import Ledger
from postproc.report.record import EXIT_STATUS, WORST_FIRST

DEFAULT_FORMATS = ("html", "json")
_NAMED = 5
_WIDEST_NAME = 40


@dataclass(frozen=True)
class Batch:
    tasks: tuple[Task, ...]
    indexes: Mapping[Path, IndexFormat]
    skipped: tuple[Path, ...]
    ledger: Ledger | None = None

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        folder: Path | None,
        reports: Sequence[Path],
        formats: Sequence[str],
        program_suffix: str | None = None,
    ) -> Self:
        """Give every input names of its own in the folder, which is made if it is missing."""
        if reports:
            remedy = "Give --output-dir FOLDER, and choose its reports with --report-format."
            raise UsageError("--report names one file, and a batch writes many", remedy=remedy)
        if folder is None:
            return cls(tuple(map(Task, inputs.paths)), {}, inputs.skipped)
        known = Registry().report_formats
        chosen = [known.pick(name) for name in dict.fromkeys(formats or DEFAULT_FORMATS)]
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"cannot be made a folder: {error.strerror}"
            raise UsageError(cause, place=str(folder), remedy="Choose another.") from error
        names, ledger = _Names(folder, inputs.paths), Ledger(folder)
        listed: list[ReportFormat] = [known.pick(DEFAULT_FORMATS[0]), *chosen]
        indexed = {form.suffixes[0]: form for form in listed if isinstance(form, IndexFormat)}
        while ledger.foreign(paths := names.claim("index", list(indexed))):
            pass  # An index can take any name, so a user's own page keeps its name.
        indexes = dict(zip(paths, indexed.values(), strict=True))
        check_destinations(indexes, inputs.paths)
        suffixes = [form.suffixes[0] for form in chosen]
        if program_suffix:
            suffixes = [f".report{each}" if each == program_suffix else each for each in suffixes]
        tasks = []
        for source in inputs.paths:
            paths = names.claim(source.stem, [*suffixes, *filter(None, [program_suffix])])
            tasks.append(Task(source, paths.pop() if program_suffix else None, tuple(paths)))
        ledger.guard(path for task in tasks for path in task.outputs)
        return cls(tuple(tasks), indexes, inputs.skipped, ledger)

    def run(self, job: Callable[..., Report], workers: int) -> int:
        """Show a line for each input, write the index, and return the worst exit status."""
        width = min(max(len(str(task.source)) for task in self.tasks), _WIDEST_NAME)
        outcomes: list[Outcome] = []
        try:
            for outcome in run_all(self.tasks, job, workers):
                outcomes.append(outcome)
                click.echo(outcome_line(outcome, width))
            pages = {path: form.render_index(outcomes) for path, form in self.indexes.items()}
            write_together(pages)
        finally:
            if self.ledger:
                self.ledger.record([*self.indexes, *(p for t in self.tasks for p in t.outputs)])
        counts = Counter[str](outcome.verdict for outcome in outcomes)
        verdicts = [verdict for verdict in WORST_FIRST if counts[verdict]]
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in reversed(verdicts))
        click.echo("\n" + line(counted(len(outcomes), "input"), tally))
        if self.skipped:
            names = wording.joined(self.skipped, most=_NAMED)
            click.echo(line("Skipped", f"{names}: No reader takes this kind of file."))
        if len({wording.seconds(each.jerk_window) for each in outcomes if each.jerk_window}) > 1:
            click.echo(
                line("Note", "Each input has its own jerk window; --jerk-window sets one for all.")
            )
        if self.indexes:
            click.echo(line("See", ", ".join(map(str, self.indexes))))
        else:
            click.echo(
                line("Reports", "None. --output-dir FOLDER writes one on each, and an index.")
            )
        return PostprocError.exit_status if verdicts[0] == "error" else EXIT_STATUS[verdicts[0]]


class _Names:
    """File names in one folder that differ from each other and the inputs in any letter case."""

    def __init__(self, folder: Path, inputs: Sequence[Path]) -> None:
        self.folder = folder
        self.taken = {str(path.resolve()).casefold() for path in inputs}

    def claim(self, stem: str, suffixes: Sequence[str]) -> list[Path]:
        for number in count(1):
            free = stem if number == 1 else f"{stem}_{number}"
            paths = [self.folder / f"{free}{suffix}" for suffix in suffixes]
            keys = {str(path.resolve()).casefold() for path in paths}
            if not keys & self.taken:
                break
        self.taken |= keys
        return paths
