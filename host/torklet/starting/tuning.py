"""Sizes a motor for each joint, and finds gains that are stable in every pose.

The loop's delay limits the damping, through the lightest way in which the mechanism can move.
Stiffness then follows from the damping, and the integral from the heaviest way.
"""

import math
from dataclasses import dataclass

import numpy as np

from torklet.starting.mechanics import Load, Mechanics

_DELAY_TICKS = 2  # a reading is a tick old, and the command takes another to arrive
_TICKS_PER_FILTER_CYCLE = 5
_DELAY_PHASE_RAD = 0.5  # what the delay may cost at the damping's crossover; π/2 is unstable
_CROSSOVER_RATIO = 4  # between the damping, the stiffness and the integral

_EFFORT_MARGIN = 3
_WEAKEST_EFFORT = 1e-3
_MOST_SPARE_EFFORT = 20  # times what is needed. Efforts are integers, so more would be coarse
_STRONGEST_EFFORT = 4000.0  # that the drivers take


@dataclass(frozen=True)
class _Motion:
    """What a motor is sized for."""

    speed: float
    acceleration: float
    rotor_acceleration: float  # with no load; about that of the bundled robots' gearmotors


_HINGE = _Motion(speed=5.0, acceleration=10.0, rotor_acceleration=400.0)
_SLIDE = _Motion(speed=0.5, acceleration=3.0, rotor_acceleration=40.0)


@dataclass(frozen=True)
class Drive:
    load: Load
    effort: float
    speed: float
    rotor_inertia: float
    kp: float
    kd: float
    ki: float


def velocity_filter_hz(rate_hz: int) -> float:
    return rate_hz / _TICKS_PER_FILTER_CYCLE


def tune(mechanics: Mechanics, speed_limits: list[float | None], rate_hz: int) -> list[Drive]:
    loads = mechanics.loads
    motors = [_size_motor(load, speed) for load, speed in zip(loads, speed_limits, strict=True)]
    mobilities = mechanics.mobilities(np.array([rotor for _, _, rotor in motors]))

    delay_s = _DELAY_TICKS / rate_hz + 1 / (math.tau * velocity_filter_hz(rate_hz))
    crossover_rad_s = _DELAY_PHASE_RAD / delay_s
    lightest = 1 / mobilities.diagonal(axis1=1, axis2=2).max(axis=0)
    modes = np.linalg.eigvalsh(mobilities * np.sqrt(np.outer(lightest, lightest)))
    kd = lightest * crossover_rad_s / modes.max()

    stiffness_rad_s = crossover_rad_s / _CROSSOVER_RATIO
    slowest_rad_s = crossover_rad_s * modes.min() / modes.max()
    kp = (kd + [load.damping for load in loads]) * stiffness_rad_s
    ki = kp * min(stiffness_rad_s, slowest_rad_s) / _CROSSOVER_RATIO
    return [Drive(load, *motors[i], kp[i], kd[i], ki[i]) for i, load in enumerate(loads)]


def _size_motor(load: Load, speed_limit: float | None) -> tuple[float, float, float]:
    """Its effort, speed and rotor's inertia."""
    motion = _SLIDE if load.is_slide else _HINGE
    needed = load.holding_effort + load.inertia * motion.acceleration + load.damping * motion.speed
    needed = max(_EFFORT_MARGIN * needed, _WEAKEST_EFFORT)
    effort = needed if math.isinf(load.effort_limit) else load.effort_limit
    effort = min(effort, _MOST_SPARE_EFFORT * needed, _STRONGEST_EFFORT)
    rotor_inertia = 0.0 if load.armature else min(needed, effort) / motion.rotor_acceleration
    return effort, min(speed_limit or motion.speed, 100 * motion.speed), rotor_inertia
