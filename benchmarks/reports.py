"""What reports cost beside their job, how `check` scales, and what a second worker gains."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np

import postproc
from postproc.arrays import Floats
from postproc.report import Report
from postproc_reports.html_report import HtmlReport
from postproc_reports.json_report import JsonReport
from tests.report.rigs import UR_HOME, quintic, table, write_dome

PROFILE = postproc.load_profile("ur5", ["cell.floor=-1m"], site_limits=["example-site"])


def motion(path: Path, seconds: float, rate: float, seed: int = 0, noise: float = 0.0) -> Path:
    """A table of waves that fade in and out."""
    random = np.random.default_rng(seed)
    times = np.arange(round(seconds * rate) + 1) / rate
    fade = quintic(np.minimum(times, seconds - times).clip(0, 2), distance=1)[:, None]
    points: Floats = UR_HOME + random.normal(0, noise, (len(times), 6))
    for _ in range(3):
        points += 0.15 * fade * np.sin(np.outer(times, random.uniform(0.2, 1.5, 6)))
    return table(path, times, points, PROFILE.joints, "%.6f")


def report_cost(name: str, job: Callable[[], Report]) -> None:
    """The job writes no report. HTML and JSON are then made from its result."""
    start = process_time()
    report = job()
    middle = process_time()
    page = HtmlReport().render(report)
    JsonReport().render(report)
    spent, added = middle - start, process_time() - middle
    size = len(page.encode()) / 1e6
    print(
        f"{name:<34} {report.verdict:<9} {spent:7.2f} {added:9.2f} {added / spent:6.2f} {size:7.2f}"
    )


def batch(*arguments: object) -> tuple[float, float]:
    """Wall time and CPU time of the whole command."""
    start, before = perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "postproc", *map(str, arguments)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - start, sum(os.times()[2:4]) - before


def reports(folder: Path) -> None:
    print(f"{'Job':<34} {'verdict':<9} {'CPU s':>7} {'reports s':>9} {'share':>6} {'page MB':>7}")
    convert = partial(postproc.convert, dialect="sinumerik", output=folder / "out.mpf")
    write_dome(dome := folder / "dome.stl", 300_000)
    obstacle = f"cell.obstacles=[{{name='dome', mesh='{dome}', units='m', xyz=[1.7, 0, 0]}}]"
    cell = postproc.load_profile("ur5", [obstacle, "cell.floor=-1m"], site_limits=["example-site"])
    HtmlReport().render(convert(motion(folder / "warm.csv", 4, 10), PROFILE))
    for minutes in (6, 60):
        plan = motion(folder / "plan.csv", 60 * minutes, 10)
        report_cost(f"convert, {minutes} min", partial(convert, plan, PROFILE))
        report_cost(f"among 300,000 triangles, {minutes} min", partial(convert, plan, cell))
        program = partial(postproc.check, folder / "out.mpf", PROFILE)
        report_cost(f"check its program, {minutes} min", program)
        log = motion(folder / "log.csv", 60 * minutes, 500, noise=1e-5)
        report_cost(f"check a 500 Hz log, {minutes} min", partial(postproc.check, log, PROFILE))


def batches(folder: Path) -> None:
    print(f"{'100 jobs':<10} {'-j 1 wall s':>12} {'-j 2 wall s':>12} {'gain':>5} {'CPU s':>12}")
    for task, rate, options in (("convert", 10, ["-d", "sinumerik"]), ("check", 250, [])):
        (inputs := folder / task).mkdir()
        for seed in range(100):
            motion(inputs / f"{seed}.csv", 4, rate, seed)
        arguments = [task, inputs, "-p", "ur5", "--set", "cell.floor=-1m", *options]
        arguments += ["--output-dir", folder / "out"]
        (one, cpu_one), (two, cpu_two) = (batch(*arguments, "-j", jobs) for jobs in (1, 2))
        print(f"{task:<10} {one:12.1f} {two:12.1f} {one / two:5.2f} {cpu_one:6.1f} {cpu_two:5.1f}")


def main() -> None:
    parts = {"reports": reports, "batches": batches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="batches needs two idle cores")
    only = parser.parse_args().only
    for name in [only] if only else parts:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
