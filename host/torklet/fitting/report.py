"""A fit in words, and as a picture."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from torklet.fitting.identify import MOTOR_WINDOW_S, Fit
from torklet.outputs import plain_text
from torklet.plots.figure import axis_label, save_figure, styled

_UNITS = {
    "gain": "duty/rad",
    "stall_torque": "N·m",
    "no_load_speed": "rad/s",
    "damping": "N·m·s/rad",
    "friction": "N·m",
    "load_friction": "of the motor's torque",
    "rotor_inertia": "kg·m²",
    "delay_s": "s",
}
_POOR_SHARE = 0.25  # of the motion's own spread


def parameter_rows(fit: Fit, unit: str) -> Iterator[tuple[str, str]]:
    recording = fit.predictions[0].recording
    for name, value in fit.values._asdict().items():
        label = _UNITS[name]
        if unit == "m":
            label = label.replace("N·m", "N").replace("rad", "m").replace("kg·m²", "kg")
        if name == "gain" and not recording.is_servo:
            continue
        if name == "gain" and recording.p_gain != 1:
            label += " for each unit of P gain"
        if name not in fit.uncertainty:
            yield name, f"{value:.4g} {label} (assumed: the data cannot tell)"
        else:
            remark = " (poorly determined)" if fit.is_vague(name) else ""
            yield name, f"{value:.4g} ± {fit.uncertainty[name]:.2g} {label}{remark}"


def error_rows(fit: Fit, unit: str) -> Iterator[tuple[str, str]]:
    def errors(rms: float, tracking_rms: float | None) -> str:
        beside = f"; assuming perfect tracking, {_size(tracking_rms, unit)}" if tracking_rms else ""
        return f"{_size(rms, unit)} RMS{beside}"

    for it in fit.predictions:
        use = "fitted" if it.was_fitted else "held out"
        yield f"{use}: {it.recording.name}", errors(it.rms, it.tracking_rms)
    if len(fit.held_out) > 1:
        tracking = [it.tracking_rms for it in fit.held_out if it.tracking_rms is not None]
        yield "held out, on average", errors(fit.held_out_rms, sum(tracking) / (len(tracking) or 1))


def remarks(fit: Fit) -> Iterator[str]:
    first = fit.predictions[0].recording
    if not first.is_servo:
        yield f"A motor is predicted from its effort alone, {MOTOR_WINDOW_S:g} s at a time."
    if first.supply_v != 1:
        yield f"The torque and speed are at {first.supply_v:g} V."
    if not fit.knows_load:
        yield (
            "The load is unknown: torques and inertia are only relative to stall_torque, they"
            " include the load's, and gravity is left out. Give --robot, or --mass and --length."
        )
    elif "stall_torque" not in fit.uncertainty:
        yield "To find stall_torque, lift a known weight, with steps large enough for full power."
    if not {"no_load_speed", "damping"} <= fit.uncertainty.keys():
        yield "To tell back-EMF from damping, also record the joint swinging with its power off."
    if any(map(fit.is_vague, fit.uncertainty)):
        yield "A poorly determined value is near zero, or needs livelier and more varied motion."
    motion = np.mean([np.std(it.recording.position) for it in fit.held_out])
    if not fit.held_out_rms <= _POOR_SHARE * motion:
        yield "The model predicts the held-out data badly. Check the load, units and columns."


def plot_fit(fit: Fit, unit: str, path: Path) -> None:
    across = 2 if len(fit.predictions) > 3 else 1
    down = math.ceil(len(fit.predictions) / across)
    with styled():
        figure = Figure(figsize=(5 + 4 * across, 0.6 + 2.2 * down), layout="constrained")
        for place, it in enumerate(fit.predictions, 1):
            axes, recording = figure.add_subplot(down, across, place), it.recording
            if recording.goal is not None:
                axes.plot(recording.t, recording.goal, "--", c="0.5", lw=1, label="goal")
            axes.plot(recording.t, recording.position, c="#0072b2", lw=1.6, label="measured")
            axes.plot(recording.t, it.position, c="#e69f00", lw=1.1, label="predicted")
            use = "Fitted" if it.was_fitted else "Held out"
            title = f"{use}: {plain_text(recording.name)}, {_size(it.rms, unit)} RMS"
            axes.set(title=title, xlabel=axis_label("s"), ylabel=axis_label(unit))
        figure.legend(handles=list(figure.axes[0].lines), loc="outside upper center", ncols=3)
        save_figure(figure, path)


def _size(error: float, unit: str) -> str:
    return f"{math.degrees(error):.2f}°" if unit == "rad" else f"{error * 1000:.2f} mm"
