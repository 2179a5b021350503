"""From recordings to parameters, with their errors on data that had no say in them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from torklet.errors import InputError
from torklet.fitting.actuators import Actuator
from torklet.fitting.dynamics import Parameters, Rollout, Window, windows_of
from torklet.fitting.recordings import Floats, Recording
from torklet.fitting.search import Search

MOTOR_WINDOW_S = 0.5  # with no loop around it, a motor drifts from any prediction
_SERVO_WINDOW_S = 1.5  # for fitting; a servo is then tested on whole recordings
_MOST_WINDOWS = 48
_EXPLORED_WINDOWS = 12
_HELD_OUT_SHARE = 0.3
_LEAST_TRAVEL = 0.01
_LEAST_COAST = 0.1
_NO_WORSE = 1.03  # a fit whose error is within this factor is as good
_VAGUE = 0.25  # a standard error above this share of a value leaves it open


@dataclass(frozen=True, eq=False)
class Prediction:
    recording: Recording
    position: Floats
    was_fitted: bool

    @property
    def rms(self) -> float:
        return _rms(self.position - self.recording.position)

    @property
    def tracking_rms(self) -> float | None:
        """The error of assuming that the joint is always at its goal."""
        goal = self.recording.goal
        return None if goal is None else _rms(goal - self.recording.position)


@dataclass(frozen=True)
class Fit:
    values: Parameters
    uncertainty: dict[str, float]  # of those that were fitted; the others are assumed
    predictions: list[Prediction]
    knows_load: bool

    @property
    def held_out(self) -> list[Prediction]:
        return [it for it in self.predictions if not it.was_fitted]

    @property
    def held_out_rms(self) -> float:
        return float(np.mean([it.rms for it in self.held_out]))

    def is_vague(self, name: str) -> bool:
        return bool(self.uncertainty.get(name, 0) > _VAGUE * getattr(self.values, name))


def identify(
    recordings: Sequence[Recording],
    tests: Sequence[Recording] = (),
    actuator: Actuator | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> Fit:
    """Without `tests`, the end of each recording is held out."""
    if not tests:
        recordings, tests = zip(*map(_split, recordings), strict=True)
    windows = _moving_windows(recordings)
    rollout, first = Rollout(windows), windows[0].recording
    scale = _scale(rollout, first, actuator)
    assumed = actuator.assumed() if actuator else scale
    knows_load = all(it.load.inertia for it in recordings)
    held = {} if first.is_servo else {"gain": 1.0}
    if not knows_load:
        held["stall_torque"] = assumed.stall_torque

    search = Search(rollout, scale)
    progress(0.05)
    explored = Search(Rollout(_spread(windows, _EXPLORED_WINDOWS)), scale).explore(scale, held)
    progress(0.4)
    best = min((search.refine(it, held) for it in (explored, scale)), key=lambda it: it.rms)
    progress(0.7)
    # Torque has no scale without gravity, and trades with gain unless the voltage saturates.
    spread = search.uncertainty(best.values, held).get("stall_torque", 0)
    if spread > _VAGUE * best.values.stall_torque:
        pinned = held | {"stall_torque": assumed.stall_torque}
        other = search.refine(_at_torque(best.values, assumed.stall_torque), pinned)
        if other.rms <= _NO_WORSE * best.rms:
            best, held = other, pinned
    progress(0.85)
    # Back-EMF is just more damping unless the joint also coasts, so only their sum is known.
    if not any(map(_coasts, recordings)):
        pin, start = _share_drag(best.values, assumed.no_load_speed)
        held |= pin
        best = search.refine(start, held)

    values = best.values
    predictions = [
        Prediction(it, predict(it, values, first.supply_v), it in recordings)
        for it in (*recordings, *tests)
    ]
    own = values._replace(delay_s=max(0.0, values.delay_s - first.latency_s))
    return Fit(own, search.uncertainty(values, held), predictions, knows_load)


def predict(recording: Recording, values: Parameters, supply_v: float) -> Floats:
    """The position at each sample, given the values at `supply_v`."""
    share = recording.supply_v / supply_v
    values = values._replace(
        stall_torque=values.stall_torque * share, no_load_speed=values.no_load_speed * share
    )
    windows = windows_of(recording, math.inf if recording.is_servo else MOTOR_WINDOW_S)
    predicted = np.full_like(recording.t, np.nan)
    if windows:
        rollout = Rollout(windows)
        positions = rollout.positions(np.array([values]))[:, 0]
        for window, times, column in zip(windows, rollout.times.T, positions.T, strict=True):
            inside = (recording.t >= window.start_s) & (recording.t <= window.end_s)
            predicted[inside] = np.interp(recording.t[inside], times, column)
    return predicted


def _split(recording: Recording) -> tuple[Recording, Recording]:
    """By the time in motion, so that a rest at the end cannot pass for a test."""
    position, name = recording.position, recording.name
    moving = np.flatnonzero(np.abs(position - position[-1]) > 0.05 * np.ptp(position))
    rows = max(moving[-1] if len(moving) else 0, len(position) // 5)
    cut = round(rows * (1 - _HELD_OUT_SHARE))
    return (
        recording.rows(slice(cut), f"{name} until {recording.t[cut]:.3g} s"),
        recording.rows(slice(cut, None), f"{name} from {recording.t[cut]:.3g} s"),
    )


def _moving_windows(recordings: Sequence[Recording]) -> list[Window]:
    length_s = _SERVO_WINDOW_S if recordings[0].is_servo else MOTOR_WINDOW_S
    windows = [window for it in recordings for window in windows_of(it, length_s)]
    travels = np.array([_travel(window) for window in windows])
    if travels.max(initial=0) < _LEAST_TRAVEL:
        raise InputError(
            "The joint hardly moves in the part that is fitted, so it shows nothing."
            " Record steps and sweeps of several sizes, in both directions."
        )
    return _spread([it for it, far in zip(windows, travels, strict=True) if far], _MOST_WINDOWS)


def _travel(window: Window) -> float:
    first, last = np.searchsorted(window.recording.t, (window.start_s, window.end_s))
    return float(np.ptp(window.recording.position[first : last + 1]))


def _spread(windows: list[Window], most: int) -> list[Window]:
    return [windows[it] for it in np.unique(np.linspace(0, len(windows) - 1, most).astype(int))]


def _scale(rollout: Rollout, recording: Recording, actuator: Actuator | None) -> Parameters:
    """Orders of magnitude, from the data sheet or else from the load and the motion."""
    if actuator:
        gain, torque, speed, *_ = actuator.assumed()
    else:
        fastest = np.percentile(np.abs(np.diff(rollout.measured, axis=0)), 99.5) / rollout.step_s
        gain, torque = 3 / recording.p_gain, 3 * recording.load.weight or 1.0
        speed = max(2 * float(fastest), 5.0)
    drag = torque / speed
    return Parameters(gain, torque, speed, 0.1 * drag, 0.03 * torque, 0.2, 0.02 * drag, 0.01)


def _at_torque(values: Parameters, stall_torque: float) -> Parameters:
    """The same stiffness and back-EMF, from a motor of this strength."""
    ratio = stall_torque / values.stall_torque
    return values._replace(gain=values.gain / ratio, no_load_speed=values.no_load_speed * ratio)


def _coasts(recording: Recording) -> bool:
    unpowered = np.diff(recording.position)[recording.power[1:] == 0]
    return bool(abs(unpowered).sum() and np.ptp(unpowered.cumsum()) > _LEAST_COAST)


def _share_drag(values: Parameters, no_load_speed: float) -> tuple[dict[str, float], Parameters]:
    """What to hold: the assumed back-EMF or, if that alone is too much drag, no damping."""
    torque = values.stall_torque
    drag = values.damping + torque / values.no_load_speed
    if drag > torque / no_load_speed:
        return {"no_load_speed": no_load_speed}, values._replace(
            damping=drag - torque / no_load_speed
        )
    return {"damping": 0.0}, values._replace(no_load_speed=torque / drag)


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.nanmean(errors**2)))
