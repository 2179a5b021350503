"""A run in a few lines."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from torklet.logs import Log

_NOTEWORTHY = ("fault", "warning", "console")
_MOST_EVENTS = 20
_COUNTS = {
    "loop.overruns": "overruns",
    "loop.dropped_frames": "dropped frames",
    "loop.bus_errors": "bus errors",
    "link.bad_frames": "damaged commands",
}
_ALWAYS_COUNTED = ("loop.overruns", "loop.dropped_frames")


def summarise(log: Log) -> list[tuple[str, str]]:
    """Pairs of a heading and its line."""
    if log.table.empty:
        return [("run", "nothing was recorded")]
    events = [event for event in log.events if event.kind in _NOTEWORTHY]
    shown = [e for number, e in enumerate(events) if number < _MOST_EVENTS or e.kind == "fault"]
    return [
        *_loop(log),
        *_tracking(log),
        *_body(log.table),
        *[(e.kind, f"at {e.t:.3f} s: {e.text}") for e in shown],
    ]


def _loop(log: Log) -> Iterator[tuple[str, str]]:
    table, rate_hz = log.table, log.metadata["rate_hz"]
    facts = [f"{table['t'].iloc[-1]:.2f} s at {rate_hz} Hz"]
    if "loop.worst_tick" in table:
        estimate = " (estimated)" if log.metadata["source"] == "simulation" else ""
        facts.append(f"worst tick {table['loop.worst_tick'].max() * 1e6:.0f} µs{estimate}")
    for column, words in _COUNTS.items():
        if column in table and (table[column].max() > 0 or column in _ALWAYS_COUNTED):
            facts.append(f"{table[column].max():.0f} {words}")
    if "loop.collection" in table and table["loop.collections"].max() > 0:
        cost_ms = table["loop.collection"].max() * 1000
        facts.append(f"{table['loop.collections'].max():.0f} collections of up to {cost_ms:.1f} ms")
    if lost := int(table["tick"].isna().sum()):
        facts.append(f"{lost} empty rows")
    yield "loop", ", ".join(facts)


def _tracking(log: Log) -> Iterator[tuple[str, str]]:
    armed = log.table[log.table["state"] == "armed"]
    for column in log.columns if len(armed) else ():
        joint, _, field = column.name.rpartition(".")
        if field != "target":
            continue
        sources = {"true": f"truth.{joint}.position", "measured": f"{joint}.position"}
        if column.unit.endswith("/s"):
            sources = {"measured": f"{joint}.velocity"}
        for kind, name in sources.items():
            if name in armed:
                error = np.sqrt(((armed[name] - armed[column.name]) ** 2).mean())
                quantity = name.rpartition(".")[2]
                yield joint, f"{kind} {quantity} {error:.3g} {column.unit} RMS from its target"
                break


def _body(table: pd.DataFrame) -> Iterator[tuple[str, str]]:
    if "truth.imu.z" in table:
        rise_mm = (table["truth.imu.z"].max() - table["truth.imu.z"].iloc[0]) * 1000
        tilt = 2 * np.arcsin(np.hypot(table["truth.imu.qx"], table["truth.imu.qy"]).clip(upper=1))
        yield "imu", f"rose {rise_mm:.1f} mm and tilted {np.degrees(tilt.max()):.1f}° at most"
