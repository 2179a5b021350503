"""The plots of the UR5's study."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from torklet import Log
from torklet_robots.ur5.metrics import flange_targets_m, played


def robustness(errors_mm: pd.DataFrame, path: Path) -> None:
    """A row for each law, and a column for each payload and model error."""
    payloads_kg = errors_mm.columns.unique(0)
    figure = Figure(figsize=(6.5, 3.2), layout="constrained")
    panels = figure.subplots(1, len(payloads_kg), sharey=True)
    for panel, payload_kg in zip(panels, payloads_kg, strict=True):
        for law, row in errors_mm[payload_kg].iterrows():
            panel.plot(100 * row.index.astype(float), row, "o-", label=law)
        panel.set(title=f"payload of {payload_kg:g} kg", xlabel="error in the model's masses (%)")
    panels[0].set(ylabel="flange error (mm RMS)", yscale="log")
    panels[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panels[0].yaxis.set_major_formatter("{x:g}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.savefig(path, dpi=90)


def chatter(logs: Mapping[str, Log], path: Path) -> None:
    figure = Figure(figsize=(6.5, 4.5), layout="constrained")
    panels = figure.subplots(len(logs), sharex=True, sharey=True)
    for panel, (name, log) in zip(panels, logs.items(), strict=True):
        panel.plot(played(log).set_index("t")["truth.shoulder_lift.effort"], linewidth=0.5)
        panel.set_title(name, loc="left", fontsize="medium")
    figure.supylabel("torque that lifts the shoulder (N·m)", fontsize="medium")
    panels[-1].set(xlabel="time (s)")
    figure.savefig(path, dpi=90)


def pressing(log: Log, path: Path) -> None:
    rows = played(log)
    figure = Figure(figsize=(6.5, 3), layout="constrained")
    drawn, force = figure.subplots(1, 2)
    drawn.plot(1000 * rows["truth.flange.x"], 1000 * rows["truth.flange.y"], label="flange")
    drawn.plot(*(1000 * flange_targets_m(rows)[:, :2].T), "--", label="target")
    drawn.set(xlabel="along the table (mm)", ylabel="across the table (mm)", aspect="equal")
    drawn.legend(loc="center")
    force.plot(rows["t"], rows["truth.contact_force"])
    force.set(xlabel="time (s)", ylabel="contact force (N)")
    figure.savefig(path, dpi=90)
