"""Faults of the microcontroller itself."""

import math
from typing import TYPE_CHECKING

from torklet_sim.faults.base import Fault, Options
from torklet_sim.hardware import Hardware

if TYPE_CHECKING:
    from torklet_sim.board import VirtualBoard

PAUSES_S = (0.002, 0.3)


class Brownout(Fault):
    OPTIONS = ()

    def begin(self, board: "VirtualBoard") -> None:
        board.power_cycle()


class GcPause(Fault):
    USUAL_DURATION_S = 0.02

    def aim(self, options: Options, hardware: Hardware) -> None:
        options.number("for", self.duration_s, *PAUSES_S, " s")

    def begin(self, board: "VirtualBoard") -> None:
        board.stall(self.duration_s)


class Hang(Fault):
    OPTIONS = ()

    def begin(self, board: "VirtualBoard") -> None:
        board.stall(math.inf)
