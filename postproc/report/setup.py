"""The setup sheet: what must be true at the machine for the checks to hold there."""

from collections.abc import Iterator

import numpy as np

from postproc.arrays import Floats
from postproc.cell import Cell
from postproc.machine import from_matrices
from postproc.machine.tree import GROUND
from postproc.motion import (
    Call,
    Dwell,
    Event,
    MCode,
    Motion,
    SetAnalog,
    SetOutput,
    TimedEvent,
    ToolChange,
    WaitInput,
    WeldEnd,
    WeldStart,
)
from postproc.report.record import Report
from postproc.report.wording import joined, number


def sheet(report: Report) -> dict[str, list[str]]:
    """Sentences by heading, in degrees and mm. Empty unless a program was written."""
    motion, cell, machine = report.motion, report.profile.cell, report.profile.machine
    if report.task != "convert" or report.program is None or motion is None:
        return {}
    first, last = motion.trajectory([0.0, motion.trajectory.duration])
    tools = list(dict.fromkeys(move.track.tool for move in motion.moves))
    entries = {
        "Work frame": [_work_frame(cell)] if cell else [],
        "Tools": [_tool(cell, tool) for tool in tools] if cell else [],
        "Payload": [_payload(cell, tool) for tool in tools] if cell else [],
        "Start": [machine.show_position(first).replace(",", ", ")],
        "End": [machine.show_position(last).replace(",", ", ")],
        "Events": list(_events(motion)),
        "Controller": list(report.program.setup),
    }
    if motion.job and motion.job.first_tool:
        entries["Tools"].insert(0, f"Mount {motion.job.first_tool} before the start.")
    return {heading: texts for heading, texts in entries.items() if texts}


def events_by_kind(motion: Motion) -> dict[str, list[TimedEvent]]:
    """The events in running order, by the output, input or routine that they use."""
    kinds: dict[str, list[TimedEvent]] = {}
    for timed in motion.events:
        kinds.setdefault(_kind(timed.event), []).append(timed)
    return kinds


def _kind(event: Event) -> str:
    match event:
        case SetOutput():
            return f"output {event.port}"
        case SetAnalog():
            return f"analogue {event.port}"
        case WaitInput():
            return f"input {event.port}"
        case Call():
            return event.name
        case WeldStart() | WeldEnd():
            return "weld"
    names: dict[type, str] = {Dwell: "dwell", MCode: "M-code", ToolChange: "tool change"}
    return names.get(type(event), type(event).__name__)


def _events(motion: Motion) -> Iterator[str]:
    for kind, events in events_by_kind(motion).items():
        first, times = events[0].event, f"{len(events):,} times" if len(events) > 1 else "once"
        if isinstance(first, SetAnalog):
            values = [each.event.value for each in events if isinstance(each.event, SetAnalog)]
            span = f"{number(min(values))} to {number(max(values))}"
            yield f"Analogue output {first.port} is set {times}, from {span}."
        elif isinstance(first, SetOutput):
            last = events[-1].event.describe().rpartition(" ")[2]
            yield f"Output {first.port} is switched {times}, and ends {last}."
        elif not isinstance(first, Dwell):
            used = list(dict.fromkeys(each.event.describe() for each in events))
            yield f"{kind}, {times}: {joined(used, most=8)}."


def _work_frame(cell: Cell) -> str:
    if cell.work.link == GROUND:
        return f"{_pose(np.linalg.inv(cell.base.pose) @ cell.work.pose)}, in the base frame."
    carrier = cell.part or cell.work
    return f"{_pose(np.linalg.inv(carrier.pose) @ cell.work.pose)}, in the part's link."


def _tool(cell: Cell, tool: int | None) -> str:
    return f"{_numbered(tool)}{_pose(cell.tool(tool).frame)}, in the flange's frame."


def _payload(cell: Cell, tool: int | None) -> str:
    mounted = cell.tool(tool)
    if (payload := mounted.payload) is None:
        return f"{_numbered(tool)}Not given."
    centre = _values("xyz", 1e3 * payload.centre)
    assumed = " This is the rated load, assumed." * mounted.payload_assumed
    return f"{_numbered(tool)}{payload.mass:g} kg, centred at {centre} mm.{assumed}"


def _numbered(tool: int | None) -> str:
    return "" if tool is None else f"Tool {tool}: "


def _pose(pose: Floats) -> str:
    angles = np.degrees(from_matrices(pose[:3, :3], "rpy"))
    turns = _values(("roll", "pitch", "yaw"), angles)
    return f"{_values('xyz', 1e3 * pose[:3, 3])} mm; {turns} deg about fixed x, y, z"


def _values(names: str | tuple[str, ...], values: Floats) -> str:
    pairs = zip(names, values.tolist(), strict=True)
    return ", ".join(f"{name} {round(value, 3) + 0.0:.10g}" for name, value in pairs)
