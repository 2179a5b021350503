"""Draws a comparison: each column of both recordings, and beside it their difference."""

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from torklet.plots.figure import COLOURS, axis_label, label
from torklet.plots.series import Values, line_points

if TYPE_CHECKING:
    from torklet.analysis.compare import Comparison

_MOST_ROWS = 16
_PAUSE_STEPS = 5
_ROUNDING = 1e-12
# The most telling first, where not all fit. A table's own names come before these.
_RANKS = ("*.position", "imu.[rpy]*", "truth.*.[xyz]", "*.effort", "*.velocity", "*.*")


def draw_comparison(comparison: "Comparison", names: tuple[str, str], figure: Figure) -> None:
    differing = [it for it in comparison.differences if it.largest > _ROUNDING]
    shown = sorted(differing or comparison.differences, key=lambda it: _rank(it.name))[:_MOST_ROWS]
    heading = f"{label(names[1])}, shifted by {comparison.offset_s:+.3f} s, over {label(names[0])}"
    if len(shown) < len(comparison.differences):
        heading += f"; {len(shown)} of {len(comparison.differences)} columns"
    figure.set_size_inches(12, max(1.7 * len(shown) + 1, 4))
    figure.set_layout_engine("constrained")
    figure.suptitle(heading, fontsize=12)
    rows = figure.subplots(len(shown), 2, sharex=True, squeeze=False, width_ratios=(3, 2))
    for (both, errors), it in zip(rows, shown, strict=True):
        lines = [
            *both.plot(*_points(it.first.times_s, it.first.values), color=COLOURS[0], lw=1.6),
            *both.plot(*_points(it.second.times_s, it.second.values), color=COLOURS[1], lw=1.1),
        ]
        both.set_title(label(it.name), loc="left", fontsize=10)
        both.set_ylabel(axis_label(it.unit))
        errors.plot(*_points(it.times_s, it.errors), color=COLOURS[5], lw=0.9)
        errors.set_title(f"B − A: {it.rms:.3g} {label(it.unit)} RMS", loc="left", fontsize=10)
    labels = [f"{side}: {label(name)}" for side, name in zip("AB", names, strict=True)]
    figure.legend(lines, labels, loc="outside lower center", ncols=2, frameon=False)
    for axes in rows[-1]:
        axes.set_xlabel("time in A (s)")


def _rank(name: str) -> int:
    return next((rank for rank, it in enumerate(_RANKS) if fnmatchcase(name, it)), -1)


def _points(times_s: Values, values: Values) -> tuple[Values, Values]:
    steps_s = np.diff(times_s)
    pauses = np.flatnonzero(steps_s > _PAUSE_STEPS * np.median(steps_s)) if len(steps_s) else ()
    return line_points(times_s, values, [(times_s[at], times_s[at + 1]) for at in pauses])
