"""How closely does the arm follow its motion, and how like a real one are its simulated servos?"""

import os
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import torklet
from torklet_robots.so101 import metrics
from torklet_robots.so101.recordings import JOINTS, read_recording
from torklet_robots.so101.replay import UNFITTED, held_out, replay, rms_error_deg
from torklet_robots.so101.servo_fit import fit_servo
from torklet_robots.stages import run_stages, vacated

FOLDER = Path(__file__).parent
FITTED_S = 103.0  # of the chirp; from then on it is mostly the acceleration limit that shows
DRAWN = {"steps": ("elbow_flex", 12.0), "reversals": ("wrist_flex", 2.0)}  # and for how long


def _recordings() -> Path | None:
    if folder := os.environ.get("SO101_RECORDINGS"):
        return Path(folder)
    print("Skipped: set SO101_RECORDINGS to the folder of the real arm's recordings.")
    return None


def gains(out: Path) -> None:
    for p_gain in (16, 32):
        overrides = {f"joints.{joint}.actuator.p_gain": p_gain for joint in metrics.JOINTS}
        scores = metrics.measure(torklet.simulate(torklet.load_robot(FOLDER, overrides)))
        print(f"p_gain {p_gain}:", ", ".join(f"{key} {it:.3f}" for key, it in scores.items()))


def fit(out: Path) -> None:
    if folder := _recordings():
        servo, error_rad = fit_servo(read_recording(folder, "chirp_sweep").first(FITTED_S))
        print(f"Fitted to the chirp, with {np.degrees(error_rad):.2f}° RMS:", servo.sim_table())


def compare(out: Path) -> None:
    if not (folder := _recordings()):
        return
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    for axes, (name, recording) in zip(
        figure.subplots(1, 2), held_out(folder).items(), strict=True
    ):
        fitted, unfitted = replay(recording, {}), replay(recording, UNFITTED)
        guesses = {"the preset": fitted, "unfitted": unfitted, "the goal itself": recording.goals}
        errors = (f"{key} {rms_error_deg(recording, it):.2f}°" for key, it in guesses.items())
        print(f"RMS error on the {name}:", ", ".join(errors))

        joint, drawn_s = DRAWN[name]
        rows, column = recording.t <= drawn_s, list(JOINTS).index(joint)
        for label, angles, style in (
            ("goal", recording.goals, {"color": "0.65", "linewidth": 1}),
            ("real arm", recording.positions, {"color": "black", "linewidth": 2.5}),
            ("simulated", fitted, {"color": "tab:orange"}),
            ("simulated, unfitted", unfitted, {"color": "tab:blue", "linestyle": ":"}),
        ):
            axes.plot(recording.t[rows], np.degrees(angles[rows, column]), label=label, **style)
        ylabel = f"Angle of the {joint.removesuffix('_flex')} (degrees)"
        axes.set(title=name.capitalize(), xlabel="Time (seconds)", ylabel=ylabel)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    credit = "Recordings: SAGE, by NVIDIA and contributors (Apache-2.0)"
    figure.supxlabel(credit, fontsize="small", color="0.35")
    figure.savefig(vacated(out / "so101-servos.png"), dpi=100)


if __name__ == "__main__":
    run_stages("so101", [gains, fit, compare])
