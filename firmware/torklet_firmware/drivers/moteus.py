"""An mjbots moteus on a UART of its own. Each tick sends a command, and collects earlier replies.

The controller's units are turns and N·m. Here positions are Q20, speeds and torques Q16, and the
scales of its gains Q24. They are sent as 32-bit floats, so a position is exact only within 16 turns
of zero.
"""

from typing import TYPE_CHECKING, Any

from torklet_firmware import clock, joints
from torklet_firmware.control import feedback, pd
from torklet_firmware.control.feedback import TIMED, UNTIMED
from torklet_firmware.drivers import schedule, send_timer
from torklet_firmware.drivers.errors import ETIMEDOUT
from torklet_firmware.drivers.factors import LARGEST, Factor, scaled
from torklet_firmware.drivers.moteus_text import decode, get_float, new_line, put_float, seal
from torklet_firmware.fixed import since, size_of, smaller, wrapped
from torklet_firmware.memory import record_at
from torklet_firmware.records import Fixed, Record
from torklet_protocol.messages import COUNTER_MASK
from torklet_protocol.viper import inline, micropython, new_bytes, ptr8

if TYPE_CHECKING:
    from torklet_firmware.boards.board import Board

TURN_BITS = 20
TORQUE_BITS = 16
SCALE_BITS = 24
COUNT_MASK = 0xFFFFFFF

# Alarms, from `first_alarm`. One for each fault code follows, and then one for any other code.
SILENT = 0
TIMED_OUT = 1
FIRST_FAULT = 2
FIRST_FAULT_CODE = 32
FAULT_CODES = 19

_QUERY = "1f01 1100 110f"  # position, velocity and torque as floats; the mode; the fault code
REPLY_BYTES = 20
_REPLY_POSITION = 2
_REPLY_SPEED = 6
_REPLY_TORQUE = 10
_REPLY_MODE = 16
_REPLY_FAULT = 19
_THREE_FLOATS = 0x2F  # how the parts of a reply begin
_ONE_BYTE = 0x21
_MODE_FAULT = 1
_MODE_TIMED_OUT = 11

# Position mode, with the floats that `drive` fills in. The controller's integrator is kept at zero.
_PD_COMMAND = "01000a 0c0620" + 6 * " 00000000" + " 012b00"
_TORQUE_COMMAND = "01000a 0d22 00000000 012080 02230000 012b00"  # no position, and no gains
_FLOAT_DIGITS = 8
# Where in its line each float is.
_POSITION_AT = 26
_SPEED_AT = _POSITION_AT + _FLOAT_DIGITS
_FEEDFORWARD_AT = _SPEED_AT + _FLOAT_DIGITS
_KP_AT = _FEEDFORWARD_AT + _FLOAT_DIGITS
_KD_AT = _KP_AT + _FLOAT_DIGITS
_MAX_TORQUE_AT = _KD_AT + _FLOAT_DIGITS
_TORQUE_AT = 24  # in the other command

_TURN = 1 << TURN_BITS
_FAR_BITS = 14  # all that a float has from 512 turns on
_SPEED_BITS = 16
_LONGEST_AGE_US = 8000
_REPLY_BEGINS_US = 200  # after its command has arrived, at the latest; an estimate
_US_PER_COUNT = 1_000_000 >> (TURN_BITS - _SPEED_BITS)  # at the least speed
_LONGEST_LINE = 128
_LINE_FEED = 0x0A
_RETURN = 0x0D
_EXCHANGE_MS = 20  # enough at 115200 baud
_ATTEMPTS = 3  # the first may be spoilt by half a line from before a reset
_NO_REPLY = OSError(ETIMEDOUT)

