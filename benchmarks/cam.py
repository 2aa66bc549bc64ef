"""Whole commands on CAM jobs, beside another installation of postproc and beside LinuxCNC."""

import argparse
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.cam_jobs import Moves, as_apt, as_gcode, holes, least_time, raster
from tests.conftest import DATA

OURS = str(Path(sys.executable).with_name("postproc"))
GANTRY = 'extends = "gantry"\n[work]\nxyz = [0, 0, "-5 mm"]\n'
KR210 = """extends = "kr210"
tool = { xyz = [0, 0, "200 mm"], mass = 10 }
work = { xyz = [1.4, 0, 0.8], rpy = ["180 deg", 0, 0] }
program = { tool_change = ["T{tool} M6"] }
"""
TO_LINUXCNC = ["-p", "gantry.toml", "-d", "linuxcnc", "-o", "a.ngc", "--tolerance", "0.01mm"]
TO_SINUMERIK = ["-p", "kr210.toml", "-d", "sinumerik", "-o", "a.mpf", "--tolerance", "0.1mm"]


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    cycle: float


def write(path: Path, lines: Iterable[str]) -> str:
    path.write_text("".join(f"{line}\n" for line in lines))
    return path.name


def convert(command: str, folder: Path, source: str, options: list[str]) -> Run:
    """Elapsed time, CPU time of all processes, and peak memory of the largest.

    The cycle time is read from the summary.
    """
    arguments, start = [command, "convert", source, *options], time.perf_counter()
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        summary = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{shlex.join(arguments)} failed:\n{summary}")
    cycle = float(summary.split("Cycle time")[1].split()[0])
    return Run(
        time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3, cycle
    )


def side_by_side(folder: Path, other: str, data: Path, chosen: list[str]) -> None:
    jobs = {
        "holes": (write(folder / "holes.apt", as_apt(holes(200))), TO_LINUXCNC),
        "raster": (write(folder / "raster.apt", as_apt(raster(50_000))), TO_LINUXCNC),
        "five-axis": (str(data.resolve() / "tables/nx_5axis_contour.cls"), TO_SINUMERIK),
    }
    for name in filter(jobs.__contains__, chosen):
        ours, theirs = (convert(command, folder, *jobs[name]) for command in (OURS, other))
        print(
            f"{name}: {ours.seconds:.1f} s against {theirs.seconds:.1f} s, "
            f"{theirs.seconds / ours.seconds:.2f} times as fast, or "
            f"{theirs.cpu_seconds / ours.cpu_seconds:.2f} by CPU time; "
            f"cycle {ours.cycle:g} s against {theirs.cycle:g} s"
        )


def scaling(folder: Path, moves: int) -> None:
    # Long rows keep a million points within the gantry's travel.
    small, large = (
        convert(OURS, folder, write(folder / "a.apt", as_apt(raster(n, 1000))), TO_LINUXCNC)
        for n in (moves // 10, moves)
    )
    print(
        f"{moves:,} moves: {large.seconds:.1f} s and {large.megabytes:.0f} MB, "
        f"{large.seconds / small.seconds:.1f} times the time of a tenth"
    )


def executed(folder: Path, simulator: str, name: str, moves: Moves) -> None:
    """Both programs start at the machine's zero, so ours is run without approach and retract."""
    convert(OURS, folder, write(folder / "a.apt", as_apt(moves)), TO_LINUXCNC)
    lines = (folder / "a.ngc").read_text().splitlines()
    first = next(i for i, line in enumerate(lines) if line.startswith("G93"))
    last = max(i for i, line in enumerate(lines) if "G61.1" in line)
    seconds = []
    for program in (["G21 G90", *lines[first : last + 1], "M2"], as_gcode(moves, 0.01)):
        machine = ["--axes=XYZ", "--vel=500", "--acc=2000"]
        depth = "--ini=TRAJ.ARC_BLEND_OPTIMIZATION_DEPTH=350"
        files = [write(folder / "run.ngc", program), "run.csv"]
        subprocess.run([*shlex.split(simulator), *files, *machine, depth], cwd=folder, check=True)
        seconds.append(np.ptp(np.loadtxt(folder / "run.csv", delimiter=",", skiprows=1)[:, 0]))
    ours, raw = seconds
    print(f"{name}: {ours:.2f} s against {raw:.2f} s of the raw G-code, {ours / raw:.3f} times")
    least = least_time(moves, 0.01, 500, 2000, 20_000)
    print(f"  The jerk limit allows no less than {least:.2f} s, {least / raw:.3f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", help="the postproc command to compare with")
    parser.add_argument("--jobs", nargs="*", default=["holes", "raster", "five-axis"])
    parser.add_argument("--data", type=Path, default=DATA, help="the real files")
    parser.add_argument("--moves", type=int, help="time a raster of so many moves, and a tenth")
    parser.add_argument(
        "--simulator",
        help="a command that runs PROGRAM on LinuxCNC and records time and axes in CSV, given "
        "PROGRAM CSV --axes --vel --acc --ini",
    )
    given = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "gantry.toml").write_text(GANTRY)
        (folder / "kr210.toml").write_text(KR210)
        if given.other:
            side_by_side(folder, given.other, given.data, given.jobs)
        if given.moves:
            scaling(folder, given.moves)
        if given.simulator:
            folder.chmod(0o777)  # LinuxCNC may have to run as another user.
            executed(folder, given.simulator, "zigzag raster", raster(2500, 100))
            executed(folder, given.simulator, "one-way raster", raster(1600, 100, one_way=True))


if __name__ == "__main__":
    main()
