"""The model that is fitted: the simulator's geared DC motor on one joint, for many candidates.

    duty     = clamp(gain × P × (goal − position), ±1), or a motor's commanded duty; both delayed
    torque   = stall_torque × (duty − velocity / no_load_speed), and 0 while unpowered
    friction = friction + load_friction × |torque|, dry

A step costs about the same for one candidate as for hundreds, so all are stepped together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from torklet.fitting.recordings import Floats, Recording

LONGEST_DELAY_S = 0.25
_STEP_S = (0.001, 0.004)  # half the samples' spacing, within these
_SLOPE_SPAN_S = 0.012  # either side of a window's start; its velocity comes from these samples


class Parameters(NamedTuple):
    """At the output shaft."""

    gain: float
    stall_torque: float
    no_load_speed: float
    damping: float
    friction: float
    load_friction: float
    rotor_inertia: float
    delay_s: float


@dataclass(frozen=True, eq=False)
class Window:
    """A stretch of a recording, predicted from the state at its start and the commands alone."""

    recording: Recording
    start_s: float
    end_s: float


def windows_of(recording: Recording, length_s: float) -> list[Window]:
    """Each begins at a sample, and none spans a gap."""
    windows = []
    for times in np.split(recording.t, recording.gaps() + 1):
        count = max(1, round((times[-1] - times[0]) / length_s))
        edges = times[np.unique(np.linspace(0, len(times) - 1, count + 1).round().astype(int))]
        windows += [Window(recording, *ends) for ends in pairwise(edges)]
    return windows


class Rollout:
    """Windows side by side on one grid. Arrays are indexed [step, candidate, window]."""

    def __init__(self, windows: Sequence[Window]) -> None:
        recordings = [window.recording for window in windows]
        self.step_s = float(np.clip(min(it.spacing_s for it in recordings) / 2, *_STEP_S))
        self._steps = int(max(it.end_s - it.start_s for it in windows) / self.step_s) + 2
        self._lead = int(LONGEST_DELAY_S / self.step_s) + 2
        offsets_s = np.arange(-self._lead, self._steps) * self.step_s
        times = offsets_s[:, None] + [window.start_s for window in windows]

        def sampled(name: str) -> Floats:
            pairs = zip(times.T, recordings, strict=True)
            return np.stack([np.interp(t, it.t, getattr(it, name)) for t, it in pairs], axis=1)

        self.times = times[self._lead :]
        self.measured = sampled("position")[self._lead :]
        self.is_inside: NDArray[np.bool_] = self.times <= [window.end_s for window in windows]
        self._command, self._power = sampled("command"), sampled("power")
        self._start_velocity = np.array([_velocity(it, -self.step_s / 2) for it in windows])
        self._is_servo = recordings[0].is_servo
        self._p_gain = np.array([it.p_gain for it in recordings])
        self._supply = np.array([it.supply_v / recordings[0].supply_v for it in recordings])
        self._loads = np.array([it.load for it in recordings]).T

    def positions(self, candidates: Floats) -> Floats:
        """`candidates` has a row of `Parameters` for each."""
        gain, stall, speed, damping, friction, share, rotor, delay_s = candidates.T[:, :, None]
        inertia, weight, phase, push, spring, load_damping, load_friction, physics_s = self._loads
        step_s = self.step_s
        command = self._delayed(self._command, delay_s[:, 0])
        power = self._delayed(self._power, delay_s[:, 0])
        full_torque, drag = power * (stall * self._supply), power * (stall / speed)
        gain, friction = gain * self._p_gain, friction + load_friction
        damping = damping + load_damping
        # Leapfrog, with the viscous terms at mid-step. MuJoCo takes them at the end of its own
        # step, which acts as a little more inertia; the values are meant for it.
        response = step_s / (inertia + rotor + (drag + damping) * (step_s + physics_s) / 2)
        momentum = 1 / response

        positions = np.empty_like(command)
        position = np.broadcast_to(self.measured[0], gain.shape).copy()
        velocity = np.broadcast_to(self._start_velocity, gain.shape)
        for step in range(self._steps):
            positions[step] = position
            duty = command[step]
            if self._is_servo:
                duty = np.minimum(np.maximum(gain * (duty - position), -1), 1)
            torque = full_torque[step] * duty - drag[step] * velocity
            outside = push - weight * np.sin(position + phase) - spring * position
            impulse = (momentum[step] - damping) * velocity + torque + outside
            grip = friction + share * np.abs(torque)  # it may stop the joint, but not turn it back
            velocity = (impulse - np.minimum(np.maximum(impulse, -grip), grip)) * response[step]
            position += step_s * velocity
        return positions

    def errors(self, candidates: Floats) -> Floats:
        """A row for each candidate, window after window."""
        with np.errstate(over="ignore", invalid="ignore"):  # a wild candidate may diverge
            errors = self.positions(candidates) - self.measured[:, None]
            if not self._is_servo:  # noise in its starting state leaves a motor with an offset
                errors -= errors.mean(axis=0, where=self.is_inside[:, None])
        return np.nan_to_num(errors.transpose(1, 2, 0)[:, self.is_inside.T], nan=1e3).clip(
            -1e3, 1e3
        )

    def _delayed(self, signal: Floats, delay_s: Floats) -> Floats:
        steps_back, fraction = np.divmod(delay_s / self.step_s, 1)
        rows = (self._lead + np.arange(self._steps))[:, None] - steps_back.astype(int)
        later = signal[rows]
        delayed: Floats = later + fraction[:, None] * (signal[rows - 1] - later)
        return delayed


def _velocity(window: Window, offset_s: float) -> float:
    """Near the window's start. Leapfrog keeps velocities half a step behind positions."""
    recording = window.recording
    offsets_s = recording.t - window.start_s
    next_s = offsets_s[offsets_s > 0][0]
    near = np.abs(offsets_s) <= max(_SLOPE_SPAN_S, 1.5 * next_s)
    # With samples on one side only, a cubic's slope would follow the encoder's steps.
    degree = min(3 if offsets_s[near][0] < 0 else 2, int(near.sum()) // 2)
    curve = np.polynomial.Polynomial.fit(offsets_s[near], recording.position[near], degree)
    return float(curve.deriv()(offset_s))
