"""The board's `esp32`: as much of `PCNT` as gives a `machine.Counter` its direction pin."""

from ..counter import by_unit
from ..pins import Pin


class PCNT:
    NORMAL = 0
    REVERSE = 1

    def __init__(self, id: int) -> None:
        self._counter = by_unit[id]

    def init(self, *, mode_pin: Pin, mode_low: int, mode_high: int) -> None:
        if (mode_low, mode_high) != (PCNT.NORMAL, PCNT.REVERSE):
            raise NotImplementedError("the virtual PCNT only reverses while mode_pin is high")
        self._counter._steer(mode_pin)
