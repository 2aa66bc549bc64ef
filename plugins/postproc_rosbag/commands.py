"""Accounts for a bag's other topics: each becomes events, is asked about, or is listed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

import numpy as np

from postproc import InputError
from postproc.ingest import GRIPPER, Request, Topic, counted, joined, listed
from postproc.motion import Event, Grip, Job, SetAnalog, SetOutput, WeldEnd, WeldStart
from postproc_rosbag.decoding import kind_of_type
from postproc_rosbag.messages import Kind, nanoseconds, state_in, trajectories_in
from postproc_rosbag.storage import Bag
from postproc_rosbag.topics import joints_of

# Topics and types that command a tool or an output, and those that only report on one.
_COMMANDS = re.compile(
    r"command|cmd|goal|grip|grasp|vacuum|suction|valve|torch|dispens|extru|spindle|relay|"
    r"digital|analog|gpio|output|(?<![a-z])(io|do|dout|weld|welder|arc)(?![a-z])"
)
_REPORTS = re.compile(
    r"state|status|feedback|result|cancel|input|image|camera|marker|parameter|wrench|moveit_msgs"
)
# Where the usual messages keep their one value: std_msgs, GripperCommand, Franka and Robotiq.
_VALUE_FIELDS = ("data", "goal", "command", "position", "width", "rPR")


@dataclass(frozen=True)
class Command:
    """An event, at the time of its message in nanoseconds.

    Attributes:
        initial: it is the first of its topic, and only says that something is off or open.
    """

    time: int
    event: Event
    initial: bool


def mapped_topics(request: Request) -> list[Topic]:
    """The entries of the profile's `process.topics`, less those that `--ignore` names."""
    entries = request.profile.process.topics if request.profile else ()
    return [entry for entry in entries if not is_ignored(entry.topic, request)]


def is_ignored(name: str, request: Request) -> bool:
    return name.strip("/") in (own.strip("/") for own in listed(request.options.get("ignore", "")))


def question(request: Request, topic: str, what: str, ignore: str) -> InputError:
    """Asks what becomes of commands that the path alone would lose."""
    return request.error(
        f"{what}, which the program would lack",
        remedy=f'Map them in the profile, as in process.topics = [{{ topic = "{topic}", to = '
        '"gripper", below = 0.01 }] (or to = "do1", "ao0" or "weld"; or above), or leave them '
        f"out with --ignore {ignore}.",
    )


def with_other_topics(job: Job, bag: Bag, path_topic: str) -> Job:
    """The job, with a question on the topics that hold commands and a list of all unused ones."""
    used = {path_topic.strip("/"), *(e.topic.strip("/") for e in mapped_topics(bag.request))}
    others = [t for t in sorted(bag.types) if bag.counts[t] and t.strip("/") not in used]
    if not others:
        return job
    asked = [t for t in others if not is_ignored(t, bag.request) and _holds_commands(bag, t)]
    names = asked + [topic for topic in others if topic not in asked]
    repair = f"Left out {counted(len(names), 'other topic')}: {joined(names, most=12)}."
    job = replace(job, repairs=(*job.repairs, "".join(filter(str.isprintable, repair))))
    if not asked:
        return job
    what = joined([f"{topic} has {counted(bag.counts[topic], 'command')}" for topic in asked])
    given = listed(bag.request.options.get("ignore", ""))
    ignore = ",".join(filter(None, [*given, *asked]))
    return replace(job, questions=(*job.questions, question(bag.request, asked[0], what, ignore)))


def _holds_commands(bag: Bag, topic: str) -> bool:
    """Another arm's trajectories are another job, but a gripper's belong to this one."""
    kind, words = kind_of_type(bag.types[topic]), f"{topic} {bag.types[topic]}".lower()
    if kind is Kind.TRAJECTORY:
        try:
            names = joints_of(bag, topic)
        except (InputError, ValueError):
            names = []
        return bool(GRIPPER.search(topic) or (names and all(map(GRIPPER.search, names))))
    return kind is None and bool(_COMMANDS.search(words)) and not _REPORTS.search(words)


