"""Runs a bundle's drives on a board in memory, for CPython and MicroPython alike."""

import json
import sys

from tests.support.memory_board import Input, MemoryBoard, Output, start_robot


class Bus:
    """Answers every command with the same lines."""

    baud_rate = 921_600

    def __init__(self, reply):
        self._reply = reply.encode()
        self.sent = 0

    def send(self, _buffer, _count):
        self.sent += 1

    def receive(self, buffer):
        for index in range(len(self._reply)):
            buffer[index] = self._reply[index]
        return len(self._reply)


class Pwm(Output):
    def __init__(self):
        super().__init__()
        self.frequency = Output()
        self.freq = self.frequency.value


class Board(MemoryBoard):
    def __init__(self, reply):
        super().__init__()
        self.uart, self.step, self.edges = Bus(reply), Pwm(), Input()

    def bus(self, _name):
        return self.uart

    def pwm(self, _pin, _frequency_hz):
        return self.step

    def counter(self, _unit, _pin, _direction_pin):
        return self.edges


def soak(robot_class, settings, reply, ticks, lock=bool, unlock=bool):
    """Swing every demand between its extremes, from just before the counter's wrap."""
    board = Board(reply)
    board.edges.level = 2**28 - 50
    robot = start_robot(robot_class, settings, board=board)
    joints, rate_hz = robot.joints, robot.rate_hz
    robot.tick(1)
    robot.arm(False)
    lock()
    for tick in range(ticks):
        demand = 1 << 28 if tick & 128 else -(1 << 28)
        for joint in range(joints.number):
            joints.demand_position[joint] = joints.demand_effort[joint] = demand
            joints.demand_velocity[joint] = demand if tick & 256 else 0
        robot.tick(1)
        if board.step.level():
            board.edges.level += board.step.frequency.level() // rate_hz + 1
    unlock()
    return [robot.supervisor.words[1], board.uart.sent, board.edges.level, list(joints.position)]


def main(reply, ticks):
    from torklet_firmware.robot import Robot

    locks = ()
    if sys.implementation.name == "micropython":
        import micropython

        locks = (micropython.heap_lock, micropython.heap_unlock)
    with open("settings.json") as file:
        return soak(Robot, json.load(file), reply, ticks, *locks)
