"""The loop as the board runs it, a tick at a time: its response to a step, and its margins."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from torklet_robots.flexjoint import linear
from torklet_robots.flexjoint.linear import Floats
from torklet_robots.flexjoint.robust import RATE_HZ, coefficients

TICK_S = 1 / RATE_HZ
# The drive samples its angle as a command arrives. The reply is in time for the next command.
DELAY_TICKS = 1


class System(NamedTuple):
    """The next state is a x + b u, and the output c x + d u."""

    a: Floats
    b: Floats
    c: Floats
    d: float = 0.0

    def response(self, hz: Floats, delay_ticks: int = 0) -> NDArray[np.complex128]:
        """From the first input to the first output."""
        z = np.exp(2j * np.pi * hz * TICK_S)
        states = np.linalg.solve(z[:, None, None] * np.eye(len(self.a)) - self.a, self.b[:, :1])
        return np.asarray((states[..., 0] @ self.c[0] + self.d) / z**delay_ticks)


def plant(params: Mapping[str, float]) -> System:
    """From u + w and v, to the motor's angle and the tip."""
    held = linear.state_space(params).to_discrete(TICK_S)
    return System(held.A, held.B, held.C)


def law(joint: Mapping[str, Any], gains: ArrayLike = (0, 0, 0), filters: ArrayLike = ()) -> System:
    """From the error to the torque: the PID of robot.toml's `joint`, and what robust.py adds."""
    kp, ki, kd = np.add([joint["kp"], joint["ki"], joint["kd"]], gains)
    rows = np.reshape(filters, (-1, 4))
    # Each name stands for its weights on the states and, last, on the error.
    last_error, last_rate, integral, *memories, error = np.eye(4 + 2 * len(rows))
    share = 1 - math.exp(-math.tau * joint["velocity_filter_hz"] * TICK_S)
    rate = last_rate + share * ((error - last_error) / TICK_S - last_rate)
    torque, states = (
        kp * error + ki * integral + kd * rate,
        [error, rate, integral + TICK_S * error],
    )
    for row, first, second in zip(rows, memories[::2], memories[1::2], strict=True):
        b0, b1, b2, a1, a2 = coefficients(*row)
        output = b0 * rate + first
        states += [b1 * rate - a1 * output + second, b2 * rate - a2 * output]
        torque += output
    update = np.array(states)
    return System(update[:, :-1], update[:, -1:], torque[None, :-1], torque[-1])


def closed(plant: System, law: System, delay_ticks: int = DELAY_TICKS) -> System:
    """From w and v to the tip and the motor's torque, while the law holds the motor at 0."""
    ends = np.cumsum([len(plant.a), len(law.a)])
    masses, memories, queue = np.split(np.eye(ends[-1] + delay_ticks), ends)
    error, torque = -plant.c[:1] @ masses, queue[-1:]
    a = np.vstack(
        [
            plant.a @ masses + plant.b[:, :1] @ torque,
            law.a @ memories + law.b @ error,
            law.c @ memories + law.d * error,
            queue[:-1],
        ]
    )
    return System(a, masses.T @ plant.b, np.vstack([plant.c[1] @ masses, torque]))


def step_responses(loop: System, times_s: Floats) -> Floats:
    """By time, output and input. A mode that grows is held level, so that nothing overflows."""
    poles, shapes = np.linalg.eig(loop.a)
    settled = np.linalg.solve(shapes, loop.b) / (1 - poles)[:, None]
    rises = 1 - (poles / np.maximum(1, abs(poles))) ** np.round(times_s / TICK_S)[:, None]
    return np.asarray(((rises[:, None] * (loop.c @ shapes)) @ settled).real)


def decay_per_s(loop: System) -> float:
    """Of the slowest mode. It is negative if the loop is unstable."""
    return -math.log(abs(np.linalg.eigvals(loop.a)).max()) / TICK_S


def margins(plant: System, law: System) -> dict[str, float]:
    """How far the gain, phase and delay can each change. A loop that is unstable has none."""
    if decay_per_s(closed(plant, law)) <= 0:
        return {}
    hz = np.geomspace(0.1, RATE_HZ / 2, 8000)
    gains = plant.response(hz) * law.response(hz, DELAY_TICKS)
    is_opposed = np.diff(gains.imag > 0) & (gains.real[1:] < 0)
    factors = 1 / abs(gains[1:][is_opposed])
    crossings = np.flatnonzero(np.diff(abs(gains) > 1))
    phases = np.angle(-gains[crossings])
    return {
        "least_gain_factor": factors[factors < 1].max(initial=0),
        "most_gain_factor": factors[factors > 1].min(initial=np.inf),
        "phase_margin_deg": math.degrees(abs(phases).min()),
        "delay_margin_ms": 1000 * (phases % math.tau / (math.tau * hz[crossings])).min(),
        "peak_sensitivity": 1 / abs(1 + gains).min(),
    }
