"""postproc convert"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from postproc.cli.inputs import Inputs
from postproc.cli.shared import FILE, JobCommand, run_one
from postproc.errors import UsageError
from postproc.pipeline import convert
from postproc.profile import load_profile
from postproc.program import choose_dialect
from postproc.registry import Registry

TOLERANCES = ("tolerance", "joint_tolerance", "orientation_tolerance")


@click.command("convert", cls=JobCommand)
@click.option(
    "--dialect",
    "-d",
    required=True,
    metavar="NAME",
    help="The controller's language: a name from `postproc plugins`.",
)
@click.option("--output", "-o", type=FILE, metavar="PROGRAM", help="The program to write.")
@click.option(
    "--timing",
    type=click.Choice(["keep", "optimal"]),
    help="keep: never faster than the input, the default for timed input. "
    "optimal: as fast as the limits allow.",
)
@click.option("--feed", metavar="SPEED", help="Speed of the tool point, such as 10mm/s.")
@click.option(
    "--hold-feed",
    metavar="PART",
    help="Fail where the tool slows below this part of its feed, such as 95%. Ramps at starts, "
    "stops and changes of feed do not count.",
)
@click.option(
    "--angular-feed",
    metavar="RATE",
    help="How fast the tool turns in a move with a feed that only or mostly turns it.  "
    "[default: 20deg/s]",
)
@click.option(
    "--tolerance",
    metavar="LENGTH",
    help="How far the tool point may leave the path, or `off`.  "
    "[default: 0.5mm for joint input, 0.1mm for poses, a CAM file's own or 0.01mm]",
)
@click.option(
    "--joint-tolerance",
    metavar="ANGLE",
    help="How far each joint may leave a joint path, or `off`.  [default: 0.1deg]",
)
@click.option(
    "--orientation-tolerance",
    metavar="ANGLE",
    help="How far the tool may turn from a path of poses, or `off`.  [default: 0.1deg]",
)
@click.option(
    "--interpolation",
    type=click.Choice(["linear", "spline"]),
    help="The path between waypoints.  [default: linear]",
)
@click.option(
    "--transfers",
    type=click.Choice(["follow", "reshape"]),
    help="reshape: rapids and joint moves with no feed leave their path, and take the fastest way "
    "round the obstacles that the profile holds.  [default: follow]",
)
@click.option(
    "--start",
    metavar="JOINTS",
    help="A joint position near the start of a path of poses. It picks the arm's branch. "
    "`fastest` takes the fastest branch, whatever the profile's home.",
)
@click.option(
    "--roll",
    metavar="ANGLE",
    help="Fix the tool's turn about its own axis, where the path gives only that axis. At 0, the "
    "tool's x lies along the work's.  [default: free]",
)
@click.option(
    "--lock",
    multiple=True,
    metavar="JOINTS[@FIRST-LAST]",
    help="Joints that stand still between these lines of the input or, without lines, while the "
    "tool works or moves along its axis. May be repeated.",
)
def command(
    inputs: tuple[Path, ...],
    profile: str,
    limits: tuple[str, ...],
    overrides: tuple[str, ...],
    reports: tuple[Path, ...],
    formats: tuple[str, ...],
    jobs: int | None = None,
    output: Path | None = None,
    output_dir: Path | None = None,
    **choices: Any,
) -> int:
    """Time a path, verify it and write a controller program.

    \b
    Exit status: 0 compliant; 1 not compliant or not feasible; 2 bad input.
    Unless it is 0, no program is written and an existing one is left whole.

    \b
    Examples:
      postproc convert plan.bag --profile ur5 --dialect linuxcnc -o plan.ngc
      postproc convert plans/ -p ur5 -d sinumerik --output-dir programs --jobs 2
    """
    found = Inputs.find(inputs, output_dir)
    if output and output_dir:
        raise UsageError("the output is named twice", remedy="Give either -o or --output-dir.")
    if found.many and not output_dir:
        remedy = "Give --output-dir FOLDER for their programs."
        raise UsageError("there are many inputs", remedy=remedy)
    if not output and not output_dir:
        remedy = "Give -o PROGRAM, or --output-dir FOLDER for a batch."
        raise UsageError("no output is named", remedy=remedy)
    choices |= {name: None for name in TOLERANCES if choices.get(name) in ("off", "none")}
    machine = load_profile(profile, overrides, site_limits=limits)
    job = partial(convert, profile=machine, **choices)
    if output:
        return run_one(partial(job, output=output), inputs[0], reports, jobs)
    from postproc.cli.batch import Batch

    target = choose_dialect(choices["dialect"], machine, Registry())
    suffix = next(iter(target.suffixes), f".{target.name}")
    return Batch.of(found, output_dir, reports, formats, program_suffix=suffix).run(job, jobs or 1)
