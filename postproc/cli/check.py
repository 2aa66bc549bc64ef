"""postproc check"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from postproc.audit import check
from postproc.cli.inputs import Inputs
from postproc.cli.shared import JobCommand, run_one
from postproc.profile import load_profile
from postproc.registry import Registry
from postproc.verify.scope import Scope

_SCOPE = ("jerk_window", "only")


def _reading(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    if odd := [text for text in given if "=" not in text]:
        raise click.BadParameter(f"{odd[0]} is not OPTION=VALUE, as in units=mm")
    pairs = (text.lstrip("-").split("=", 1) for text in given)
    return {"from_" if key == "from" else key.replace("-", "_"): value for key, value in pairs}


@click.command("check", cls=JobCommand)
@click.option(
    "--only",
    metavar="CHECKS",
    help="Make only these checks: keys of [limits], deviation, singularity or collision, "
    "such as tcp_jerk or velocity,jerk.",
)
@click.option(
    "--against",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Compare the run with this input path or program: deviation, tool speed and cycle time.",
)
@click.option(
    "--against-with",
    "against_reading",
    metavar="OPTION=VALUE",
    multiple=True,
    callback=_reading,
    help="An option for reading that path, such as units=mm. May be repeated.",
)
@click.option(
    "--tolerance",
    metavar="LENGTH",
    help="How far the tool point may be from that path.  [default: as in convert]",
)
@click.option(
    "--joint-tolerance",
    metavar="ANGLE",
    help="Compare the joints instead, each within this.",
)
@click.option(
    "--jerk-window",
    metavar="TIME",
    help="Average jerk over this time, such as 20ms.  [default: 25ms or less]",
)
@click.option(
    "--reconstruct",
    type=click.Choice(["spline", "samples"]),
    help="Take rows with velocities as a controller's spline through them, or as samples of "
    "position.  [default: spline for plans, samples for recordings]",
)
@click.option(
    "--dialect",
    "-d",
    metavar="NAME",
    help="Read the input as a program in this dialect, whatever it looks like.",
)
def command(
    inputs: tuple[Path, ...],
    profile: str,
    limits: tuple[str, ...],
    overrides: tuple[str, ...],
    reports: tuple[Path, ...],
    formats: tuple[str, ...],
    jobs: int | None = None,
    output_dir: Path | None = None,
    **choices: Any,
) -> int:
    """Judge a planned bag, a recorded log, a table or a program as it is.

    Several inputs, or a folder of them, run as a batch.

    \b
    Exit status: 0 compliant; 1 not compliant; 2 bad input; 3 the data cannot
    decide. A batch ends with its worst: 2, then 1, then 3.

    \b
    Examples:
      postproc check log.csv --profile ur5e --report log.html
      postproc check run.csv -p ur5e --against seam.csv --tolerance 0.5mm
      postproc check logs/ -p ur5e --limits site.toml --only tcp_jerk \\
          --output-dir audit

    \b
    There, site.toml limits the jerk of the tool point (jerk is that of joints):
      [limits]
      tcp_jerk = { value = "15 m/s^3", source = "Plant rule 7" }
    """
    machine = load_profile(profile, overrides, site_limits=limits)
    job = partial(check, profile=machine, **choices)
    programs = (suffix for dialect in Registry().dialects.values() for suffix in dialect.suffixes)
    found = Inputs.find(inputs, output_dir, programs)
    if not found.many and not output_dir:
        return run_one(job, inputs[0], reports, jobs)
    from postproc.cli.batch import Batch

    # A wrong option is refused once, and not for each input.
    Scope.of(machine, **{name: choices[name] for name in _SCOPE if name in choices})
    return Batch.of(found, output_dir, reports, formats).run(job, jobs or 1)