def read_commands(bag: Bag) -> list[Command]:
    """The events of the mapped topics in the order of time. A value that repeats gives none."""
    topics = {topic.strip("/"): topic for topic in bag.types}
    commands = [
        command
        for entry in mapped_topics(bag.request)
        if (topic := topics.get(entry.topic.strip("/")))
        for command in _commands(bag, topic, entry)
    ]
    return sorted(commands, key=lambda command: command.time)


def _commands(bag: Bag, topic: str, entry: Topic) -> Iterator[Command]:
    last: float | None = None
    for number, (arrival, message) in enumerate(bag.messages(topic), 1):
        try:
            levels = [(delay, _level(value, entry)) for delay, value in _values(message, entry)]
        except ValueError as error:
            raise bag.request.error(
                str(error),
                at=f"topic {topic}, message {number}",
                remedy="Correct its entry in the profile's process.topics.",
            ) from error
        for delay, level in levels:
            if level != last and (level or last is not None or entry.to != "weld"):
                event = _event(entry.to, level)
                event = replace(event, label=f"{event} (topic {entry.topic})")
                yield Command(arrival + delay, event, last is None and not level)
            last = level


def _values(message: Any, entry: Topic) -> Iterator[tuple[int, float]]:
    """A message's values, each with the nanoseconds after which it is commanded."""
    trajectories, state = list(trajectories_in(message)), state_in(message)
    for trajectory in trajectories:
        if (column := _joint(list(trajectory.joint_names), entry)) is not None:
            # The motion to a point starts at the time of the one before.
            delays = [0, *(nanoseconds(point.time_from_start) for point in trajectory.points)]
            points = (point.positions for point in trajectory.points)
            yield from ((d, p[column]) for d, p in zip(delays, points, strict=False) if len(p))
    if state and len(state[1]) and (column := _joint(list(state[0]), entry)) is not None:
        yield 0, state[1][column]
    if not trajectories and not state:
        yield 0, _field(message, entry.field)


def _joint(names: list[str], entry: Topic) -> int | None:
    """The named joint, or else the first of a gripper's."""
    found = [
        i for i, n in enumerate(names) if (n == entry.field if entry.field else GRIPPER.search(n))
    ]
    return found[0] if found else 0 if len(names) == 1 and not entry.field else None


def _field(message: Any, path: str) -> float:
    value = message
    try:
        for key in filter(None, re.split(r"[.\[\]]", path)):
            value = value[int(key)] if key.isdecimal() else getattr(value, key)
    except (AttributeError, IndexError, TypeError):
        raise ValueError(f"the message has no field {path}") from None
    while key := next((name for name in _VALUE_FIELDS if name in _names(value)), ""):
        value = getattr(value, key)
    if isinstance(value, np.ndarray | list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, bool | int | float | np.number | np.bool_):
        options = ", ".join(_names(value)) or "an index, as in data.0"
        raise ValueError(f"`field` must name one number, from {options}")
    return float(value)


def _names(message: Any) -> list[str]:
    fields = getattr(message, "__dataclass_fields__", ())
    return [name for name in fields if not name.startswith("_")]


def _level(value: float, entry: Topic) -> float:
    if not isfinite(value):
        raise ValueError(f"its value is {value}")
    if entry.above is not None:
        return float(value > entry.above)
    if entry.below is not None:
        return float(value < entry.below)
    if not entry.to.startswith("ao") and value not in (0, 1):
        raise ValueError(f"its value {value:g} is neither 0 nor 1, so `above` or `below` is needed")
    return float(value)


def _event(role: str, level: float) -> Event:
    if role == "gripper":
        return Grip(0, bool(level))
    if role == "weld":
        return WeldStart(0) if level else WeldEnd(0)
    port = int(role[2:])
    return SetAnalog(0, port, level) if role.startswith("ao") else SetOutput(0, port, bool(level))
