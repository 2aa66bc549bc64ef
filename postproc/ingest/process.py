"""Replaces a job's events by the actions that the profile's [process] table gives for them."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import tau

from postproc.errors import InputError, PostprocError, ProfileError
from postproc.ingest.text import counted
from postproc.motion import (
    Call,
    Dwell,
    Event,
    Grip,
    Job,
    MCode,
    Segment,
    SetAnalog,
    SetOutput,
    ToolChange,
    WaitInput,
    WeldEnd,
    WeldStart,
)
from postproc.profile.process import Action, Actions, ProcessTable

# The ISO 6983 codes that have a key of their own.
_M_CODES = {
    3: "spindle_on",
    4: "spindle_reverse",
    5: "spindle_off",
    7: "mist_on",
    8: "coolant_on",
    9: "coolant_off",
}
_STOPPED_BY = {3: 5, 4: 5, 7: 9, 8: 9}
_OPTIONAL_STOP = 1


def map_events(job: Job, table: ProcessTable, accept: Callable[[Event], None] | None = None) -> Job:
    """The job with the cell's own outputs and calls, and with their lead times.

    Args:
        accept: the dialect's test of an event. A refusal gains every key that the job lacks.
    """
    mapper, segments = _Mapper(table, accept), []
    for index, segment in enumerate(job.segments):
        events: list[Event] = []
        for event in mapper.with_stops(segment, last=index + 1 == len(job.segments)):
            try:
                for own in mapper.replacements(event):
                    own = own if own is event else replace(own, origin=event)
                    events.append(_with_port_settings(own, table))
            except PostprocError as error:
                error.place = job.locate(segment, event.place)
                if missing := mapper.missing_keys(job, event):
                    error.remedy = f"{_mapping_remedy(missing)} {error.remedy}".strip()
                raise
        segments.append(
            replace(segment, events=tuple(events)) if segment.events or events else segment
        )
    repairs = [
        f"Left out {what}{counted(count, 'event')}, as process.{key} says."
        for (what, key), count in mapper.left_out.items()
    ]
    if mapper.optional_stops:
        repairs.append(
            f"Left out {counted(mapper.optional_stops, 'optional stop')} (M1), as the controller "
            "has no switch for them. process.m_codes.1 can call a routine there."
        )
    if mapper.stops:
        repairs.append(f"Added {counted(mapper.stops, 'stop')} of the spindle or the coolant.")
    warnings = (*job.warnings, *_arc_warnings(job, for_program=accept is not None))
    repairs = [*job.repairs, *repairs]
    return replace(job, segments=tuple(segments), repairs=tuple(repairs), warnings=warnings)


def _arc_warnings(job: Job, *, for_program: bool) -> list[str]:
    """Where the arc burns in a rapid. No program is written that never ends its arc."""
    struck, rapids = "", []
    for segment in job.segments:
        welds = [event for event in segment.events if isinstance(event, WeldStart | WeldEnd)]
        burns = bool(struck)
        for event in welds:
            struck = job.locate(segment, event.place) if isinstance(event, WeldStart) else ""
            if event.place < len(segment.reference) - 1:
                burns = bool(struck) or (burns and event.place > 0)
        if burns and segment.rapid:
            rapids.append(f"{job.row_name} {segment.row_at(len(segment.reference) - 1)}")
    if struck and for_program:
        remedy = "End the weld at its last point, as with `off` in a table's weld column."
        raise InputError("the arc is struck here and never ended", place=struck, remedy=remedy)
    warnings = [f"The arc burns in the rapid move to {place}." for place in rapids[:1]]
    return warnings + ["The job ends with the arc still on."] * bool(struck)


class _Mapper:
    """Goes through the events in running order, since a spindle keeps its last speed."""

    def __init__(self, table: ProcessTable, accept: Callable[[Event], None] | None) -> None:
        self.table, self.accept = table, accept
        self.spindle_speed: float | None = None
        self.left_out: Counter[tuple[str, str]] = Counter()
        # The M-codes that would stop what the map has switched on, and how many were added.
        self.running: set[int] = set()
        self.stops = 0
        self.optional_stops = 0

    def with_stops(self, segment: Segment, *, last: bool) -> Iterator[Event]:
        """A machine tool stops its spindle at M6, and its coolant too at M30. Outputs do not."""
        for event in segment.events:
            if isinstance(event, ToolChange):
                yield from self._stopping(event.place, (5,), "the tool change")
            if isinstance(event, MCode):
                self.running.discard(event.code)
                if event.code in _STOPPED_BY and self._entry(event)[1]:
                    self.running.add(_STOPPED_BY[event.code])
            yield event
        if last:
            yield from self._stopping(len(segment.reference) - 1.0, (5, 9), "the end")

    def _stopping(self, place: float, codes: tuple[int, ...], occasion: str) -> Iterator[Event]:
        for code in (code for code in codes if code in self.running):
            self.running.remove(code)
            self.stops += 1
            yield MCode(place, code, label=f"M{code} at {occasion}")

    def replacements(self, event: Event) -> Iterator[Event]:
        key, actions = self._entry(event)
        speed = event.spindle_speed if isinstance(event, MCode) else None
        self.spindle_speed = self.spindle_speed if speed is None else abs(speed)
        if actions is None:
            if not key or not (refusal := self._refusal(event)):
                yield event
            elif _is_optional_stop(event):
                self.optional_stops += 1
            else:
                raise refusal
            return
        if not actions:
            self.left_out["", key] += 1
        elif speed and not any(action.at or "rpm" in action.arguments for action in actions):
            self.left_out["the spindle speed of ", key] += 1
        for action in actions:
            made = self._event(action, event, key)
            yield replace(made, label=f"{made} (process.{key}, for {event})")
        if actions and not any(_rests(action) for action in actions):
            # The event stops the machine, which outputs alone would not.
            yield Dwell(event.place, 0.0)

    def _entry(self, event: Event) -> tuple[str, Actions]:
        """The key under [process] that stands for an event, and its value."""
        if isinstance(event, MCode):
            if event.code in self.table.m_codes or event.code not in _M_CODES:
                return f"m_codes.{event.code}", self.table.m_codes.get(event.code)
            key = _M_CODES[event.code]
        elif isinstance(event, Grip):
            key = "gripper_close" if event.closed else "gripper_open"
        elif isinstance(event, WeldStart | WeldEnd):
            key = "weld_start" if isinstance(event, WeldStart) else "weld_end"
        else:
            return "", None
        return key, getattr(self.table, key)

    def _refusal(self, event: Event) -> PostprocError | None:
        """Why an event cannot be written without an entry under [process]."""
        if isinstance(event, Grip):
            return ProfileError(f"the profile has no outputs or calls for {event}")
        try:
            if self.accept:
                self.accept(event)
        except PostprocError as error:
            return error
        return None

    def missing_keys(self, job: Job, refused: Event) -> list[str]:
        """Every entry that the job lacks, if `refused` lacks one, so that one edit mends it."""

        def lacks(event: Event) -> bool:
            key, actions = self._entry(event)
            unmapped = bool(key) and actions is None and not _is_optional_stop(event)
            return unmapped and self._refusal(event) is not None

        if not lacks(refused):
            return []
        events = [refused, *(event for segment in job.segments for event in segment.events)]
        codes = {event.code for event in events if isinstance(event, MCode)}
        events += [MCode(0, stop) for code, stop in _STOPPED_BY.items() if code in codes]
        return list(dict.fromkeys(self._entry(event)[0] for event in events if lacks(event)))

    def _event(self, action: Action, event: Event, key: str) -> Event:
        place = event.place
        if action.output is not None:
            return SetOutput(place, action.output, action.on)
        if action.wait is not None:
            return WaitInput(place, action.wait, action.on)
        if action.analog is not None and action.value is not None:
            share = self._number("rpm", event, key) * tau / 60 / action.at if action.at else 1.0
            return SetAnalog(place, action.analog, action.value * share)
        if action.call is not None:
            numbers = tuple(self._number(argument, event, key) for argument in action.arguments)
            return Call(place, action.call, numbers)
        if action.mcode is not None:
            return MCode(place, action.mcode)
        return Dwell(place, action.dwell or 0.0)

    def _number(self, argument: float | str, event: Event, key: str) -> float:
        if not isinstance(argument, str):
            return argument
        if argument == "rpm" and self.spindle_speed is not None:
            return round(self.spindle_speed * 60 / tau, 6)
        if argument == "schedule" and isinstance(event, WeldStart | WeldEnd):
            return event.schedule
        wanted = "spindle speed" if argument == "rpm" else "weld schedule"
        raise ProfileError(
            f"process.{key} needs a {wanted}, and {event} has none",
            remedy="Give one in the job, or a fixed number in the profile.",
        )


def _is_optional_stop(event: Event) -> bool:
    """M1 does nothing until an operator switches it on, so a job is whole without it."""
    return isinstance(event, MCode) and event.code == _OPTIONAL_STOP


def _mapping_remedy(keys: list[str]) -> str:
    names = ", ".join(f"process.{key}" for key in keys)
    return (
        f"The profile must give this job's {names}, as in process.{keys[0]} = "
        '[{ output = 1, on = true }] or [{ call = "NAME" }]. An empty list leaves an event out.'
    )


def _rests(action: Action) -> bool:
    return action.output is None and action.analog is None


def _with_port_settings(event: Event, table: ProcessTable) -> Event:
    """An event's own lead wins over the profile's."""
    if isinstance(event, SetOutput) and (valve := table.outputs.get(event.port)):
        lead = valve.lead if event.on or valve.lead_off is None else valve.lead_off
        return replace(event, lead=event.lead or lead)
    if isinstance(event, SetAnalog) and (port := table.analog.get(event.port)):
        value, per_speed = port.scale * event.value, port.scale * event.per_speed
        if port.at_speed and not per_speed:
            value, per_speed = 0.0, value / port.at_speed
        return replace(event, value=value, per_speed=per_speed, lead=event.lead or port.lead)
    return event
