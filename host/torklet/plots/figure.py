"""Draws a log's panels, to a file or in a window."""

import math
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.registry import BackendFilter, backend_registry
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from torklet.errors import InputError, TorkletError
from torklet.logs import Event, Log
from torklet.logs.travel import ground_track, travels
from torklet.outputs import plain_text
from torklet.plots.panels import Panel, Role, Trace, choose_panels
from torklet.plots.series import Values, find_gaps, line_points, unwrapped

FORMATS = (".png", ".svg", ".pdf")

_MAX_PANELS = 96
_MAX_FAULTS_LISTED = 4
_MAX_FAULTS_MARKED = 100
_PANEL_INCHES = (6.0, 1.9)
_PATH_INCHES = 3.4
_FAULT_COLOUR = "#c1121f"
_GAP_COLOUR = "#d9d9d9"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_LINES: dict[Role, dict[str, Any]] = {
    "value": {"linewidth": 1.1, "zorder": 3},
    "target": {"linewidth": 1.1, "linestyle": "--", "zorder": 4},
    "truth": {"linewidth": 3.2, "alpha": 0.35, "zorder": 2},
}
_QUANTITIES = {
    "s": "time",
    "rad": "angle",
    "rad/s": "turn rate",
    "m": "distance",
    "m/s": "speed",
    "m/s²": "acceleration",
    "N": "force",
    "N·m": "torque",
    "Pa": "pressure",
    "V": "voltage",
    "A": "current",
    "µT": "magnetic field",
}
_LEGEND: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 8}
_STYLE: Any = {
    "text.parse_math": False,  # names come from users: a $ is just a $
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.xmargin": 0.005,
    "font.size": 9,
    "grid.alpha": 0.3,
    "svg.fonttype": "none",
}


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot draw {path}. Give a name that ends in .png, .svg or .pdf.")


def can_open_window() -> bool:
    from matplotlib import pyplot  # picks a window system, which saving must not need

    windowless = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)  # type: ignore[no-untyped-call]
    try:
        pyplot.close(pyplot.figure())
    except ImportError:
        return False
    return pyplot.get_backend().lower() not in windowless


def plot_log(log: Log, path: Path | None) -> None:
    """Save the log's picture as PNG, SVG or PDF, or with no path, show it in a window."""
    present(partial(draw_log, log), path)


def present(draw: Callable[[Figure], None], path: Path | None) -> None:
    """Have an empty figure filled, and save it or, with no path, show it."""
    if path:
        check_picture_path(path)
    with styled():
        if path is None:
            _show(draw)
            return
        figure = Figure()
        draw(figure)
        save_figure(figure, path)


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it shows as a box; that will do
        yield


