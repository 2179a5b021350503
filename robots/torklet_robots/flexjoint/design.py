"""Tunes robust.py's numbers for the least swing of the tip, on the stiffest and softest gearbox."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import minimize

from torklet import InputError
from torklet_robots.flexjoint import robust, sampled
from torklet_robots.flexjoint.linear import Floats

STIFFNESSES = (100.0, 16.7)  # of the gearbox, linearised and at its softest
BETWEEN = 40.0  # a stiffness at which only the margins are judged
LOAD_SHARES = (0.8, 1.0, 1.2)  # of the last mass's inertia
MOST_SENSITIVITY = {1: 1.65, 2: 2.5, 3: 10.0}  # by the delay in ticks
MOST_GAIN = 10_000.0  # N·m/rad from 100 Hz up, where the angle's noise would become torque
LEAST_DECAY_PER_S = 1.5
# As shares of the PID's: the peak torque, the swing after a step of w, and the swing after _LATE_S.
MOST_SHARES = np.array([1.5, 1.0, 0.95])

_LATE_S = 0.5
_HZ = np.geomspace(1, robust.RATE_HZ / 2, 400)
_TIMES_S = np.r_[0:0.3:0.002, 0.3:1.5:0.01]
_GAIN_STEPS = np.array([200.0, 4000.0, 6.0])  # changes that matter about equally, for the search
_FILTER_STEPS = np.array([0.5, 10.0, 10.0])
_REACH = 0.3  # of those steps, in one search


def tune(params: Mapping[str, float], joint: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Gains and filters, found by a local search from those in robust.py."""
    plants = [sampled.plant({**params, "k1": k1}) for k1 in STIFFNESSES]
    variants = np.array(
        [
            sampled.plant({**params, "k1": k1, "j3": share * params["j3"]}).response(_HZ)
            for k1 in (*STIFFNESSES, BETWEEN)
            for share in LOAD_SHARES
        ]
    )
    pid_scores = np.array([_scores(sampled.closed(it, sampled.law(joint))) for it in plants])

    def room(point: Floats) -> Floats:
        """None may be negative. The point is a bound on the swing, and then the changes."""
        law = sampled.law(joint, *_changed(point[1:]))
        loops = [sampled.closed(it, law) for it in plants]
        shares, gains = np.array([_scores(it) for it in loops]) / pid_scores, law.response(_HZ)
        lag = np.exp(-2j * np.pi * _HZ * sampled.TICK_S)
        return np.concatenate(
            [
                point[0] - shares[:, 0],
                (MOST_SHARES - shares[:, 1:]).ravel(),
                [sampled.decay_per_s(it) / LEAST_DECAY_PER_S - 1 for it in loops],
                1 - abs(gains[_HZ > 100]) / MOST_GAIN,
                *(
                    abs(1 + variants * gains * lag**ticks).min(axis=0) - 1 / most
                    for ticks, most in MOST_SENSITIVITY.items()
                ),
            ]
        )

    first = np.eye(4 + np.size(robust.FILTERS))[0]
    found = minimize(
        lambda point: point[0],
        first,
        jac=lambda _: first,
        method="SLSQP",
        bounds=[(0, 2)] + [(-_REACH, _REACH)] * (len(first) - 1),
        constraints={"type": "ineq", "fun": room},
        options={"maxiter": 100, "ftol": 1e-5, "eps": 1e-5},
    )
    if room(found.x).min() < -0.01:
        raise InputError(
            "No law near the one in robust.py keeps the limits in design.py."
            " Relax those, or change the model in smaller steps."
        )
    return _changed(found.x[1:])


def _changed(changes: Floats) -> tuple[Floats, Floats]:
    filters, moves = np.array(robust.FILTERS), changes[3:].reshape(-1, 4)
    filters[:, 0] *= np.exp(moves[:, 0])
    filters[:, 1:] += _FILTER_STEPS * moves[:, 1:]
    return robust.GAINS + _GAIN_STEPS * changes[:3], filters


def _scores(loop: sampled.System) -> list[float]:
    """The tip's swing after a step of v, and then what MOST_SHARES limits."""
    (tip_by_w, tip), (_, torque) = sampled.step_responses(loop, _TIMES_S).transpose(1, 2, 0)
    return [np.ptp(tip), abs(torque).max(), np.ptp(tip_by_w), np.ptp(tip[_TIMES_S > _LATE_S])]
