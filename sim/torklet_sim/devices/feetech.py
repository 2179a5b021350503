"""A Feetech STS3215 in position mode, after the maker's SDK and others' copies of its table.

It never crosses from 4095 to 0, has no bus watchdog, and switches its torque on when it is given a
goal. Left out: the other modes, the speed and acceleration limits, the I and D gains, and
registered writes. Hardware errors happen only when they are injected.
"""

import functools
import math
from collections.abc import Sequence

from torklet_sim.devices._servo_bus import (
    COUNTS_PER_TURN,
    PING,
    RAD_PER_COUNT,
    BusServo,
    Packet,
    Register,
    ServoSettings,
    ServoSim,
)
from torklet_sim.devices._servo_presets import STS3215, Preset
from torklet_sim.errors import SimulationError

MODEL_NUMBER, ID, BAUD_CODE, REPLY_DELAY = Register(3, 2), Register(5), Register(6), Register(7)
MIN_ANGLE, MAX_ANGLE, POSITION_P = Register(9, 2), Register(11, 2), Register(21)
OFFSET, MODE, TORQUE = Register(31, 2), Register(33), Register(40)
GOAL_POSITION, TORQUE_LIMIT, LOCK = Register(42, 2), Register(48, 2), Register(55)
POSITION, SPEED, LOAD = Register(56, 2), Register(58, 2), Register(60, 2)
VOLTAGE, TEMPERATURE = Register(62), Register(63)

_HEADER = b"\xff\xff"
_WORD_SIGN, _OFFSET_SIGN, _LOAD_SIGN = 1 << 15, 1 << 11, 1 << 10
_FULL_DUTY = 1000

Settings = ServoSettings
Sim = ServoSim


def _encode(value: int, sign: int) -> int:
    return min(abs(value), sign - 1) | (sign if value < 0 else 0)


def _decode(word: int, sign: int) -> int:
    return -(word & sign - 1) if word & sign else word & sign - 1


class Model(BusServo[Settings]):
    ADDRESS_BYTES = 1
    BAUD_RATES = (1_000_000, 500_000, 250_000, 128_000, 115_200, 76_800, 57_600, 38_400)
    FACTORY_BAUD_RATE = 1_000_000
    ID, BAUD_CODE, REPLY_DELAY = ID, BAUD_CODE, REPLY_DELAY

    @staticmethod
    @functools.lru_cache(maxsize=4)  # every servo on the bus hears the same
    def parse(data: bytes) -> Sequence[Packet]:
        packets, at = [], 0
        while 0 <= (at := data.find(_HEADER, at)) <= len(data) - 6:
            end = at + 4 + data[at + 3]
            if at + 6 <= end <= len(data) and sum(data[at + 2 : end]) & 0xFF == 0xFF:
                packets.append(Packet(data[at + 2], data[at + 4], data[at + 5 : end - 1], True))
                at = end
            else:
                at += 1
        return packets

    def frame(self, servo_id: int, error: int, data: bytes) -> bytes:
        body = bytes([servo_id, len(data) + 2, error | self._errors]) + data
        return _HEADER + body + bytes([~sum(body) & 0xFF])

    def preset(self) -> Preset:
        return STS3215

    def manufacture(self) -> None:
        self._unsaved: dict[int, int] = {}  # what the EEPROM holds, where the table differs
        self.set(MODEL_NUMBER, self.settings.model_number)
        self.set(MAX_ANGLE, COUNTS_PER_TURN - 1)
        self.set(POSITION_P, 32)

    def power_up(self) -> None:
        while self._unsaved:
            address, byte = self._unsaved.popitem()
            self.table[address] = byte
        self.table[TORQUE.address :] = bytes(len(self.table) - TORQUE.address)
        self._errors = 0
        self.set(TORQUE_LIMIT, _FULL_DUTY)
        self.set(LOCK, 1)
        self.set(VOLTAGE, 120)
        self.set(TEMPERATURE, 30)
        self._actuate()

    def fail(self, flags: int) -> None:
        """It goes limp, until it is told to switch its torque off. Assumed."""
        self._errors |= flags
        self._actuate()

    def obey(self, packet: Packet) -> None:
        if packet.instruction == PING:
            self.reply()
        else:
            self.access(packet)

    def answer_read(self, address: int, count: int) -> None:
        self.set(POSITION, round(self._angle() / RAD_PER_COUNT) % COUNTS_PER_TURN)
        speed, _, duty = self.motor.readings()
        self.set(SPEED, _encode(round(speed / RAD_PER_COUNT), _WORD_SIGN))
        self.set(LOAD, _encode(round(duty * _FULL_DUTY), _LOAD_SIGN))
        self.reply(0, bytes(self.table[address : address + min(count, 250)]))

    def write(self, address: int, data: bytes) -> int:
        written = range(max(address, ID.address), min(address + len(data), POSITION.address))
        for at in written:
            if at < TORQUE.address and self.get(LOCK):
                self._unsaved.setdefault(at, self.table[at])
            else:
                self._unsaved.pop(at, None)
            self.table[at] = data[at - address]
        self.table[BAUD_CODE.address] %= len(self.BAUD_RATES)
        self.eeprom_writes += address < TORQUE.address
        if GOAL_POSITION.address in written:
            self.set(TORQUE, 1)
        elif TORQUE.address in written and not self.get(TORQUE):
            self._errors = 0
        self._actuate()
        return 0

    def _angle(self) -> float:
        return self.motor.angle - _decode(self.get(OFFSET), _OFFSET_SIGN) * RAD_PER_COUNT

    def _actuate(self) -> None:
        if self._errors or not self.get(TORQUE):
            self.motor.release()
            return
        if self.get(MODE) or self.get(TORQUE) != 1:
            raise SimulationError(f"{self.part.key}: only position mode has a model. Use that.")
        goal = _decode(self.get(GOAL_POSITION), _WORD_SIGN)
        goal = max(self.get(MIN_ANGLE), min(self.get(MAX_ANGLE), goal))
        error = goal * RAD_PER_COUNT - self._angle() % math.tau
        duty_per_rad = self.get(POSITION_P) * self.mechanics.gain
        self.motor.follow(
            self.motor.angle + error,
            duty_per_rad * self.settings.stall_torque,
            min(self.get(TORQUE_LIMIT) / _FULL_DUTY, 1.0),
        )