def save_figure(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise TorkletError(
            f"Cannot write {path}: {error.strerror}. Free some space, or choose another place."
        ) from None


def draw_log(log: Log, figure: Figure) -> None:
    """Fill an empty figure, and size it to suit."""
    panels = choose_panels(log)
    heading = _heading(log)
    if len(panels) > _MAX_PANELS:
        heading += f"; the first {_MAX_PANELS} of {len(panels)} panels"
        del panels[_MAX_PANELS:]
    across = min(math.ceil(math.sqrt(max(len(panels), 1) / 4)), 4)
    down = max(math.ceil(len(panels) / across), 1)
    width_inches = max(_PANEL_INCHES[0] * across, 10)
    has_path = travels(log.table)
    heights_inches = [_PATH_INCHES] * has_path + [_PANEL_INCHES[1]] * down
    figure.set_size_inches(width_inches, sum(heights_inches) + 1.2)
    figure.set_layout_engine("constrained")
    figure.suptitle(heading, fontsize=12)

    gaps = find_gaps(log.table)
    faults = [event for event in log.events if event.kind == "fault"]
    grid = figure.add_gridspec(len(heights_inches), across, height_ratios=heights_inches)
    if has_path:
        _draw_path(figure.add_subplot(grid[0, :]), log, faults)
    first: Axes | None = None
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(grid[has_path * across + index], sharex=first)
        first = first or axes
        _draw_panel(axes, panel, log, gaps)
        _mark(axes, faults, gaps)
        if index + across >= len(panels):
            axes.set_xlabel(axis_label("s"))
    if not figure.axes:
        figure.text(0.5, 0.5, "This log holds no values to draw.", ha="center")
    if notes := _notes(log, faults, gaps, line_length=int(13 * width_inches)):
        figure.supxlabel(notes, x=0.01, ha="left", size=9, color=_FAULT_COLOUR if faults else "k")


def _show(draw: Callable[[Figure], None]) -> None:
    from matplotlib import pyplot

    if not can_open_window():
        raise InputError(
            "Cannot open a window: there is no display, or Python has neither Tk nor Qt. "
            "Save the plot instead, with --out plot.png."
        )
    draw(pyplot.figure())
    pyplot.show()


def _draw_path(axes: Axes, log: Log, faults: list[Event]) -> None:
    times_s, places_m = ground_track(log.table)

    def mark(moments_s: Any, marker: str, colour: str, name: str) -> None:
        at_m = np.interp(moments_s, times_s, places_m)
        axes.plot(at_m.real, at_m.imag, marker, color=colour, label=name)

    axes.plot(places_m.real, places_m.imag, color=COLOURS[0], **_LINES["value"])
    beats_s = np.asarray(MaxNLocator(12, steps=[1, 2, 5]).tick_values(times_s[0], times_s[-1]))
    mark(beats_s, ".", COLOURS[0], f"every {beats_s[1] - beats_s[0]:g} s")
    mark(times_s[0], "o", COLOURS[2], "start")
    mark(times_s[-1], "s", COLOURS[1], "end")
    if faults:
        mark([it.t for it in faults[:_MAX_FAULTS_MARKED]], "x", _FAULT_COLOUR, "fault")
    axes.set_title("True path, from above", loc="left", fontsize=10)
    axes.set(xlabel="distance along x (m)", ylabel="distance along y (m)")
    axes.set(xmargin=0.03, aspect="equal", adjustable="datalim")
    axes.legend(**_LEGEND)


def _values(log: Log, trace: Trace) -> Values:
    values = log.table[trace.column].to_numpy(dtype=float)
    return unwrapped(values) if trace.unwrap else values


def _draw_panel(axes: Axes, panel: Panel, log: Log, gaps: list[tuple[float, float]]) -> None:
    times_s = log.table["t"].to_numpy()
    columns = [_values(log, trace) for trace in panel.traces]
    lines = []
    for trace, values in zip(panel.traces, columns, strict=True):
        points = line_points(times_s, values, gaps)
        marker = "." if len(points[0]) == 1 else ""
        lines += axes.plot(
            *points, color=COLOURS[trace.colour], marker=marker, **_LINES[trace.role]
        )

    def refine(_: Axes) -> None:
        """Thin afresh for the span in view, so that zooming in brings back every sample."""
        first, last = times_s.searchsorted(axes.get_xlim())
        view = slice(max(first - 1, 0), last + 1)
        for line, values in zip(lines, columns, strict=True):
            line.set_data(*line_points(times_s[view], values[view], gaps))

    if axes.figure.canvas.manager:  # only a window can zoom
        axes.callbacks.connect("xlim_changed", refine)
    axes.set_title(label(panel.title), loc="left", fontsize=10)
    axes.set_ylabel(axis_label(panel.unit))
    labels = [label(trace.label) for trace in panel.traces]
    axes.legend(lines, labels, **_LEGEND)


def _mark(axes: Axes, faults: list[Event], gaps: list[tuple[float, float]]) -> None:
    if gaps:  # the edge keeps a gap of one frame visible in a long run
        spans = [(start_s, end_s - start_s) for start_s, end_s in gaps]
        full_height = axes.get_xaxis_transform()
        axes.broken_barh(spans, (0, 1), transform=full_height, color=_GAP_COLOUR, linewidth=0.6)
    for fault in faults[:_MAX_FAULTS_MARKED]:
        axes.axvline(fault.t, color=_FAULT_COLOUR, linewidth=1, zorder=5)


def _heading(log: Log) -> str:
    source = {"simulation": "simulated", "board": "recorded from a board"}
    parts = [
        label(str(log.metadata.get("robot", "Log"))),
        source.get(str(log.metadata.get("source")), ""),
        "" if log.complete else "cut short",
    ]
    return ", ".join(filter(None, parts))


def _notes(log: Log, faults: list[Event], gaps: list[tuple[float, float]], line_length: int) -> str:
    notes = [
        textwrap.fill(f"Fault at {it.t:.3f} s: {label(it.text, 300)}", line_length)
        for it in faults[:_MAX_FAULTS_LISTED]
    ]
    if len(faults) > _MAX_FAULTS_LISTED:
        notes.append(f"And {len(faults) - _MAX_FAULTS_LISTED} more.")
    if gaps and log.metadata.get("thinned"):
        notes.append(
            "Grey: some or all of the board's frames were lost. `torklet plot` has detail."
        )
    elif gaps:
        lost_s = sum(end_s - start_s for start_s, end_s in gaps)
        notes.append(f"Grey: no data from the board, for {lost_s:.3g} s in {len(gaps)} gap(s).")
    return "\n".join(notes)


def axis_label(unit: str) -> str:
    return f"{_QUANTITIES[unit]} ({unit})" if unit in _QUANTITIES else label(unit)


def label(text: str, length: int = 48) -> str:
    text = " ".join(plain_text(text).split())
    return text if len(text) <= length else text[: length - 1] + "…"
