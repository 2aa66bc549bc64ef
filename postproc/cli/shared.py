"""The options and the running of a job, as `convert` and `check` share them."""

import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from postproc.cli.progress import progress_bar
from postproc.cli.summary import line, summary
from postproc.errors import InfeasibleError, UsageError
from postproc.ingest import reader_options
from postproc.parallel import processes
from postproc.registry import Registry
from postproc.report import Report

FILE = click.Path(path_type=Path, readable=False)
INTERRUPTED = 128 + signal.SIGINT
_ARGUMENTS = "postproc.arguments"


class JobCommand(click.Command):
    """Takes input files, a profile, reports and batches, and the options that readers declare."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        names = {parameter.name for parameter in (*own, *_LEADING, *_TRAILING)}
        reading = [option for option in self._reading if option.name not in names]
        count = len(self.params)
        return [*_LEADING, *own[:count], *reading, *_TRAILING, *own[count:]]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.params = {name: value for name, value in ctx.params.items() if value is not None}
        ctx.params["command"] = shlex.join(["postproc", str(self.name), *ctx.meta[_ARGUMENTS]])
        _check_report_options(ctx.params)
        try:
            with terminating_cleanly():
                ctx.exit(super().invoke(ctx))
        except KeyboardInterrupt:
            click.echo("\nInterrupted. No file was left half written.", err=True)
            sys.exit(INTERRUPTED)

    @cached_property
    def _reading(self) -> list[click.Option]:
        return [
            click.Option(
                [option.flag, option.name],
                metavar="|".join(option.choices) or option.metavar,
                help=option.help,
            )
            for option in reader_options(Registry())
        ]


@contextmanager
def terminating_cleanly() -> Iterator[None]:
    """Treat a request to terminate like Ctrl-C, so that unfinished files are removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def run_one(
    job: Callable[..., Report], source: Path, reports: Sequence[Path], jobs: int | None
) -> int:
    """Run the job on a single input, show its summary and return the exit status."""
    try:
        with progress_bar() as progress, processes(jobs):
            report = job(source, reports=reports, progress=progress)
    except InfeasibleError:
        if reports:
            click.echo(line("Wrote", ", ".join(map(str, reports))))
        raise
    click.echo(summary(report, reports))
    return report.exit_status


def _check_report_options(given: Mapping[str, Any]) -> None:
    if given["formats"] and "output_dir" not in given:
        remedy = "Give --output-dir FOLDER too, or name one report with --report FILE."
        raise UsageError("--report-format is for batches", remedy=remedy)


_LEADING = [
    click.Argument(["inputs"], nargs=-1, required=True, type=FILE, metavar="INPUT..."),
    click.Option(
        ["--profile", "-p"],
        required=True,
        metavar="NAME|FILE",
        help="The machine: a name from `postproc profiles`, or a TOML file.",
    ),
    click.Option(
        ["--limits"],
        multiple=True,
        metavar="NAME|FILE",
        help="A site's limits: a TOML file with a [limits] table, or example-site. Each holds "
        "where it is stricter than the profile's. May be repeated.",
    ),
    click.Option(
        ["--set", "overrides"],
        multiple=True,
        metavar="KEY=VALUE",
        help="Override one key of the profile, such as limits.jerk=40. May be repeated.",
    ),
    click.Option(
        ["--report", "reports"],
        multiple=True,
        type=FILE,
        metavar="FILE",
        help="Write a report: .html, .json or .xml for JUnit. May be repeated.",
    ),
]
_TRAILING = [
    click.Option(
        ["--output-dir"],
        type=FILE,
        metavar="FOLDER",
        help="Put the results of all inputs in this folder, with an index page.",
    ),
    click.Option(
        ["--report-format", "formats"],
        multiple=True,
        metavar="NAME",
        help="The reports of a batch: html, json or junit. May be repeated.  [default: html, json]",
    ),
    click.Option(
        ["--jobs", "-j"],
        type=click.IntRange(min=1),
        metavar="N",
        help="How many processes share the moves of a long job, or the inputs of a batch.  "
        "[default: one a core; 1 for a batch]",
    ),
]
