"""Reads the faults that a user asks for, and hands them to the virtual board."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torklet.errors import InputError, setting_up_simulator
from torklet.link.ports import Port
from torklet.robot.folder import Robot
from torklet.robot.model import describe_hardware
from torklet.robot.settings import LONGEST_RUN_S
from torklet.runs.virtual import virtual_board
from torklet_sim.faults import make_fault
from torklet_sim.faults.base import Fault
from torklet_sim.faults.chip import PAUSES_S
from torklet_sim.hardware import Hardware

_TIMED = re.compile(r"(?P<kind>[^@,]*)@(?P<seconds>[^,]*)(?P<options>.*)", re.DOTALL)
_ONLY_INTO = "Faults can be injected only into"
_PAUSE_MS = re.compile(r"^gc-pause[=:]([^,]*)")


@dataclass(frozen=True)
class TimedFault:
    fault: Fault
    time_s: float


def plan_faults(robot: Robot, texts: Sequence[str], end_s: float) -> tuple[TimedFault, ...]:
    """From texts such as "jam@1,for=0.5", for a run that ends at `end_s`."""
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise InputError(f'faults is {texts!r}. Give a list, such as ["jam@1.5"].')
    if not texts:
        return ()
    hardware = describe_hardware(robot)
    return tuple(_read_timed(str(text), hardware, min(end_s, LONGEST_RUN_S)) for text in texts)


def schedule_faults(port: Port, faults: Iterable[TimedFault], elapsed_s: float) -> None:
    """Their times count from `elapsed_s` ago."""
    for timed in faults:
        board = virtual_board(port, _ONLY_INTO)
        board.faults.add(timed.fault, board.now_s - elapsed_s + timed.time_s)


def inject_now(port: Port, text: str) -> None:
    board = virtual_board(port, _ONLY_INTO)
    if "@" in text:
        raise InputError(f"inject acts at once, so leave the time out of {text!r}, and wait first.")
    board.faults.add(_read(text, board.hardware), board.now_s)


def _read_timed(text: str, hardware: Hardware, end_s: float) -> TimedFault:
    match = _TIMED.fullmatch(text)
    if not match:
        raise InputError(
            f"The fault {text!r} has no time after its kind. Write KIND@SECONDS, then any options,"
            " as in jam@1.5,for=0.5."
        )
    fault = _read(match["kind"] + match["options"], hardware)
    try:
        time_s = float(match["seconds"])
    except ValueError:
        raise InputError(
            f"The time of the fault {text!r} is not a number. Give plain seconds, as in jam@1.5."
        ) from None
    if not 0 <= time_s < end_s:
        raise InputError(
            f"The fault {text!r} is not within the run. Give a time in seconds, from 0 and before"
            f" its end at {end_s:g}."
        )
    return TimedFault(fault, time_s)


def _read(text: str, hardware: Hardware) -> Fault:
    with setting_up_simulator():
        return make_fault(_PAUSE_MS.sub(_pause_in_seconds, text), hardware)


def _pause_in_seconds(pause: re.Match[str]) -> str:
    try:
        pause_s = float(pause[1]) / 1000
    except ValueError:
        pause_s = math.nan
    shortest_s, longest_s = PAUSES_S
    if not shortest_s <= pause_s <= longest_s:
        raise InputError(
            f"gc-pause cannot last {pause[1]!r} ms."
            f" Give a number from {shortest_s * 1000:g} to {longest_s * 1000:g}."
        )
    return f"gc-pause,for={pause_s:g}"
