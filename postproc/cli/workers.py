"""Runs the tasks of a batch in other processes, so that none can take the rest with it."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path

from postproc.cli.shared import INTERRUPTED, terminating_cleanly
from postproc.errors import InfeasibleError, PostprocError
from postproc.parallel import pool
from postproc.report import Outcome, Report, narrative


@dataclass(frozen=True)
class Task:
    """One input with the files that it gets."""

    source: Path
    program: Path | None = None
    reports: tuple[Path, ...] = ()

    @property
    def outputs(self) -> tuple[Path, ...]:
        return (*filter(None, [self.program]), *self.reports)

    def run(self, job: Callable[..., Report]) -> Outcome:
        name = str(self.source)
        try:
            output = {"output": self.program} if self.program else {}
            report = job(self.source, reports=self.reports, **output)
        except InfeasibleError as error:
            return Outcome(name=name, verdict="fail", reason=str(error), reports=self.reports)
        except PostprocError as error:
            return Outcome(name=name, verdict="error", reason=str(error))
        except Exception as error:
            reason = f"Internal error, {type(error).__name__}: {error}. Run it alone to see where."
            return Outcome(name=name, verdict="error", reason=reason)
        program = self.program if report.passed else None
        return replace(narrative.outcome(report), name=name, program=program, reports=self.reports)


def run_all(tasks: Sequence[Task], job: Callable[..., Report], workers: int) -> Iterator[Outcome]:
    """In the order of the tasks. A worker that dies takes only its own task with it."""
    done = 0
    while done < len(tasks):
        try:
            for outcome in _in_pool(tasks[done:], job, workers):
                done += 1
                yield outcome
        except BrokenProcessPool:
            try:
                yield from _in_pool(tasks[done : done + 1], job, 1)
            except BrokenProcessPool:
                reason = "Its process died, perhaps for lack of memory. Run it alone."
                yield Outcome(name=str(tasks[done].source), verdict="error", reason=reason)
            done += 1


def _in_pool(tasks: Sequence[Task], job: Callable[..., Report], workers: int) -> Iterator[Outcome]:
    with pool(min(workers, len(tasks))) as executor:
        for future in [executor.submit(_work, task, job) for task in tasks]:
            yield future.result()


def _work(task: Task, job: Callable[..., Report]) -> Outcome:
    try:
        with terminating_cleanly():
            return task.run(job)
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)
