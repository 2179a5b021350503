"""How far a disturbance moves the tip, by simulator truth, and what resisting it takes."""

from torklet import Log

_SETTLED_S = 0.25  # the end of the run


def measure(log: Log) -> dict[str, float]:
    table = log.table
    tip_mm, is_late = 1000 * table["truth.tip"], table["t"] > table["t"].max() - _SETTLED_S
    return {
        "tip_peak_to_peak_mm": tip_mm.max() - tip_mm.min(),
        "tip_offset_mm": tip_mm[is_late].mean(),
        "tip_ripple_mm": tip_mm[is_late].max() - tip_mm[is_late].min(),
        "peak_effort_nm": table["motor.effort"].abs().max(),
    }
