"""Runs under MicroPython: a tick whose stages raise, with no heap left."""

import micropython

from torklet_firmware.robot import Robot

_ERROR = ValueError()


def _fail(_ticks=0):
    raise _ERROR


def _pass(_ticks=0):
    pass


class _Failing:
    def __init__(self):
        self._stages, self._report, self.recoveries = (_fail, _pass, _fail, _pass), _pass, 0

    def _recover(self, _error):
        self.recoveries += 1


def main():
    robot = _Failing()
    micropython.heap_lock()
    try:
        for _ in range(3):
            Robot.tick(robot, 1)
    finally:
        micropython.heap_unlock()
    return robot.recoveries
