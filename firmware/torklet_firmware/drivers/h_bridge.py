"""Brushed DC motors on H-bridges, driven in slow decay, where torque is linear in duty."""

from torklet_protocol.viper import const, micropython, ptr32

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

_HIGH = const(0xFFFF)


class Driver:
    def __init__(self, board: "Board", memory: "Memory", settings: "dict[str, Any]") -> None:
        self._records = memory[settings["block"]]
        self._power = memory["power"]
        self._effort = memory["effort"]
        self._motors = len(settings["parts"])
        self._pins: list[Any] = []
        for part in settings["parts"]:
            frequency_hz = part["frequency_hz"]
            if part["pwm"] is None:
                self._pins.append(board.pwm(part["in1"], frequency_hz).duty_u16)
                self._pins.append(board.pwm(part["in2"], frequency_hz).duty_u16)
                self._pins.append(None)
            else:
                self._pins.append(board.output(part["in1"]).value)
                self._pins.append(board.output(part["in2"]).value)
                self._pins.append(board.pwm(part["pwm"], frequency_hz).duty_u16)

    @micropython.viper
    def drive(self):
        records = ptr32(self._records)
        power = ptr32(self._power)
        effort = ptr32(self._effort)
        pins = self._pins
        for motor in range(int(self._motors)):
            at = motor * RECORD
            joint = records[at + JOINT]
            in1 = in2 = _HIGH if power[joint] else 0  # both high brakes; both low coasts
            pwm = _HIGH
            if power[joint] > 0:
                duty = (effort[joint] >> 5) * records[at + FULL_DUTY] >> 14
                size = duty if duty > 0 else -duty
                if size > _HIGH:
                    size = _HIGH
                low = _HIGH - size
                if records[at + HAS_PWM_PIN]:
                    low = 0
                    pwm = size
                if duty >= 0:
                    in2 = low
                else:
                    in1 = low
            if in1 != records[at + _IN1]:
                records[at + _IN1] = in1
                pins[3 * motor](in1)
            if in2 != records[at + _IN2]:
                records[at + _IN2] = in2
                pins[3 * motor + 1](in2)
            if records[at + HAS_PWM_PIN] and pwm != records[at + _PWM]:
                records[at + _PWM] = pwm
                pins[3 * motor + 2](pwm)