_received = new_bytes(4 * _LONGEST_LINE)
_payload = new_bytes(_LONGEST_LINE // 2)


class Float(Record):
    """One of a command's. Its digits are written only when its value changes."""

    factor: Factor  # from our unit to the controller's
    most: int  # in the controller's
    value: int  # in ours


class Controller(Record):
    joint: int
    first_alarm: int
    closes_loop: Fixed
    extrapolates: Fixed
    spare_us: int  # from a tick's command to the next tick, at least
    turns_per_position: Factor
    effort_per_torque: Factor
    # The command.
    target_speed: Float
    torque: Float
    kp_scale: Float
    kd_scale: Float
    max_torque: Float
    was_driven: int  # by the last one
    # As last reported.
    position: int
    position_bits: int  # of fraction
    whole_turns: int  # added to the position to make the count
    speed: int
    # The exchange.
    timer: send_timer.SendTimer
    byte_time: int  # Q8 µs on the wire
    sampled_us: int  # when the last command reached the controller…
    sampled_before_us: int  # …and the one before it
    awaited: int  # commands that have had no reply yet
    slack: int  # commands whose reply need not have begun by the next tick
    is_replying: int
    line_length: int  # of the one that is arriving
    silent_ticks: int
    # Trouble.
    alarm: int
    must_stop: int  # before it will obey anything else
    has_faulted: int


def drive_line(controller_id: int, closes_loop: bool, timeout_s: float) -> memoryview:
    command = _PD_COMMAND if closes_loop else _TORQUE_COMMAND
    # After the timeout, -1 lifts its limits on speed and acceleration: the board shapes the motion.
    return new_line(controller_id, f"{command} 0327{round(timeout_s * 100):02x}ffff {_QUERY}")


class Driver:
    _controller: Controller

    def __init__(self, board: "Board", settings: dict[str, Any]) -> None:
        part = settings["parts"][0]
        self._controller = record_at(Controller, settings["address"])
        controller = self._controller
        self._bus = bus = board.bus(part["bus"])
        self._sleep_ms = board.sleep_ms
        self._drive_line = drive_line(part["id"], part["mode"] == "pd", part["timeout_s"])
        self._stop_line = new_line(part["id"], "010000" + _QUERY)
        self._brake_line = new_line(part["id"], "01000f" + _QUERY)
        self._arriving_line = new_bytes(_LONGEST_LINE)
        line_us = len(self._drive_line) * 10_000_000 // bus.baud_rate
        controller.slack = int(line_us > controller.spare_us)
        controller.byte_time = (10_000_000 << 8) // bus.baud_rate
        controller.sampled_us = controller.sampled_before_us = UNTIMED
        controller.alarm = controller.first_alarm + SILENT
        self.recover()

    def recover(self) -> None:
        """Only a stop clears the controller's fault or timeout."""
        controller, joint = self._controller, self._controller.joint
        if not controller.alarm:
            return
        was_silent = controller.alarm == controller.first_alarm + SILENT
        expected = joints.count[joint]
        self._stop_and_wait()
        controller.silent_ticks = controller.awaited = 0
        controller.must_stop = controller.has_faulted = False
        if was_silent:
            # One that has been without power knows only its angle, so take the nearest turn.
            turns = (expected - joints.count[joint] + _TURN // 2) & (COUNT_MASK - _TURN + 1)
            controller.whole_turns = (controller.whole_turns + turns) & COUNT_MASK
            joints.count[joint] = (joints.count[joint] + turns) & COUNT_MASK

    def make_safe(self) -> None:
        """No reply may come to tell that it has timed out."""
        controller = self._controller
        if controller.was_driven or controller.must_stop:
            controller.must_stop = True
            self.drive()
        self.drive()

    @micropython.viper
    def sense(self) -> None:
        controller = self._controller
        arrived = self._bus.receive(_received)
        # Two ticks before `feedback` would, to be first, and name the cause.
        max_silent_ticks = feedback.sensors[controller.joint].max_missed_ticks - 2
        if _collect(controller, arrived, self._arriving_line):
            controller.silent_ticks = 0
            _time_reading(controller)
        elif controller.silent_ticks < max_silent_ticks:
            controller.silent_ticks += 1
        else:
            controller.alarm = controller.first_alarm + SILENT
        if controller.alarm:
            schedule.alarm[0] = controller.alarm
        if _is_reply_overdue(controller):
            controller.awaited -= 1
            raise _NO_REPLY

    @micropython.viper
    def drive(self) -> None:
        controller = self._controller
        power = joints.power[controller.joint]
        if controller.alarm or controller.must_stop:
            power = _power_after_alarm(controller, power)
        if power > joints.COAST:
            line = self._drive_line
            length = int(len(line))
            _fill_in(controller, controller.joint, line)
            seal(line, length)
        else:
            line = self._brake_line if power else self._stop_line
            length = int(len(line))
        send_timer.start(controller.timer)
        self._bus.send(line, length)
        sent_us = send_timer.stop(controller.timer)
        controller.awaited += 1
        controller.was_driven = power > joints.COAST
        _note_arrival(controller, sent_us, length)

    def _stop_and_wait(self) -> None:
        controller, bus = self._controller, self._bus
        for _ in range(_ATTEMPTS):
            bus.send(self._stop_line, len(self._stop_line))
            if joints.power[controller.joint]:  # or it would fall while all the others recover
                bus.send(self._brake_line, len(self._brake_line))
            self._sleep_ms(_EXCHANGE_MS)
            if _collect(controller, bus.receive(_received), self._arriving_line):
                controller.alarm = 0
                return
        schedule.alarm[0] = controller.first_alarm + SILENT
        raise _NO_REPLY


def _power_after_alarm(controller: Controller, power: int) -> int:
    """A timeout or a fault lasts until a stop, so the safe action follows one."""
    may_have_timed_out = power == joints.BRAKE and controller.was_driven  # a silent one cannot tell
    if controller.must_stop or may_have_timed_out:
        controller.must_stop = False
        return joints.COAST
    return joints.BRAKE if power and controller.has_faulted else power


@inline
def _fill_in(controller: Controller, joint: int, line: Any) -> None:
    if controller.closes_loop:
        loop, bits = pd.loops[joint], controller.position_bits
        error = wrapped(joints.target[joint] - joints.position[joint])
        ahead = scaled(error, controller.turns_per_position)
        put_float(line, _POSITION_AT, controller.position + (ahead >> TURN_BITS - bits), bits)
        _set(controller.target_speed, joints.target_velocity[joint], line, _SPEED_AT, _SPEED_BITS)
        _set(controller.torque, joints.demand_effort[joint], line, _FEEDFORWARD_AT, TORQUE_BITS)
        _set(controller.kp_scale, loop.kp.factor, line, _KP_AT, SCALE_BITS)
        _set(controller.kd_scale, loop.kd.factor, line, _KD_AT, SCALE_BITS)
        _set(controller.max_torque, loop.max_effort, line, _MAX_TORQUE_AT, TORQUE_BITS)
    elif feedback.sensors[joint].settling < feedback.PREDATES_PAUSE or not controller.was_driven:
        # Else the last torque stands: an old position beside a new target would kick.
        _set(controller.torque, joints.effort[joint], line, _TORQUE_AT, TORQUE_BITS)


@inline
def _set(number: Float, value: int, line: Any, at: int, fraction_bits: int) -> None:
    if value != number.value:
        number.value = value
        _write(number, line, at, fraction_bits)


@micropython.viper
def _write(number: Float, line: ptr8, at: int, fraction_bits: int) -> None:
    value = scaled(number.value, number.factor)
    put_float(line, at, smaller(value, number.most), fraction_bits)


@inline
def _note_arrival(controller: Controller, sent_us: int, length: int) -> None:
    """Work out when the command will have reached the controller."""
    last_us = controller.sampled_us
    controller.sampled_before_us = last_us
    if sent_us != UNTIMED:
        if last_us != UNTIMED and since(sent_us, last_us) < _LONGEST_AGE_US:
            sent_us = last_us  # it waits behind the last command
        sent_us = (sent_us + (length * controller.byte_time >> 8)) & COUNTER_MASK | TIMED
    controller.sampled_us = sent_us


@inline
def _is_reply_overdue(controller: Controller) -> bool:
    not_begun = controller.awaited - controller.is_replying
    if not_begun <= controller.slack:
        return False
    if not_begun > 1 or controller.sampled_us == UNTIMED:
        return True
    # A long tick sends its command late.
    return wrapped(clock.state.due_us - controller.sampled_us) > _REPLY_BEGINS_US


@inline
def _time_reading(controller: Controller) -> None:
    taken_us = controller.sampled_before_us if controller.awaited else controller.sampled_us
    if controller.extrapolates and taken_us != UNTIMED:
        age_us = wrapped(clock.state.due_us - taken_us)
        if size_of(age_us) <= _LONGEST_AGE_US:
            _extrapolate(controller, controller.joint, age_us)
            taken_us = clock.state.due_us | TIMED
    joints.fresh[controller.joint] = taken_us


@inline
def _extrapolate(controller: Controller, joint: int, age_us: int) -> None:
    """In two parts, to stay within 32 bits."""
    whole = controller.speed // _US_PER_COUNT
    rest = controller.speed - whole * _US_PER_COUNT
    moved = whole * age_us + (rest * age_us + _US_PER_COUNT // 2) // _US_PER_COUNT
    joints.count[joint] = (joints.count[joint] + moved) & COUNT_MASK


@micropython.viper
def _collect(controller: Controller, arrived: int, line: ptr8) -> int:
    """Take so many bytes of `_received`. Return the number of replies that they complete."""
    received, payload = ptr8(_received), ptr8(_payload)
    length = controller.line_length
    replies = at = 0
    while at < arrived:
        # The rest of a line, or as much as there is room for.
        start, end = at, smaller(arrived, at + _LONGEST_LINE - length)
        while at < end:
            byte = received[at]
            if byte <= _RETURN and (byte == _RETURN or byte == _LINE_FEED):
                break
            line[length] = byte
            length += 1
            at += 1
        if at > start:
            controller.is_replying = True
        if at < arrived and length:
            size = decode(line, length, payload)
            length = 0
            if size:  # each reply follows a line "OK"
                controller.is_replying = False
            if size >= REPLY_BYTES and _answers_query(payload):
                _take_state(controller, controller.joint, payload)
                _take_mode(controller, payload[_REPLY_MODE], payload[_REPLY_FAULT])
                replies += 1
        at += 1
    controller.line_length = length
    controller.awaited -= smaller(replies, controller.awaited)
    if controller.is_replying and not controller.awaited:
        controller.awaited = 1  # given up too soon; uncounted, it would mistime every later reply
    return replies


@inline
def _answers_query(payload: ptr8) -> bool:
    return payload[0] == _THREE_FLOATS and payload[_REPLY_MODE - 2] == _ONE_BYTE


@inline
def _take_state(controller: Controller, joint: int, payload: ptr8) -> None:
    bits = TURN_BITS
    position = get_float(payload, _REPLY_POSITION, bits)
    if size_of(position) == LARGEST:
        bits = _FAR_BITS
        position = get_float(payload, _REPLY_POSITION, bits)
    controller.position, controller.position_bits = position, bits
    count = (position & COUNT_MASK >> (TURN_BITS - bits)) << (TURN_BITS - bits)
    joints.count[joint] = (count + controller.whole_turns) & COUNT_MASK
    joints.fresh[joint] = feedback.AS_OLD_AS_THE_TICK
    if controller.extrapolates:
        controller.speed = get_float(payload, _REPLY_SPEED, _SPEED_BITS)
    torque = get_float(payload, _REPLY_TORQUE, TORQUE_BITS)
    joints.measured_effort[joint] = scaled(torque, controller.effort_per_torque)


@inline
def _take_mode(controller: Controller, mode: int, fault_code: int) -> None:
    if mode == _MODE_TIMED_OUT:
        controller.alarm = controller.first_alarm + TIMED_OUT
        controller.must_stop = True
    elif mode == _MODE_FAULT and not controller.has_faulted:
        controller.has_faulted = controller.must_stop = True  # once: its cause may last
        fault = fault_code - FIRST_FAULT_CODE
        if fault < 0 or fault > FAULT_CODES:
            fault = FAULT_CODES
        controller.alarm = controller.first_alarm + FIRST_FAULT + fault
