"""Serves a virtual board that has a robot's hardware, MicroPython, and no files."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from torklet.link.ports import booting_virtual_board
from torklet.robot.folder import Robot
from torklet.robot.model import describe_hardware
from torklet.runs.faults import plan_faults
from torklet_sim.board import VirtualBoard
from torklet_sim.endpoints import open_endpoint
from torklet_sim.interpreter import find_interpreter
from torklet_sim.radio_endpoint import RadioEndpoint
from torklet_sim.server import Server


@contextmanager
def unflashed_board(
    robot: Robot, link: Path | None, seed: int, faults: Sequence[str] = ()
) -> Iterator[Server]:
    hardware, planned = describe_hardware(robot), plan_faults(robot, faults, math.inf)
    with (
        booting_virtual_board(),
        open_endpoint(link) as endpoint,
        closing(RadioEndpoint()) if hardware.has_wifi else nullcontext() as radio,
    ):
        interpreter = find_interpreter(None, lambda text: warnings.warn(text, stacklevel=1))
        with VirtualBoard(
            hardware, {}, seed=seed, interpreter=interpreter, interactive=True
        ) as board:
            for timed in planned:
                board.faults.add(timed.fault, timed.time_s)
            yield Server(board, endpoint, radio)
