"""Brushed DC motors on H-bridges, driven in slow decay, where torque is linear in duty."""

from torklet_protocol.viper import const, micropython, ptr32, uint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torklet_firmware.boards.board import Board
    from torklet_firmware.memory import Memory

# One record a motor.
JOINT = const(0)
FULL_DUTY = const(1)  # at the joint's max_effort, in Q15; negative if the motor is reversed
HAS_PWM_PIN = const(2)
_IN1 = const(3)  # what each pin was last given, since a write costs more than a comparison
_IN2 = const(4)
_PWM = const(5)
RECORD = const(6)
_RECORD_BYTES = const(4 * RECORD)

_HIGH = const(0xFFFF)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        pins: list[Any] = []
        for part in settings["parts"]:
            frequency_hz = part["frequency_hz"]
            if part["pwm"] is None:
                pins.append(board.pwm(part["in1"], frequency_hz).duty_u16)
                pins.append(board.pwm(part["in2"], frequency_hz).duty_u16)
                pins.append(None)
            else:
                pins.append(board.output(part["in1"]).value)
                pins.append(board.output(part["in2"]).value)
                pins.append(board.pwm(part["pwm"], frequency_hz).duty_u16)
        records = memory[settings["block"]]
        self._parts = (records, memory["power"], memory["effort"], pins, len(settings["parts"]))

    @micropython.viper
    def drive(self):
        view, powers, efforts, pins, motors = self._parts
        records = uint(ptr32(view))
        power = ptr32(powers)
        effort = ptr32(efforts)
        for motor in range(int(motors)):
            record = ptr32(records + motor * _RECORD_BYTES)
            joint = record[JOINT]
            in1 = in2 = _HIGH if power[joint] else 0  # both high brakes; both low coasts
            pwm = _HIGH
            if power[joint] > 0:
                duty = (effort[joint] >> 5) * record[FULL_DUTY] >> 14
                size = duty if duty > 0 else -duty
                if size > _HIGH:
                    size = _HIGH
                low = _HIGH - size
                if record[HAS_PWM_PIN]:
                    low = 0
                    pwm = size
                if duty >= 0:
                    in2 = low
                else:
                    in1 = low
            if in1 != record[_IN1]:
                record[_IN1] = in1
                pins[3 * motor](in1)
            if in2 != record[_IN2]:
                record[_IN2] = in2
                pins[3 * motor + 1](in2)
            if record[HAS_PWM_PIN] and pwm != record[_PWM]:
                record[_PWM] = pwm
                pins[3 * motor + 2](pwm)
