"""G-code for LinuxCNC 2.9."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from postproc import Plan
from postproc.arrays import Bools, Floats
from postproc.motion import Call, Event, MCode, SetAnalog, SetOutput, WaitInput
from postproc.program import (
    MACHINE,
    BlockModel,
    Blocks,
    Frame,
    GCodeDialect,
    Listing,
    Printout,
    Readback,
)
from postproc_linuxcnc.execution import LinuxCncContouring, LinuxCncPlanner
from postproc_linuxcnc.guards import abort_if, abort_unless, number_labels, on_machine
from postproc_linuxcnc.parsing import LinuxCncParser
from postproc_linuxcnc.planner import LEAST_FEED, feed_lengths
from postproc_linuxcnc.settings import LinuxCncSettings
from postproc_linuxcnc.simulation import run_gcode

_M_CODES = frozenset({0, 1, 3, 4, 5, 7, 8, 9, 48, 49, *range(100, 200)})
_MOST_ARGUMENTS = 30


class LinuxCnc(GCodeDialect[LinuxCncSettings]):
    name = "linuxcnc"
    summary = "LinuxCNC: G1 blocks in inverse time, or lines, arcs and cycles"
    # Its language is the nearest to what CAM systems and slicers write for any control.
    suffixes = (".ngc", ".nc", ".tap", ".cnc", ".gcode", ".gco", ".gc", ".g", ".eia", ".iso")
    standing = (
        "LinuxCNC plans its own ramps and does not limit jerk. Measured on its simulator, "
        "not on a machine."
    )
    settings_model = LinuxCncSettings
    parser = LinuxCncParser
    machine_frame = "G53"
    exact_stop = ""
    native_moves = True
    finest_feed = 12
    cycles = frozenset({"drill", "peck", "chip-break", "ream", "tap"})
    longest_line = 252

    def configure(self) -> None:
        period = self.settings.servo_period
        self.shortest_block = math.ceil(self.settings.shortest_block / period - 1e-6) * period
        self.decimals = 6 if len(self.profile.joints) <= 3 else 4

    def tests_start(self) -> bool:
        """With kinematics on, the control's position is a pose, which leaves the joints open."""
        return not self.cartesian or bool(self.profile.machine.prismatic.all())

    @cached_property
    def planner(self) -> LinuxCncPlanner:
        model = self.timed_model(LinuxCncPlanner)
        model.ini_limits, model.period = self.ini_limits, self.settings.servo_period
        model.rounds_rapids = set(self.coordinates.names) <= set("XYZ")
        model.rounds_rapids &= bool(self.profile.machine.prismatic.all())
        return model

    @cached_property
    def execution(self) -> BlockModel:
        self.wrapped  # noqa: B018  A bad setting is refused before the timing.
        if not self.is_native:
            return self.planner
        model = self.native_model(LinuxCncContouring)
        model.ini_limits, model.period = self.ini_limits, self.settings.servo_period
        if self.cartesian:
            model.arc_axes = ((0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0))
        return model

    @cached_property
    def ini_limits(self) -> tuple[Floats, Floats] | None:
        """Each axis's speed and acceleration in the program's units, if they are known."""
        words, limits, found = self.coordinates, self.profile.limits, []
        for key, default in (("velocity", limits.velocity), ("acceleration", limits.acceleration)):
            given = getattr(self.settings, f"max_{key}")
            if len(given) not in (0, 1, len(words.names)):
                raise self.bad_setting(f"max_{key}", f"needs one value, or {len(words.names)}")
            if not given and not words.linear:
                return None
            found.append(np.array(given) / self.in_mm if given else words.rates(default))
        return found[0], found[1]

    @cached_property
    def in_mm(self) -> Floats:
        """Millimetres or degrees in each word's unit."""
        return np.where(self.coordinates.rotary, 1.0, 1000 / self.coordinates.scale)

    @cached_property
    def wrapped(self) -> Bools:
        """The axes with WRAPPED_ROTARY, on which a word's sign gives the direction."""
        words = self.coordinates
        endless = words.axes.continuous & np.isin(words.names, ("A", "B", "C"))
        if odd := set(self.settings.wrapped) - set(np.array(words.names)[endless].tolist()):
            cause = f"{min(odd)} is not one of A, B and C with a continuous joint"
            raise self.bad_setting("wrapped", cause, "It may take a whole turn to the start.")
        return np.isin(words.names, self.settings.wrapped)

    def ini_values(self) -> Iterator[str]:
        """What the INI file must hold."""
        words, straight = self.coordinates, self.coordinates.linear
        yield f"[EMCMOT] SERVO_PERIOD = {self.settings.servo_period * 1e9:.0f}"
        yield f"[TRAJ] ARC_BLEND_OPTIMIZATION_DEPTH = {self.planner.look_ahead()}"
        yield "[TRAJ] LINEAR_UNITS = mm, ANGULAR_UNITS = degree"
        angles = "" if self.program.orientation in (None, "axes") else self.program.orientation
        own = f"the machine's own, in world mode{angles and ', with A B C as '}{angles}"
        yield f"[KINS] KINEMATICS = {'trivkins' if straight else own}"
        for name, wrapped in zip(words.names, self.wrapped, strict=True):
            if name in "ABC":
                yield f"[AXIS_{name}] WRAPPED_ROTARY = {int(wrapped)}"
        if self.ini_limits:
            if (main := np.isin(words.names, ("X", "Y", "Z"))).any():
                fastest = (self.ini_limits[0] * self.in_mm)[main].max()
                yield f"[TRAJ] MAX_LINEAR_VELOCITY = {fastest:.6g} or more"
            for name, speed, push in zip(words.names, *(self.ini_limits * self.in_mm), strict=True):
                values = f"MAX_VELOCITY = {speed:.6g}, MAX_ACCELERATION = {push:.6g}"
                yield f"[AXIS_{name}] and its joint: {values}"

    def setup(self, plan: Plan) -> Iterator[str]:
        yield from super().setup(plan)
        yield from (f"INI file: {value}." for value in self.ini_values())
        if any(isinstance(timed.event, SetOutput | WaitInput) for timed in plan.events):
            yield f"HAL file: load motmod with num_dio={self.settings.num_dio} or more."
        if not self.coordinates.linear:
            yield "The kinematics keep the branch that they are on: jog near START JOINTS first."

    def opening(self, plan: Plan, path: Path) -> Iterator[str]:
        yield self.comment(f"program: {self.title(path, 24)}")
        yield from (self.comment(f"INI: {value}") for value in self.ini_values())
        words = self.coordinates
        for name, wrapped in zip(words.names, self.wrapped.tolist(), strict=True):
            if name in "ABC":
                message = f"WRAPPED_ROTARY of {name} must be {int(wrapped)}"
                message += ". See dialect.linuxcnc.wrapped"
                key = f"_ini[AXIS_{name}]WRAPPED_ROTARY"
                yield from abort_unless(key, int(wrapped), message, default=not wrapped)
        if any(name not in "ABC" for name in np.array(words.names)[words.rotary]):
            message = "Degrees stand on linear axes, so LINEAR_UNITS must be mm"
            yield from abort_if("#<_metric_machine> EQ 0", message)
        if words.rotary.any() and (words.linear or self.settings.kinematics_type is not None):
            message = (
                "The kinematics may misread this program. See dialect.linuxcnc.kinematics_type"
            )
            pin = "_hal[motion.switchkins-type]"
            yield from on_machine(
                abort_unless(pin, self.settings.kinematics_type, message, default=True)
            )
        yield from self._guard_ports(plan)

    def guard_start(self, position: Floats, windows: Floats) -> Iterator[str]:
        for name, value, window in zip(self.machine_words.names, position, windows, strict=True):
            gap = f"#<_abs_{name.lower()}> - [{value:.6f}]"
            if name in self.settings.wrapped:
                gap = f"[[{gap} + 180] MOD 360] - 180"
            yield from abort_if(f"ABS[{gap}] GT {window:.4f}", f"{name} is not at home")

    def modes(self) -> Iterator[str]:
        yield f"{'G20' if self.program.units == 'inch' else 'G21'} G90 G94 G17 G40 G49 G8 G61.1"
        if self.is_native:
            yield "G91.1 G80"
        if self.cartesian:
            yield f"{self.program.work_offset or 'G54'} G92.2"
        for name in () if self.cartesian else self.settings.wrapped:
            offset = f"ABS[#<_abs_{name.lower()}> - #<_{name.lower()}>] GT 0.0001"
            yield from abort_if(offset, f"A wrapped {name} must have no work offset")

    def offsets(self, tool: int | None) -> Iterable[str]:
        return [f"G43 H{offset}"] if (offset := self.length_offset(tool)) else ()

    def frame(self, tool: int | None) -> Frame:
        if not self.cartesian:
            return Frame(MACHINE)
        return Frame(self.program.work_offset or "G54", self.length_offset(tool))

    def pause(self) -> Iterable[str]:
        return ["(MSG, Resume moves slowly to the START position shown in the program)", "M0"]

    def machine_move(self, position: Floats, axes: list[int]) -> Iterator[str]:
        for group in self._groups(axes):
            yield from super().machine_move(position, group)

    @property
    def poses_only(self) -> bool:
        """In world mode, G53 too gives a pose."""
        return not self.coordinates.linear

    def approach(self, start: Floats, axes: list[int], tool: int | None) -> Iterator[str]:
        for group in self._groups(axes):
            yield from super().approach(start, group, tool)

    def shown(self, words: Floats) -> Floats:
        if not self.settings.wrapped:
            return words
        return np.where(self.wrapped, np.round(words % 360, 9) % 360, words)

    def move(self, blocks: Blocks) -> list[str]:
        if blocks.durations is None:
            return self.native(blocks)
        assert blocks.blends is not None
        lines = self.rows(blocks.targets, 60 / blocks.durations, self.feed_decimals)
        steps = np.diff(blocks.points, axis=0)
        lines = self.signed(lines, steps)
        feeds = 60 * feed_lengths(self.coordinates.names, steps) / blocks.durations
        # G93 would raise these feeds and hurry the other axes along. G94 takes them as they are.
        creeping = feeds < LEAST_FEED * 1.001
        for index in np.flatnonzero(creeping).tolist():
            lines[index] = f"{lines[index].rpartition('F')[0]}F{feeds[index]:.12f} G94"
        for index in np.flatnonzero(creeping[:-1] & ~creeping[1:]).tolist():
            lines[index + 1] += " G93"
        if blocks.last:
            lines[-1] += " G61.1"
        blend = float(np.nan_to_num(blocks.blends[0], posinf=0))
        return [f"G93 G64 P{blend:.6f} Q0" if blocks.first else "G93", *lines]

    def path_mode(self, blend: float) -> Iterable[str]:
        return [f"G64 P{np.nan_to_num(blend, posinf=0):.6f} Q0"]

    def stopping(self, line: str) -> str:
        return line + " G61.1"

    def dwell(self, seconds: float) -> str:
        return f"G4 P{seconds:.4f}"

    def event(self, event: Event, position: Floats | None) -> Iterable[str]:
        known = {*_M_CODES, *self.settings.remapped_m_codes}
        if isinstance(event, MCode) and event.code not in known | self._switching_codes:
            remedy = "If the machine defines it, list it in dialect.linuxcnc.remapped_m_codes."
            raise self.refusal(event, remedy)
        return super().event(event, position)

    def switch(self, event: SetOutput | WaitInput, resting: bool) -> Iterable[str]:
        self._check_port(event, "num_dio")
        if isinstance(event, SetOutput):
            return [f"M{(64 if resting else 62) + (not event.on)} P{event.port}"]
        # M66 goes on after its time limit, so it is repeated until the input has come.
        return ["o? do", f"M66 P{event.port} L{3 if event.on else 4} Q1", "o? while [#5399 LT 0]"]

    def analog(self, event: SetAnalog, resting: bool) -> Iterable[str]:
        self._check_port(event, "num_aio")
        return [f"M{68 if resting else 67} E{event.port} Q{_number(event.value)}"]

    def call(self, event: Call) -> Iterable[str]:
        if len(event.arguments) > _MOST_ARGUMENTS:
            raise self.refusal(event, f"A routine takes up to {_MOST_ARGUMENTS} numbers.")
        numbers = "".join(f" [{_number(value)}]" for value in event.arguments)
        unit = "G20" if self.program.units == "inch" else "G21"
        return [f"o<{event.name.lower()}> call{numbers}", f"{unit} G90 G17"]

    def closing(self) -> Iterable[str]:
        return ["M2"]

    def finish(self, listing: Listing, plan: Plan, path: Path) -> Printout:
        number_labels(listing.lines)
        return super().finish(listing, plan, path)

    def simulate(self, path: Path) -> Readback:
        return run_gcode(self, path, self.ini_limits, self.planner.look_ahead())

    @cached_property
    def _switching_codes(self) -> set[int | None]:
        switches = (*self.program.outputs.values(), *self.program.inputs.values())
        return {code for switch in switches for code in (switch.on, switch.off)}

    def _check_port(self, event: SetOutput | WaitInput | SetAnalog, key: str) -> None:
        if not 0 <= event.port < (count := getattr(self.settings, key)):
            raise self.refusal(
                event,
                f"This machine has the ports 0 to {count - 1}. If it loads motmod with a higher "
                f"{key}, give that as dialect.linuxcnc.{key}.",
            )

    def _guard_ports(self, plan: Plan) -> Iterator[str]:
        """A port that HAL lacks switches nothing, and a wait on it ends at once."""
        for kinds, pin in (((SetOutput, WaitInput), "digital"), ((SetAnalog,), "analog")):
            ports = [getattr(t.event, "port", 0) for t in plan.events if isinstance(t.event, kinds)]
            if (port := max(ports, default=0)) >= 4:
                first, last = (f"EXISTS[#<_hal[motion.{pin}-out-{n:02d}]>]" for n in (0, port))
                yield from on_machine(
                    abort_if(f"{first} GT {last}", f"motmod has no {pin} port {port}")
                )

    def _groups(self, axes: list[int]) -> Iterator[list[int]]:
        """A feed holds for one group of axes alone, so each group has its own block."""
        names = self.coordinates.names
        groups = ([axis for axis in axes if names[axis] in g] for g in ("XYZ", "UVW", "ABC"))
        return filter(None, groups)

    def signed(self, lines: list[str], steps: Floats) -> list[str]:
        """Give wrapped axes their signs. One that stands is left out, or it might take a turn."""
        for axis in np.flatnonzero(self.wrapped).tolist():
            name, signs = self.coordinates.names[axis], np.sign(steps[:, axis].round(9))
            word = re.compile(rf" {name}([\d.]+)")
            for row in np.flatnonzero(signs <= 0).tolist():
                lines[row] = word.sub(rf" {name}-\1" if signs[row] else "", lines[row])
        return lines


def _number(value: float) -> str:
    return np.format_float_positional(value, precision=9, trim="0")
