"""What a person does to a real robot, done to a virtual one."""

import math
import re

import numpy as np

from torklet.errors import InputError, suggest
from torklet.robot.folder import Robot
from torklet_sim.board import VirtualBoard

SWITCH_S = 0.2  # a finger's pause after a flip, which outlasts the firmware's debouncing

_RULERS = {"hinge": ("degrees", math.radians(1)), "slide": ("mm", 0.001)}
_FARTHEST = 1000  # in either unit


def move_joint(board: VirtualBoard, robot: Robot, name: str, place: str) -> float:
    """To a place as it was typed, in degrees or mm. Returns the seconds that it will take."""
    joints = robot.settings.joints
    if name not in joints:
        raise InputError(f"{robot.name} has no joint {name[:40]!r}. {suggest(name, joints)}")
    unit, size = _RULERS[joints[name].type]
    try:
        number = float(place.replace(",", ".").removesuffix("°"))
    except ValueError:
        number = math.nan
    if not abs(number) <= _FARTHEST:
        raise InputError(f"Give the place in {unit}, within ±{_FARTHEST}, as in: move {name} -30")
    return board.hand.move_joint(name, number * size)


def joint_place(board: VirtualBoard, robot: Robot, name: str) -> str:
    """Where it truly is, in words. A stop, an obstacle or its motor may have kept it back."""
    unit, size = _RULERS[robot.settings.joints[name].type]
    return f"{name} is at {board.world.data.joint(name).qpos[0] / size:z.1f} {unit}."


def lift(board: VirtualBoard, robot: Robot, side: str) -> float:
    """With a side up, such as -y, or +x+z for a slant. Returns the seconds that it will take."""
    _require_loose(board, robot)
    up = np.zeros(3)
    if re.fullmatch(r"[+-]?[xyz]([+-][xyz]){0,2}", side):
        for sign, axis in re.findall(r"(-?)([xyz])", side):
            up["xyz".index(axis)] += -1 if sign else 1
    if not up.any():
        raise InputError("Name the side that goes up, as in `lift -y`, or `lift +x+z` for a slant.")
    return board.hand.lift(up)


def tumble(board: VirtualBoard, robot: Robot) -> float:
    """Returns the seconds until the turning starts."""
    _require_loose(board, robot)
    return board.hand.tumble()


def _require_loose(board: VirtualBoard, robot: Robot) -> None:
    if not board.hand.can_lift:
        raise InputError(f"{robot.name} cannot be lifted: its model has no free joint.")


def flip_switch(board: VirtualBoard, robot: Robot, name: str | None) -> str:
    """By default the one that `[standalone]` names. Returns what became of it, in words."""
    settings = robot.settings
    names = [name for name, sensor in settings.sensors.items() if sensor.driver == "digital"]
    if not names:
        raise InputError(f"{robot.name} has no switch. Add a digital sensor under [sensors].")
    if name is None and not settings.standalone and len(names) > 1:
        raise InputError(f"Name the switch: {', '.join(names)}.")
    if name is None:
        name = settings.standalone.switch if settings.standalone else names[0]
    if name not in names:
        raise InputError(f"{robot.name} has no switch {name!r}. {suggest(name, names)}")
    is_on = board.world.devices[f"sensors.{name}"].flip()  # type: ignore[attr-defined]
    return f"{name} is {'on' if is_on else 'off'}."
