"""Tries a controller on the virtual board, for what only running it can show."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd

from torklet.bundle.build import Bundle
from torklet.errors import InputError, TorkletError
from torklet.logs import read_log
from torklet.robot.folder import Robot
from torklet.runs.board import Board
from torklet.runs.virtual import open_virtual_port
from torklet_protocol import codes

TRIAL_S = 1.5  # long enough for a garbage collection
_HEADING = "with controller"


def add_controller(bundle: Bundle, robot: Robot, has_model: bool) -> None:
    """Add the ticks' times with the controller running. One that raises is an `InputError`."""
    budget = bundle.budget
    if not has_model:
        budget.lines.append((_HEADING, "unknown without a model to try it on"))
        return
    rows = _try(robot, bundle)
    if rows.empty or not {"loop.worst_tick", "loop.overruns"} <= set(rows):
        why = "the robot did not arm" if rows.empty else 'telemetry.channels leaves out "loop"'
        budget.lines.append((_HEADING, f"unknown, since {why}"))
        return
    ticks_us, period_us = 1e6 * rows["loop.worst_tick"], 1e6 / robot.settings.rate_hz
    times = f"{ticks_us.median():.0f} µs usually, and {ticks_us.max():.0f} of {period_us:.0f}"
    budget.lines.append((_HEADING, f"{times} at worst, in {TRIAL_S:g} s on the virtual board"))
    if overruns := rows["loop.overruns"].max() - rows["loop.overruns"].min():
        budget.doubts.append(
            f"With its controller, {overruns:.0f} of those ticks overran; a garbage collection"
            " alone can do that. If it matters, lower rate_hz, or do less in each step."
        )


def _try(robot: Robot, bundle: Bundle) -> pd.DataFrame:
    """Some of what MicroPython lacks, such as a method of str, shows only when the code runs."""
    port = open_virtual_port(robot, bundle, seed=0)
    with tempfile.TemporaryDirectory(prefix="torklet-") as scratch, Board(port, robot) as board:
        path = Path(scratch) / "trial.mcap"
        channels = None if robot.has_controller_on("host") else ["loop"]
        with board.record(path, channels=channels), suppress(TorkletError):  # the fault tells
            board.arm()
            board.wait(TRIAL_S)
        if board.fault and board._session.status.fault == codes.CONTROLLER_FAILED:
            raise InputError(f"In a trial on the virtual board, the {board.fault}")
        table = read_log(path).table
    return table[table["state"] == "armed"]
